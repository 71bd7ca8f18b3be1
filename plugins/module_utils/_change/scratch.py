"""Folders for files that are needed only while a module runs. Their names let a later run find a killed one's."""

from __future__ import annotations

import os
import shutil
import tarfile
import tempfile
from contextlib import contextmanager
from typing import Iterator

from .._model.managed import MARK
from .._probe.fs import rights
from .._probe.fs.host import Host
from .changes import Changes

SCRATCH = "/var/tmp"  # /tmp is often too small for a pack


def folders(changes: Changes, pattern: str = f"{MARK}[-.]*") -> list[str]:
    """Those of this account alone. Anyone can make others of such a name, or move one here that they can write."""
    host, own = changes.host, rights.account(os.geteuid())
    paths = [path for path in host.glob(f"{SCRATCH}/{pattern}") if not host.link_target(path) and host.is_dir(path)]
    return [path for path in paths if host.sharers(path) == own]


def _remove_abandoned(changes: Changes) -> None:
    """These are used only under the host's lock, so to its holder any that is there is a killed run's."""
    for path in folders(changes, f"{MARK}-*") if changes.holds_lock else []:
        shutil.rmtree(changes.local(path), ignore_errors=True)


@contextmanager
def folder(changes: Changes) -> Iterator[str]:
    _remove_abandoned(changes)
    # Check mode holds no lock, so its folder goes by a name that no other run takes for abandoned.
    prefix = f"{MARK}-" if changes.holds_lock else f"{MARK}."
    with tempfile.TemporaryDirectory(prefix=prefix, dir=changes.local(SCRATCH)) as path:
        yield path


@contextmanager
def unpacked(changes: Changes, archive: str | None) -> Iterator[Host | None]:
    """The flat tar that the controller made of a pack."""
    if archive is None:
        _remove_abandoned(changes)
        yield None
        return
    with folder(changes) as top, tarfile.open(archive, "r|*") as members:
        os.chmod(top, 0o755)  # the Tensile directory's owner has to read the files
        for member in members:
            stream = members.extractfile(member) if member.isfile() else None
            if stream:
                with open(os.path.join(top, os.path.basename(member.name)), "xb") as copy:
                    os.fchmod(copy.fileno(), 0o644)
                    shutil.copyfileobj(stream, copy)
        yield Host(top)
