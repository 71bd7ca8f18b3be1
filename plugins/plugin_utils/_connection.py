"""What an action asks of its connection."""

from __future__ import annotations

from ansible.plugins.action import ActionBase


def is_windows(action: ActionBase) -> bool:
    return bool(getattr(action._connection._shell, "_IS_WINDOWS", False))


def send(action: ActionBase, source: str | bytes, name: str) -> str:
    """A file by its path, or some bytes. Returns where the module finds it."""
    folder = action._connection._shell.tmpdir or action._make_tmp_path()
    remote: str = action._connection._shell.join_path(folder, name)
    if isinstance(source, bytes):
        action._transfer_data(remote, source)
    else:
        action._transfer_file(source, remote)
    action._fixup_perms2((folder, remote))
    return remote
