"""The folder of an environment: making it, and deleting it."""

from __future__ import annotations

import os
import shutil
from contextlib import ExitStack, contextmanager, suppress
from typing import Iterator

from .._probe import pythons
from .._probe.accounts import User
from .._probe.host import Host
from . import files
from .python_stage import as_owner


@contextmanager
def made(host: Host, path: str, owner: User) -> Iterator[None]:
    """An empty folder of the owner's, which is taken back on a failure. Root makes it only where no one else can."""
    existing = pythons.nearest_existing(host, path)
    by_root = not host.movers(path) and os.geteuid() == 0
    with ExitStack() as undo:
        if by_root:
            files.make_folders(path)
            status = os.stat(path)
            undo.callback(files.prune, path, existing)
            undo.callback(os.chown, path, status.st_uid, status.st_gid)
            os.chown(path, owner.uid, owner.gid)
        else:
            undo.callback(_prune_as, owner, path, existing)
            with as_owner(owner):
                files.make_folders(path)
        yield
        undo.pop_all()


def empty(path: str, owner: User, last: str = "") -> None:
    """`last` is a file that stays for as long as it can, so that a killed run leaves the rest known as ours."""
    with as_owner(owner):
        for folder in filter(None, [os.path.dirname(last), path]):
            for entry in [each for each in os.scandir(folder) if each.path != last]:
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path)
                elif entry.name != pythons.LOCK:  # its holder removes it
                    os.unlink(entry.path)


def remove_empty(host: Host, path: str, owner: User) -> None:
    """A mount point stays."""
    with ExitStack() as rights, suppress(OSError):
        if host.movers(os.path.dirname(path)):
            rights.enter_context(as_owner(owner))
        os.rmdir(path)


def _prune_as(owner: User, path: str, keep: str) -> None:
    with as_owner(owner):
        files.prune(path, keep)
