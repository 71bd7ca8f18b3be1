"""Bounds the wait for a mount whose server may never answer, such as a dead NFS home or a stalled FUSE mount.

Calls on such a mount are made by a deputy. Those on a local disk are made here, at the cost of one comparison.
"""

from __future__ import annotations

import errno
import functools
import io
import os
import re
import time
from contextlib import suppress
from typing import Callable, Iterator, NamedTuple

from .deputy import Deputy, NoAnswer, Result

TABLE = "/proc/self/mountinfo"
CALL_SECONDS = 10.0
_SHORTEST_WAIT = 0.25  # each silent mount halves the wait for the next, since one server may have a hundred
_SLOW_CALL, _SLOW_CALLS_IN_ALL = 1.0, 60.0
_LOCAL_KINDS = (
    "ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "vfat", "exfat", "ntfs3", "squashfs", "erofs",
    "iso9660", "overlay", "tmpfs", "ramfs", "devtmpfs", "devpts", "proc", "sysfs", "cgroup", "cgroup2", "efivarfs",
    "securityfs", "selinuxfs", "debugfs", "tracefs", "configfs", "bpf", "pstore", "mqueue", "hugetlbfs", "fusectl",
    "binfmt_misc", "rpc_pipefs", "nsfs",
)  # fmt: skip


class _Table(NamedTuple):
    kinds: dict[str, str]  # of the mounts that may hang, by their folder
    tops: tuple[str, ...]  # the folders of the root that have any
    parents: set[str]


# What a process has learnt, for all its Hosts.
_silent: set[str] = set()
_slow_seconds: dict[str, float] = {}
_deputies: dict[tuple[int, ...], Deputy] = {}


class Caller(NamedTuple):
    """Makes the calls on one mount. A descriptor is good only with the Caller that opened it."""

    mount: str = ""
    deputy: Deputy | None = None

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        if self.deputy is None:
            return function(*arguments)
        _require_answers(self.mount)
        started = time.monotonic()
        try:
            return self.deputy.call(max(_SHORTEST_WAIT, CALL_SECONDS * 0.5 ** len(_silent)), function, *arguments)
        except NoAnswer:
            _silent.add(self.mount)
            raise _no_answer(self.mount) from None
        finally:
            _count_if_slow(self.mount, time.monotonic() - started)

    def close(self, descriptor: int) -> None:
        with suppress(OSError):  # a deputy that is given up takes its descriptors along
            self.call(os.close, descriptor)


_HERE = Caller()


class DistantFile(io.RawIOBase):
    """A file that a deputy has open."""

    def __init__(self, caller: Caller, descriptor: int) -> None:
        self._caller, self._descriptor = caller, descriptor

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._caller.call(os.read, self._descriptor, min(len(buffer), 1 << 20))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._caller.call(os.lseek, self._descriptor, offset, whence)

    def close(self) -> None:
        if not self.closed:
            self._caller.close(self._descriptor)
        super().close()


class DistantEntry(NamedTuple):
    """Stands for an os.DirEntry whose status has to be asked for through a deputy. It never follows a link."""

    name: str
    local: str
    link: bool
    file: bool
    folder: bool

    def is_symlink(self) -> bool:
        return self.link

    def is_file(self) -> bool:
        return self.file

    def is_dir(self, follow_symlinks: bool = False) -> bool:
        return self.folder

    def stat(self, follow_symlinks: bool = False) -> os.stat_result:
        return call(os.lstat, self.local)


def distant_entries(descriptor: int, local: str) -> list[DistantEntry]:
    with os.scandir(descriptor) as found:
        return [
            DistantEntry(
                entry.name,
                os.path.join(local, entry.name),
                entry.is_symlink(),
                entry.is_file(follow_symlinks=False),
                entry.is_dir(follow_symlinks=False),
            )
            for entry in found
        ]


def call(function: Callable[..., Result], local: str, *arguments: object) -> Result:
    """Make a call on a path of this machine that is free of links. Raises TimeoutError if its mount does not answer."""
    if not local.startswith(_table().tops):
        return function(local, *arguments)
    return caller_for(local).call(function, local, *arguments)


def caller_for(local: str) -> Caller:
    mount = _mount_of(local)
    if mount is None:
        return _HERE
    _require_answers(mount)
    rights = (os.getpid(), os.geteuid(), os.getegid(), *os.getgroups())
    if rights not in _deputies or not _deputies[rights].is_alive:
        _deputies[rights] = Deputy()
    return Caller(mount, _deputies[rights])


def require_answers(local: str) -> None:
    """Raises for a path on a mount that has been given up."""
    _require_answers(_mount_of(local) or "")


def has_one_inside(folder: str) -> bool:
    """Whether one of a folder's own names is a mount that may hang."""
    return folder in _table().parents


def read_tops() -> tuple[str, ...]:
    """Read the mounts anew. Every path that may hang starts with one of the folders that are returned."""
    _table.cache_clear()
    return _table().tops


def listed(table: bytes) -> Iterator[tuple[str, str]]:
    """Each mount's folder and kind. A later one covers an earlier one."""
    for line in table.split(b"\n")[:-1]:
        before, _dash, after = line.partition(b" - ")
        for folder in before.split(b" ")[4:5]:
            plain = re.sub(rb"\\([0-3][0-7]{2})", lambda escape: bytes([int(escape[1], 8)]), folder)
            yield os.fsdecode(plain), os.fsdecode(after.partition(b" ")[0])


@functools.lru_cache(maxsize=None)
def _table() -> _Table:
    """The root is left out: this program itself is read from there."""
    kinds = {}
    with suppress(OSError), open(TABLE, "rb") as stream:
        kinds = {folder: kind for folder, kind in listed(stream.read()) if kind not in _LOCAL_KINDS and folder != "/"}
    return _Table(kinds, tuple({"/" + folder.split("/")[1] for folder in kinds}), set(map(os.path.dirname, kinds)))


def _mount_of(local: str) -> str | None:
    """The nearest above a path that may hang. Each name below an automounter's folder is a mount to be."""
    kinds, tops, _parents = _table()
    folder, below = (local if local.startswith(tops) else ""), local
    while folder and folder not in kinds:
        folder, below = folder.rpartition("/")[0], folder
    if not folder:
        return None
    return below if kinds[folder] == "autofs" else folder


def _count_if_slow(mount: str, seconds: float) -> None:
    """A server could otherwise hold a run for hours by answering each call just in time."""
    if seconds > _SLOW_CALL:
        _slow_seconds[mount] = _slow_seconds.get(mount, 0) + seconds
        if _slow_seconds[mount] > _SLOW_CALLS_IN_ALL:
            _silent.add(mount)


def _require_answers(mount: str) -> None:
    if mount in _silent:
        raise _no_answer(mount)


def _no_answer(mount: str) -> OSError:
    return TimeoutError(errno.ETIMEDOUT, f"the mount at {mount} does not answer", mount)
