"""What the actions that send files along with their module have in common."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._formats.errors import Refused
from . import _secrets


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


class SendingAction(ActionBase):
    """It may call its module several times. What it has sent is removed when it ends."""

    def work(self, arguments: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            self.task_vars, self.arguments = task_vars or {}, _secrets.for_the_host(self._task.args)
        except Refused as error:
            return {"failed": True, "msg": str(error)}
        try:
            return self.work(self.arguments)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def call(self, **more: object) -> dict[str, Any]:
        return dict(self._execute_module(module_args={**self.arguments, **more}, task_vars=self.task_vars))
