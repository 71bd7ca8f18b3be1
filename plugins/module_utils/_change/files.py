"""Atomic file writes, and acting as another account."""

from __future__ import annotations

import fcntl
import os
import shutil
import time
from contextlib import contextmanager, suppress
from typing import Iterator

from .._formats.errors import Refused
from .._probe.managed import MARK

LOCK_SECONDS = 600


def make_folders(path: str) -> None:
    """Readable by all, whatever the umask."""
    if not os.path.isdir(path):
        make_folders(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path)
            os.chmod(path, 0o755)


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write(path: str, data: bytes) -> None:
    """Replace a file in one step. An existing one keeps its owner, mode and labels."""
    folder, name = os.path.split(path)
    make_folders(folder)
    # Readers of drop-in folders skip this name, and the next write reuses it if this one is killed.
    temporary = os.path.join(folder, f".{name}.{MARK}~")
    try:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
        with open(temporary, "xb") as stream:
            if os.path.exists(path):
                status = os.stat(path)
                os.fchown(stream.fileno(), status.st_uid, status.st_gid)
                shutil.copystat(path, temporary)
            else:
                os.fchmod(stream.fileno(), 0o644)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
    sync(folder)


def prune(folder: str, keep: str) -> None:
    """Remove a folder and its parents for as long as they are empty and lie below `keep`."""
    while folder.startswith(f"{keep.rstrip('/')}/"):
        try:
            os.rmdir(folder)
        except FileNotFoundError:
            pass
        except OSError:
            return
        folder = os.path.dirname(folder)


@contextmanager
def locked(folder: str, create: bool = False) -> Iterator[None]:
    """Hold a folder against other runs. The kernel drops the lock of a run that is killed."""
    deadline = time.monotonic() + LOCK_SECONDS
    while time.monotonic() < deadline:
        if create:
            make_folders(folder)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
                continue
            if os.fstat(descriptor).st_nlink:  # else the last holder removed it
                yield
                return
        finally:
            os.close(descriptor)
    raise Refused(f"Another run has held {folder} for {LOCK_SECONDS} seconds.")


@contextmanager
def acting_as(uid: int, gid: int) -> Iterator[None]:
    """Root works in a user's folder as that user, so that no link in there can aim it elsewhere."""
    if os.geteuid() != 0 or uid == 0:
        yield
        return
    groups, own_gid = os.getgroups(), os.getegid()
    os.setgroups([gid])
    os.setegid(gid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_gid)
        os.setgroups(groups)
