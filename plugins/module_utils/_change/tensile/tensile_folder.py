"""Puts a `<gfx>/` folder in place, in one step. rocBLAS uses even an empty one, so none may be half there."""

from __future__ import annotations

import ctypes
import errno
import hashlib
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from typing import BinaryIO, Callable, Iterator

from ..._formats.binary.tensile import MANIFEST, MANIFEST_SCHEMA
from ..._formats.errors import Refused
from ..._probe.fs import rights
from ..._probe.sdk.tensile import FileEntry, Manifest
from .. import files
from . import staging

# The call opens its source, so that reading the chunks needs no rights.
Content = Callable[[], Iterator[bytes]]
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_WRITERS = 2  # hashing and writing release the interpreter; each writer may hold one unpacked code object
_OPEN_AT_ONCE = 64


def install(folder: str, contents: dict[str, Content], details: Manifest, replacing: bool) -> bool:
    """False where another writer's folder has taken the place meanwhile."""
    new = staging.new_name(folder)
    os.mkdir(new, 0o700)
    try:
        with files.opened_folder(new) as descriptor:
            if os.listdir(descriptor):
                raise Refused(f"{new} was swapped for another folder while it was being written.")
            manifest: Manifest = {"schema": MANIFEST_SCHEMA, **details, "files": _write_all(descriptor, contents)}
            _write_all(descriptor, {MANIFEST: lambda: iter([json.dumps(manifest, indent=1).encode() + b"\n"])})
            _hand_over(descriptor)
            os.fsync(descriptor)
        return _publish(new, folder, replacing)
    finally:
        staging.discard(new, folder)


def share(folder: str) -> None:
    """Open a folder of ours to those who share the directory around it, so that their rights suffice to replace it."""
    with files.opened_folder(folder) as descriptor:
        owners = {os.lstat(name, dir_fd=descriptor).st_uid for name in (".", "..", MANIFEST)}
        if len(owners) == 1 and _is_shared(os.stat("..", dir_fd=descriptor)):
            _hand_over(descriptor)


def _write_all(folder: int, contents: dict[str, Content]) -> dict[str, FileEntry]:
    """Rights belong to the whole process, so this thread opens every file and the writers open none."""

    def create(name: str, flags: int) -> int:
        return os.open(name, flags, 0o600, dir_fd=folder)

    names, entries = sorted(contents), {}
    for first in range(0, len(names), _OPEN_AT_ONCE):
        batch = names[first : first + _OPEN_AT_ONCE]
        with ExitStack() as opened, ThreadPoolExecutor(_WRITERS) as pool:
            streams = [opened.enter_context(open(name, "xb", opener=create)) for name in batch]
            sources = [contents[name]() for name in batch]
            for name, stream, entry in zip(batch, streams, pool.map(_write, streams, sources)):
                os.fsync(stream.fileno())
                entries[name] = entry
    return entries


def _write(stream: BinaryIO, chunks: Iterator[bytes]) -> FileEntry:
    digest = hashlib.sha256()
    os.fchmod(stream.fileno(), 0o644)
    for chunk in chunks:
        digest.update(chunk)
        stream.write(chunk)
    stream.flush()
    status = os.fstat(stream.fileno())
    return {"size": status.st_size, "mtime": int(status.st_mtime), "sha256": digest.hexdigest()}


def _is_shared(status: os.stat_result) -> bool:
    return bool(status.st_mode & (stat.S_IWGRP | stat.S_IWOTH))


def _hand_over(folder: int) -> None:
    """The folder gets the owner of the directory around it, and where that is shared, its group and permissions too."""
    around = os.stat("..", dir_fd=folder)
    try:
        with rights.acting_as(rights.ROOT):
            _give_away(folder, around)
            _set_permissions(folder, around)
    except PermissionError:  # a user cannot give a file away, and neither can root on NFS
        with suppress(PermissionError):
            os.fchown(folder, -1, around.st_gid)
        _set_permissions(folder, around)


def _give_away(folder: int, around: os.stat_result) -> None:
    """What was written with a group's rights belongs to nobody, and nobody else can swap a file in it yet."""
    own = os.fstat(folder)
    if own.st_uid == rights.NOBODY and not _is_shared(own):
        for name in os.listdir(folder):
            os.chown(name, around.st_uid, around.st_gid, dir_fd=folder, follow_symlinks=False)
        os.fchown(folder, around.st_uid, around.st_gid)
    elif _is_shared(around):
        os.fchown(folder, -1, around.st_gid)


def _set_permissions(folder: int, around: os.stat_result) -> None:
    if not _is_shared(around) or os.fstat(folder).st_gid != around.st_gid:
        os.fchmod(folder, 0o755)
        return
    os.fchmod(folder, stat.S_IMODE(around.st_mode))
    with suppress(OSError):  # there is no ACL
        os.setxattr(folder, rights.ACL_ATTRIBUTE, os.getxattr(f"/proc/self/fd/{folder}/..", rights.ACL_ATTRIBUTE))


def _publish(new: str, folder: str, replacing: bool) -> bool:
    if not (replacing and _exchange(new, folder)):
        try:
            with staging.set_aside(folder, folder) if replacing else nullcontext():
                os.rename(new, folder)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                return False
            raise
    files.sync(os.path.dirname(folder))
    return True


def _exchange(one: str, other: str) -> bool:
    """False where the C library or the file system (NFS, say) cannot swap two names."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(swap and swap(_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other), _RENAME_EXCHANGE) == 0)
