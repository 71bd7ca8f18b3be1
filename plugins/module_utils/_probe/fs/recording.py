"""A Host that notes all that it is told. It reads nothing more than the plain one, and with the same rights."""

from __future__ import annotations

import errno
import io
import os
import posixpath
import stat
from contextlib import contextmanager, suppress
from typing import BinaryIO, Callable, Iterator, NamedTuple, TypeVar, cast

from ..._formats.errors import FormatError, OverLimit
from . import mounts, tap
from .calls import open_file, open_folder, status_of
from .capture_index import call_as
from .host import CLOSED_TO_A_STEERER, Entry, Host
from .paths import Paths, Trail
from .rights import Writers

_HEAD_BYTES = 64
_CALLS: dict[object, str] = {status_of: "status", open_file: "file", open_folder: "folder"}
_SAYS_NOTHING = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL, None)
_Result = TypeVar("_Result")
_Reached = TypeVar("_Reached", int, os.stat_result)
# From the first bytes of a file, what sums it up once it has been read in those spans. None keeps the bytes.
Summarizer = Callable[[bytes], "Callable[[BinaryIO, list[tuple[int, int]]], object] | None"]


class Note(NamedTuple):
    question: str
    key: str
    answer: object


class Reading(NamedTuple):
    """One opening of a file."""

    typed: str
    pieces: list[tuple[int, bytes]]  # each with its offset
    has_ended: bool
    summary: object = None


class Recorder:
    def __init__(self, root: str, summarizer: Summarizer) -> None:
        self.root, self.reader, self.summarizer = root, _RecordingHost, summarizer
        self.notes: list[Note] = []

    def note(self, question: str, key: str, answer: object) -> None:
        self.notes.append(Note(question, key, answer))

    def apart(self, read: Callable[[], _Result]) -> tuple[_Result, list[Note]]:
        """For a child process, whose notes have to come back with its answer."""
        start = len(self.notes)
        return read(), self.notes[start:]

    @contextmanager
    def listening(self) -> Iterator[None]:
        tap.recorder = self
        try:
            yield
        finally:
            tap.recorder = None


@contextmanager
def _noting_failure(call: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _SAYS_NOTHING:
            tap.note("error", path, (call, error.errno))
        raise


class _RecordingPaths(Paths):
    def status(self, local: str) -> os.stat_result:
        with _noting_failure("status", self._inside(local)):
            status = super().status(local)
        tap.note("passed", self._inside(local), status)
        return status

    def target(self, local: str) -> str:
        with _noting_failure("link", self._inside(local)):
            target = super().target(local)
        tap.note("target", self._inside(local), target)
        return target

    def writers_of(self, local: str, status: os.stat_result) -> Writers:
        writers = super().writers_of(local, status)
        tap.note("writers", self._inside(local), writers)
        return writers

    def admits_owner_alone(self, local: str, status: os.stat_result) -> bool:
        is_private = super().admits_owner_alone(local, status)
        tap.note("private", self._inside(local), is_private)
        return is_private

    def _inside(self, local: str) -> str:
        return posixpath.normpath("/" + local[len(self._prefix) :].lstrip("/"))


class _Stream(io.BufferedIOBase):
    def __init__(self, stream: BinaryIO, typed: str, real: str, head: bytes) -> None:
        self._stream, self._typed, self._real = stream, typed, real
        self._summarize = tap.recorder.summarizer(head) if tap.recorder else None
        self._pieces = [(0, head)]
        self._spans: list[tuple[int, int]] = []
        self._at, self._has_ended = 0, False

    def read(self, size: int | None = -1) -> bytes:
        wanted = -1 if size is None else size
        with _noting_failure("file", self._real):
            data = self._stream.read(wanted)
        self._has_ended |= wanted < 0 or len(data) < wanted
        return self._noted(data)

    def readline(self, size: int | None = -1) -> bytes:
        return self._noted(self._stream.readline(-1 if size is None else size))

    def _noted(self, data: bytes) -> bytes:
        self._spans.append((self._at, self._at + len(data)))
        if not self._summarize:
            self._pieces.append((self._at, data))
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = self._stream.seek(offset, whence)
        return self._at

    def close(self) -> None:
        if not self.closed:
            with self._stream:
                summary = None
                with suppress(OSError, FormatError):
                    summary = self._summarize(self._stream, self._spans) if self._summarize else None
                tap.note("reading", self._real, Reading(self._typed, self._pieces, self._has_ended, summary))
        super().close()


class _Entry:
    def __init__(self, entry: Entry, path: str) -> None:
        self._entry, self._path = entry, path

    def __getattr__(self, name: str) -> object:
        return getattr(self._entry, name)

    def stat(self, follow_symlinks: bool = False) -> os.stat_result:
        status = self._entry.stat(follow_symlinks=False)
        tap.note("glanced", self._path, status)
        return status


def _mode_of(entry: Entry) -> int:
    if entry.is_symlink():
        return stat.S_IFLNK | 0o777
    if entry.is_dir():
        return stat.S_IFDIR | 0o755
    return (stat.S_IFREG if entry.is_file() else stat.S_IFIFO) | 0o644


class _RecordingHost(Host):
    def _new_paths(self) -> Paths:
        return _RecordingPaths(self.root)

    def acl(self, path: str) -> list[tuple[int, int, int]]:
        entries = super().acl(path)
        tap.note("acl", self._real(path), entries)
        return entries

    def open(self, path: str) -> BinaryIO:
        stream, real = super().open(path), self._real(path)
        try:
            with _noting_failure("file", real):
                head = cast(io.BufferedReader, stream).peek(_HEAD_BYTES)[:_HEAD_BYTES]
        except OSError:
            stream.close()
            raise
        return cast(BinaryIO, _Stream(stream, path, real, head))

    def entries(self, folder: str) -> Iterator[Entry]:
        real = self._real(folder)
        for entry in super().entries(folder):
            path = posixpath.join(real, entry.name)
            tap.note("listed", path, _mode_of(entry))
            yield cast(Entry, _Entry(entry, path))

    def names(self, folder: str, private: bool = False) -> list[str]:
        names = super().names(folder, private)
        with suppress(OSError):
            real = self._real(folder)
            for name in names:
                tap.note("listed", posixpath.join(real, name), None)
        return names

    def _matches(self, pattern: str, private: bool) -> list[str]:
        """A bare wildcard says nothing of what it matches."""
        try:
            paths = super()._matches(pattern, private)
        except OverLimit:
            tap.note("too many", pattern, True)
            raise
        for folder, name in map(posixpath.split, [] if pattern.endswith("/*") else paths):
            with suppress(OSError):
                tap.note("wanted", posixpath.join(self._real(folder), name), True)
        return paths

    def _resolve(self, path: str) -> Trail | None:
        trail = super()._resolve(path)
        if trail:
            tap.note("wanted", trail.path or "/", True)
        return trail

    def _reach(self, path: str, call: Callable[[str, int | None], _Reached]) -> tuple[mounts.Caller, _Reached]:
        trail = self._paths.follow(path)
        real, name = trail.path or "/", _CALLS[call]
        try:
            caller, result = super()._reach(path, call)
        except OSError as error:
            if error.strerror == CLOSED_TO_A_STEERER:
                tap.note("closed", real, call_as(name, trail.writers | self.informants | self.linkers(path)))
            elif error.errno not in _SAYS_NOTHING:
                tap.note("error", real, (name, error.errno))
            raise
        except FormatError:
            tap.note("wanted", real, True)
            raise
        if isinstance(result, os.stat_result):
            tap.note("status", real, result)
        return caller, result

    def _real(self, path: str) -> str:
        return self._paths.follow(path).path or "/"
