"""A capture, read as the host that it was made on. The only files that are opened are its own."""

from __future__ import annotations

import errno
import os
import posixpath
import stat
from typing import BinaryIO, Callable, Iterator, NoReturn, TypeVar, cast

from ..._formats.errors import FormatError, OverLimit, Refused
from . import capture_index, mounts, tap
from .capture_index import Capture, Node, call_as
from .host import CLOSED_TO_A_STEERER, MAX_TEXT_BYTES, Entry, Host
from .paths import Paths, Way
from .rights import Rights, Writers, account

_NAME_MAX = 255
_Result = TypeVar("_Result")


def _fail(number: int, path: str) -> NoReturn:
    known = number if number in errno.errorcode else errno.EIO
    raise OSError(known, os.strerror(known), path)


class _CapturedPaths(Paths):
    def __init__(self, capture: Capture) -> None:
        super().__init__("/", may_hang=())
        self._capture = capture

    def node(self, path: str, call: str) -> Node:
        nodes = self._capture.index.nodes
        node = nodes.get(path)
        if node is None:
            above = nodes.get(posixpath.dirname(path))
            if above and not stat.S_ISDIR(above.mode):
                _fail(errno.ENOTDIR, path)
            _fail(errno.ENAMETOOLONG if len(posixpath.basename(path)) > _NAME_MAX else errno.ENOENT, path)
        if call in node.errors:
            _fail(node.errors[call], path)
        return node

    def status(self, local: str) -> os.stat_result:
        node = self.node(local, "status")
        seconds = node.mtime_ns // 10**9
        numbers = (node.mode, self._capture.numbers[local], 1, 1, node.uid, node.gid, node.size)
        times = {"st_mtime": node.mtime_ns / 1e9, "st_mtime_ns": node.mtime_ns, "st_ctime": float(node.ctime)}
        return os.stat_result((*numbers, seconds, seconds, node.ctime), times)

    def target(self, local: str) -> str:
        return self.node(local, "link").target or _fail(errno.EINVAL, local)

    def writers_of(self, local: str, status: os.stat_result) -> Writers:
        listed = self.node(local, "status").writers
        return account(status.st_uid) if listed is None else frozenset(listed)

    def admits_owner_alone(self, local: str, status: os.stat_result) -> bool:
        return self.node(local, "status").is_private


class _Entry:
    def __init__(self, paths: _CapturedPaths, path: str, mode: int) -> None:
        self._paths, self._path, self._mode = paths, path, mode
        self.name = posixpath.basename(path)

    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self._mode)

    def is_file(self) -> bool:
        return stat.S_ISREG(self._mode)

    def is_dir(self, follow_symlinks: bool = False) -> bool:
        return stat.S_ISDIR(self._mode)

    def stat(self, follow_symlinks: bool = False) -> os.stat_result:
        return self._paths.status(self._path)


class CapturedHost(Host):
    _paths: _CapturedPaths
    capture: Capture

    def __init__(self, root: str, working_for: Rights | None = None) -> None:
        self.capture = capture_index.load(tap.capture_in(os.path.realpath(root)) or root)
        super().__init__(root, working_for)
        self.was_live = self.capture.index.was_live

    def _new_paths(self) -> Paths:
        return _CapturedPaths(self.capture)

    @property
    def reading_uid(self) -> int:
        return self.capture.index.uid

    def local(self, path: str) -> str:
        raise Refused(f"root: {self.root} holds a capture, which can be judged and not changed.")

    def outside(self, way: Way) -> str:
        return self.local(way.real)

    def acl(self, path: str) -> list[tuple[int, int, int]]:
        listed = self._paths.node(self._paths.follow(path).path or "/", "status").acl
        return [(entry[0], entry[1], entry[2]) for entry in listed if len(entry) == 3]

    def check_listable(self, folder: str) -> None:
        self._listing(folder)

    def open(self, path: str) -> BinaryIO:
        node = self._node(path, "file")[1]
        if node.file:
            return self.capture.open(node.file)
        if stat.S_ISREG(node.mode):
            raise PermissionError(errno.EACCES, "the capture does not hold it", path)
        raise FormatError("not a regular file")

    def read_bytes(self, path: str, limit: int = MAX_TEXT_BYTES) -> bytes:
        data = super().read_bytes(path, limit)
        if self._node(path, "file")[1].size > limit:
            raise OverLimit(f"larger than the limit of {limit} bytes")
        return data

    def entries(self, folder: str) -> Iterator[Entry]:
        for path in self._listing(folder):
            yield cast(Entry, _Entry(self._paths, path, self.capture.index.nodes[path].mode))

    def names(self, folder: str, private: bool = False) -> list[str]:
        with self.guard(folder, private):
            return list(map(posixpath.basename, self._listing(folder)))
        return []

    def _matches(self, pattern: str, private: bool) -> list[str]:
        if self.capture.answer("too many", pattern, bool):
            raise OverLimit("it matches too many paths")
        return super()._matches(pattern, private)

    def _listing(self, folder: str) -> list[str]:
        real, node = self._node(folder, "folder")
        if not stat.S_ISDIR(node.mode):
            _fail(errno.ENOTDIR, folder)
        paths = (posixpath.join(real, name) for name in self.capture.names.get(real, ()))
        return [path for path in paths if path in self.capture.index.nodes]

    def _node(self, path: str, call: str) -> tuple[str, Node]:
        trail = self._paths.follow(path)
        node = self._paths.node(trail.path or "/", call)
        if call_as(call, trail.writers | self.informants | self.linkers(path)) in node.closed_to:
            raise PermissionError(errno.EACCES, CLOSED_TO_A_STEERER, path)
        return trail.path or "/", node

    def _reach(self, path: str, call: Callable[[str, int | None], _Result]) -> tuple[mounts.Caller, _Result]:
        """Only a status is still asked for in this way."""
        return mounts.Caller(), cast(_Result, self._paths.status(self._node(path, "status")[0]))
