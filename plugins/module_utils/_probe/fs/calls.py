"""The system calls that Host makes on a path, and making one with the rights of those who could steer it."""

from __future__ import annotations

import errno
import os
import stat
from contextlib import ExitStack
from typing import Callable, TypeVar

from ..._formats.errors import FormatError
from .rights import Rights, Writers, acting_as, shared_by

_Result = TypeVar("_Result", int, os.stat_result)
O_PATH = getattr(os, "O_PATH", 0o10000000)  # conda's older Pythons were built without the name


def call_from(
    folder: str, rest: str, call: Callable[[str, int | None], _Result], writers: Writers, working_for: Rights | None
) -> _Result:
    """Root opens the folder, and the rest of the way is taken with lesser rights."""
    descriptor = os.open(folder, O_PATH | os.O_DIRECTORY)

    def call_as(rights: Rights | None) -> _Result:
        with acting_as(rights):
            return call(rest, descriptor)

    try:
        return call_as(working_for) if working_for else _as_all_of(writers, call_as)
    finally:
        os.close(descriptor)


def _as_all_of(writers: Writers, call_as: Callable[[Rights | None], _Result]) -> _Result:
    """The call gives a descriptor or a status. Accounts that an ACL names share no group, so each of them tries."""
    try:
        return call_as(shared_by(writers))
    except PermissionError:
        if len(writers) == 1:
            raise
    with ExitStack() as opened:
        results, statuses = [], []
        for writer in writers:
            results.append(call_as(shared_by(frozenset([writer]))))
            if isinstance(results[-1], int):
                opened.callback(os.close, results[-1])
            statuses.append(os.fstat(results[-1]) if isinstance(results[-1], int) else results[-1])
        if not all(os.path.samestat(statuses[0], status) for status in statuses):
            raise PermissionError(errno.EACCES, "it was swapped meanwhile")
        return os.dup(results[0]) if isinstance(results[0], int) else results[0]


def status_of(path: str, dir_fd: int | None) -> os.stat_result:
    return os.lstat(path, dir_fd=dir_fd)


def open_file(path: str, dir_fd: int | None) -> int:
    """Opening a device can act on it, and a FIFO can be swapped in after the first look."""
    if stat.S_ISREG(os.lstat(path, dir_fd=dir_fd).st_mode):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=dir_fd)
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            return descriptor
        os.close(descriptor)
    raise FormatError("not a regular file")


def open_folder(path: str, dir_fd: int | None) -> int:
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY, dir_fd=dir_fd)
