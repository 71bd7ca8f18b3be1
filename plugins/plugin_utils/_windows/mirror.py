"""A host's Tensile directory, rebuilt on the controller so that the code for Linux can work on it unchanged.

Every file has its name, size and time from the start, and is hollow. Its bytes are fetched once they are read.
Of what a host sends, only checked file names ever become part of a path here.
"""

from __future__ import annotations

import errno
import io
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar, cast

from ...module_utils._formats.binary import tensile
from ...module_utils._formats.errors import FormatError
from ...module_utils._probe.fs.host import Host
from .remote import Entry, Listing, Piece, Range, Remote, unpack

LIBRARY = "/library"
_NAME = re.compile(r'[^<>:"/\\|?*\x00-\x1f]*[^<>:"/\\|?*\x00-\x1f. ]')
_BYTES_A_CALL = 64 << 20
_MOST_ROUNDS = 8
_MOST_ENTRIES = 20_000
_Result = TypeVar("_Result")


class Mirror:
    def __init__(self, remote: Remote, listing: Listing, root: Path, max_bytes: int) -> None:
        self.path, self.root = listing.path or "", root
        self._remote, self._max_bytes, self._fetched = remote, max_bytes, 0
        self._entries: dict[str, Entry] = {}  # the files, by their paths in the mirror
        self._filled: dict[str, int] = {}  # how much of each is here
        self._unreadable: dict[str, str] = {}
        self._wanted: set[str] = set()
        if len(listing.entries) > _MOST_ENTRIES:
            raise FormatError(f"it holds more than {_MOST_ENTRIES} files")
        self.local(LIBRARY).mkdir(0o700)
        for entry in listing.entries:
            self._add(entry)

    def local(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def shown(self, text: str) -> str:
        """With the host's paths in the place of the mirror's."""
        ours = rf"(?:{re.escape(str(self.root))}|(?<![\w./])){LIBRARY}((?:/[^\s/]+)*)"
        return re.sub(ours, lambda found: self.path + found[1].replace("/", "\\"), text)

    def settle(self, work: Callable[[Host], _Result]) -> _Result:
        """Repeat some work until it has read nothing that was not here."""
        for _round in range(_MOST_ROUNDS):
            self._wanted = set()
            try:
                result = work(_MirrorHost(self))
                if not self._wanted:
                    return result
            except (OSError, ValueError):
                if not self._wanted:
                    raise
            self.fetch(self._wanted)
        raise FormatError("too many of its files had to be fetched one by one")

    def files(self) -> list[str]:
        return list(self._entries)

    def fetch(self, paths: Iterable[str]) -> None:
        parts = [part for path in sorted(paths) if path not in self._unreadable for part in self._missing(path)]
        for batch in _batches(parts):
            for (path, asked), piece in zip(batch, self._remote.fetch([each for _path, each in batch]), strict=True):
                self._take(path, asked, piece)

    def check_read(self, path: str, end: int) -> None:
        """Raises where a read, up to that place, has met a part that is hollow."""
        if path not in self._entries or min(end, self._entries[path].size) <= self._filled[path]:
            return
        if path not in self._unreadable:
            self._wanted.add(path)
        raise OSError(errno.EIO, self._unreadable.get(path, "it has not been fetched"), path)

    def _add(self, entry: Entry) -> None:
        names = entry.name.split("\\")
        if len(names) > 2 or not all(map(_NAME.fullmatch, names)):
            raise FormatError(f"the host lists {entry.name!r}, which is no name of a file in it")
        if tensile.TARGET_FOLDER.fullmatch(names[0].lower()):
            names[0] = names[0].lower()  # rocBLAS would open it in any case
        path = "/".join([LIBRARY, *names])
        local = self.local(path)
        try:
            if entry.kind == "folder":
                local.mkdir(0o700)
            elif entry.kind == "link":
                local.symlink_to(self.root / "nowhere")
            else:
                self._add_file(path, entry)
        except (OSError, OverflowError, UnicodeError) as error:
            raise FormatError(f"the host's entry {entry.name!r} cannot be copied: {type(error).__name__}") from None

    def _add_file(self, path: str, entry: Entry) -> None:
        with self.local(path).open("xb") as stream:
            os.fchmod(stream.fileno(), 0o600)
            stream.truncate(entry.size)
        self._entries[path], self._filled[path] = entry, 0
        sample = unpack(entry.data, min(entry.size, tensile.MAX_MASTER_BYTES)) if entry.data else b""
        self._count(len(sample))
        self._fill(path, sample)

    def _missing(self, path: str) -> Iterator[tuple[str, Range]]:
        entry = self._entries[path]
        self._count(entry.size - self._filled[path])
        for offset in range(self._filled[path], entry.size, _BYTES_A_CALL):
            yield path, Range(f"{self.path}\\{entry.name}", offset, min(_BYTES_A_CALL, entry.size - offset))

    def _count(self, size: int) -> None:
        self._fetched += size
        if self._fetched > self._max_bytes:
            raise FormatError(f"the files to read are larger than the limit of {self._max_bytes} bytes")

    def _take(self, path: str, asked: Range, piece: Piece) -> None:
        if piece.error is not None or path in self._unreadable:
            self._unreadable.setdefault(path, (piece.error or "").rstrip("."))
            return
        entry, data = self._entries[path], unpack(piece.data, asked.length)
        if (piece.size, piece.mtime, len(data)) != (entry.size, entry.mtime, asked.length):
            raise FormatError(f"{entry.name} changed while it was being read")
        self._fill(path, data)

    def _fill(self, path: str, data: bytes) -> None:
        with self.local(path).open("r+b") as stream:
            stream.seek(self._filled[path])
            self._filled[path] += stream.write(data)
        os.utime(self.local(path), (self._entries[path].mtime,) * 2)


class _MirrorHost(Host):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__(str(mirror.root))
        self._mirror = mirror

    def open(self, path: str) -> BinaryIO:
        with super().open(path) as stream:
            return cast(BinaryIO, _Watched(os.dup(stream.fileno()), self._mirror, path))


class _Watched(io.FileIO):
    """It has no buffer, so that only what is asked for counts as read."""

    def __init__(self, descriptor: int, mirror: Mirror, path: str) -> None:
        super().__init__(descriptor)
        self._mirror, self._path = mirror, path

    def read(self, size: int | None = -1, /) -> bytes:
        end = os.fstat(self.fileno()).st_size if size is None or size < 0 else self.tell() + size
        self._mirror.check_read(self._path, end)
        return super().read(size)


def _batches(parts: list[tuple[str, Range]]) -> Iterator[list[tuple[str, Range]]]:
    """PowerShell holds a whole answer in memory, several times over."""
    batch: list[tuple[str, Range]] = []
    size = 0
    for path, asked in parts:
        if size + asked.length > _BYTES_A_CALL:
            yield batch
            batch, size = [], 0
        batch.append((path, asked))
        size += asked.length
    if batch:
        yield batch


@contextmanager
def mirrored(remote: Remote, listing: Listing, max_bytes: int) -> Iterator[Mirror]:
    if listing.error is not None:
        raise FormatError(listing.error.rstrip("."))
    with tempfile.TemporaryDirectory(dir=remote.scratch) as root:
        yield Mirror(remote, listing, Path(root).resolve(), max_bytes)
