"""The folder of an environment: making it, and deleting it."""

from __future__ import annotations

import os
import posixpath
import shutil
from contextlib import ExitStack, contextmanager, suppress
from typing import Iterator

from ..._formats.errors import Refused
from ..._probe.fs.paths import Way
from ..._probe.places.accounts import User
from ..._probe.programs import python_environments
from .python_stage import as_owner


def require_makeable(way: Way, owner: User) -> None:
    """Root gives a folder away only where nobody else had a say in which folder that is."""
    if _is_made_by_root(way):
        return
    with as_owner(owner):
        is_own = not way.exists or os.stat(way.real).st_uid == owner.uid
        if not (is_own and os.access(way.existing, os.W_OK, effective_ids=True)):
            raise Refused(f"{way.typed} leads to {way.real}, where {owner.name} cannot make an environment.")


@contextmanager
def made(way: Way, owner: User) -> Iterator[None]:
    """An empty folder of the owner's, which is taken back on a failure."""
    maker = None if _is_made_by_root(way) else owner
    with ExitStack() as undo:
        folder = way.existing
        for name in posixpath.relpath(way.real, way.existing).split("/") if not way.exists else []:
            folder = posixpath.join(folder, name)
            with as_owner(maker):
                os.mkdir(folder)  # it fails where someone has taken the name meanwhile, as anyone can in /tmp
                os.chmod(folder, os.stat(folder).st_mode | 0o755)
            undo.callback(_remove_if_empty, folder, maker)
        if maker is None:
            status = os.stat(way.real)
            if status.st_uid != owner.uid:
                undo.callback(_take_back_if_empty, way.real, status)
                os.chown(way.real, owner.uid, -1 if way.exists and status.st_gid else owner.gid)
        yield
        undo.pop_all()


def empty(path: str, owner: User, last: str = "") -> None:
    """`last` is a file that stays for as long as it can, so that a killed run leaves the rest known as ours."""
    with as_owner(owner):
        for folder in filter(None, [os.path.dirname(last), path]):
            for entry in [each for each in os.scandir(folder) if each.path != last]:
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path)
                elif entry.name != python_environments.LOCK:  # its holder removes it
                    os.unlink(entry.path)


def remove_empty(way: Way, owner: User) -> None:
    _remove_if_empty(way.real, None if _is_made_by_root(way) else owner)


def _remove_if_empty(folder: str, account: User | None) -> None:
    """A mount point stays."""
    with suppress(OSError), as_owner(account):
        os.rmdir(folder)


def _take_back_if_empty(folder: str, earlier: os.stat_result) -> None:
    """Another host may have made the environment in it meanwhile."""
    with suppress(FileNotFoundError):
        if not os.listdir(folder):
            os.chown(folder, earlier.st_uid, earlier.st_gid)


def _is_made_by_root(way: Way) -> bool:
    return os.geteuid() == 0 and not way.steerers
