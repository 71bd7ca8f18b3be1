"""The stored form of a capture: an index of all that was seen, beside plain files with what was read.

Links, devices, owners, modes and refusals are only in the index, so they survive any tar and can harm no machine.
"""

from __future__ import annotations

import functools
import os
import posixpath
import stat
from typing import BinaryIO, List, Mapping, NamedTuple, Optional, Sequence, TypeVar

from ..._formats.errors import FormatError, Refused
from ..._model.history.snapshots import Passed
from ..._model.managed import decode_record
from ..._model.plain import decode
from ..._model.trials import LastTry
from ..._model.writer import Writer
from .rights import Writers
from .tap import INDEX

SCHEMA = 1
_MAX_INDEX_BYTES = 128 << 20
_Answer = TypeVar("_Answer")


class Node(NamedTuple):
    """What is known of one path that is free of links."""

    mode: int = stat.S_IFREG | 0o644
    uid: int = 0
    gid: int = 0
    size: int = 0
    mtime_ns: int = 0
    ctime: int = 0
    target: Optional[str] = None
    file: Optional[str] = None  # where its content lies, from the capture's folder
    acl: Sequence[Sequence[int]] = ()
    writers: Optional[Sequence[Writer]] = None  # where more than its owner may write it
    is_private: bool = False  # a folder that admits one ordinary account alone
    errors: Mapping[str, int] = {}  # by `status`, `link`, `file` or `folder`, the error of that call
    closed_to: Sequence[str] = ()  # the calls that root could not make with its steerers' rights, as `call_as` has them


class Index(NamedTuple):
    nodes: Mapping[str, Node]
    version: str = ""  # of the collection that wrote it
    time: str = ""
    was_live: bool = False
    uid: int = 0  # of the process that read the host
    question: Mapping[str, object] = {}
    answers: Mapping[str, Mapping[str, object]] = {}  # of what goes around the reader
    findings: Sequence[str] = ()  # each severity and id, as the host itself gave them
    last_try: Optional[LastTry] = None
    last_pass: Optional[Passed] = None  # of a `try`, with the versions of that time


def call_as(call: str, writers: Writers) -> str:
    return " ".join([call, *sorted(f"{writer.uid}:{writer.gid}" for writer in writers)])


class Capture:
    """An unpacked one. It may come from anyone."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        try:
            with self.open(INDEX) as stream:
                stored = decode_record(stream.read(_MAX_INDEX_BYTES), SCHEMA)
            self.index = decode(Index, stored, exact=False)
        except (OSError, FormatError) as error:
            raise Refused(f"root: the capture in {folder} cannot be used: {INDEX}: {error}") from None
        self.numbers = {path: number for number, path in enumerate(self.index.nodes, 1)}
        self.names: dict[str, List[str]] = {}
        for parent, name in map(posixpath.split, sorted(self.index.nodes)):
            if name not in ("", ".", ".."):
                self.names.setdefault(parent, []).append(name)

    def answer(self, question: str, key: str, kind: type[_Answer]) -> _Answer | None:
        stored = self.index.answers.get(question, {}).get(key)
        return None if stored is None else self.decoded(kind, stored, question)

    def decoded(self, kind: type[_Answer], stored: object, where: str) -> _Answer:
        try:
            return decode(kind, stored, where, exact=False)
        except FormatError as error:
            raise Refused(f"root: the capture in {self.folder} cannot be used: {INDEX}: {error}") from None

    def open(self, name: str) -> BinaryIO:
        """A regular file inside the folder. No link is followed on the way."""
        *folders, last = parts = name.split("/")
        if any(part in ("", ".", "..") for part in parts) or not name.isprintable():
            raise FormatError("the capture names a file outside its folder")
        above = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            for folder in folders:
                inner = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=above)
                os.close(above)
                above = inner
            if not stat.S_ISREG(os.lstat(last, dir_fd=above).st_mode):
                raise FormatError("not a regular file")
            return os.fdopen(os.open(last, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=above), "rb")
        finally:
            os.close(above)


def load(folder: str) -> Capture:
    """One inspection makes many Hosts, which share it."""
    try:
        status = os.lstat(f"{folder}/{INDEX}")
    except OSError as error:
        raise Refused(f"root: the capture in {folder} cannot be used: {INDEX}: {error.strerror}") from None
    return _load(folder, (status.st_ino, status.st_ctime_ns, status.st_size))


@functools.lru_cache(maxsize=1)
def _load(folder: str, _version: object) -> Capture:
    return Capture(folder)
