"""The calls to the two PowerShell modules, and the shapes of their answers. An answer of another shape is refused."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, TypeVar

from ...module_utils._formats.binary import elf, tensile
from ...module_utils._formats.errors import FormatError, Refused
from ...module_utils._model import state
from ...module_utils._model.plain import decode, plain
from ...module_utils._model.tensile import target_folder

RECORD_KEY = r"HKLM\SOFTWARE\gpulab-rocm"
_RECORD_SCHEMA = 1
_BY_TASK = " by a task"
_SAMPLE_BYTES = 64 << 20
_GZIP = 16 + zlib.MAX_WBITS
_Answer = TypeVar("_Answer")


class Search(NamedTuple):
    path: str
    names: Sequence[str] = ()
    depth: int = 0


class Sample(NamedTuple):
    pattern: str
    length: int


class Range(NamedTuple):
    path: str
    offset: int
    length: int


class NewFile(NamedTuple):
    name: str
    mtime: int
    sha256: str


class FolderChange(NamedTuple):
    """The options of windows_folder."""

    path: str
    name: str
    step: Literal["put", "remove", "tidy", "record"]
    source: str | None
    files: Sequence[NewFile] = ()
    replaces: Sequence[str] = ()
    prune: Sequence[str] = ()

    @property
    def folder(self) -> str:
        return target_folder(self.path, self.name)


class Adapter(NamedTuple):
    instance: str  # such as PCI\VEN_1002&DEV_73DF&SUBSYS_...\4&...
    location: str
    driver_key: str  # ends in the number that Windows gave it
    memory: int | None = None


class Account(NamedTuple):
    name: str
    variables: dict[str, str]


class System(NamedTuple):
    version: str
    adapters_from: Literal["cim", "registry"]
    adapters: list[Adapter]
    folders: dict[str, str]  # the variables that name the usual folders
    profiles: str
    variables: dict[str, str]
    accounts: list[Account]  # the connecting one first


class Place(NamedTuple):
    path: str
    files: list[str]
    error: str | None


class Found(NamedTuple):
    places: list[Place]


class Entry(NamedTuple):
    name: str  # with a backslash, where it lies in a folder
    kind: Literal["file", "folder", "link"]
    size: int = 0
    mtime: int = 0
    data: str | None = None  # its first bytes


class Listing(NamedTuple):
    path: str | None  # as it is spelt on the disk; None where there is no such folder
    link: str = ""  # one on the way to it
    entries: Sequence[Entry] = ()
    error: str | None = None


class Piece(NamedTuple):
    data: str = ""
    size: int = 0
    mtime: int = 0
    error: str | None = None


class Record(NamedTuple):
    schema: int
    tensile: dict[str, str]  # each added folder, with what `entry_of` reads

    def why_unusable(self) -> str | None:
        if self.schema <= _RECORD_SCHEMA:
            return None
        return f"{RECORD_KEY} was written by a newer gpulab.rocm (schema {self.schema}). Upgrade the collection."


def entry_of(stored: str) -> state.TensileFolder:
    return state.TensileFolder(stored.removesuffix(_BY_TASK), by_task=stored.endswith(_BY_TASK))


def stored_entry(source: str, by_task: bool) -> str:
    return source + _BY_TASK if by_task else source


class Reading(NamedTuple):
    record: Record
    searches: list[Found]
    folders: list[Listing]
    pieces: list[Piece]
    system: System | None = None


# What it takes to judge a whole set.
_SAMPLES = (
    Sample(f"*{tensile.MANIFEST}", 1 << 20),
    Sample("*Kernels.so*", elf.HEADER_BYTES),
    Sample("*TensileLibrary_lazy_*", tensile.MAX_MASTER_BYTES),
)


class Remote(NamedTuple):
    call: Callable[[str, Mapping[str, object]], Mapping[str, object]]  # a module, with its options
    send: Callable[[str], str]  # a file on the controller; it returns the copy's path
    scratch: str  # a folder on the controller

    def system(self, variables: str) -> tuple[System, Record]:
        reading = self._read(variables=variables)
        if reading.system is None:
            raise _unusable("it says nothing of the system")
        return reading.system, reading.record

    def search(self, searches: Sequence[Search]) -> dict[Search, list[Place]]:
        found = _one_each(searches, self._read(searches=searches).searches)
        return {search: each.places for search, each in zip(searches, found, strict=True)}

    def list_folders(self, paths: Sequence[str]) -> tuple[dict[str, Listing], Record]:
        reading = self._read(folders=paths, samples=_SAMPLES, sample_bytes=_SAMPLE_BYTES)
        return dict(zip(paths, _one_each(paths, reading.folders), strict=True)), reading.record

    def fetch(self, ranges: Sequence[Range]) -> list[Piece]:
        return _one_each(ranges, self._read(pieces=ranges).pieces)

    def change(self, change: FolderChange, archive: str | None = None) -> Mapping[str, object]:
        options = {**plain(change), "archive": archive and self.send(archive)}
        return self.call("gpulab.rocm.windows_folder", {name: value for name, value in options.items() if value})

    def _read(self, **options: object) -> Reading:
        result = self.call("gpulab.rocm.windows_read", plain(options))
        if result.get("failed"):
            raise Refused(f"The host could not be read: {result.get('msg')}")
        try:
            return decode(Reading, result.get("reading"), "reading")
        except FormatError as error:
            raise _unusable(str(error)) from None


def unpack(data: str, limit: int) -> bytes:
    """The stream must end within the limit, since its checksum is tested only at its end."""
    unpacker = zlib.decompressobj(_GZIP)
    with suppress(ValueError, zlib.error):
        unpacked = unpacker.decompress(base64.b64decode(data), limit + 1)  # 0 would mean no limit
        if unpacker.eof and len(unpacked) <= limit:
            return unpacked
    raise FormatError("the host sent damaged data")


def _one_each(asked: Sequence[object], answers: list[_Answer]) -> list[_Answer]:
    if len(answers) != len(asked):
        raise _unusable(f"it has {len(answers)} parts, for {len(asked)} that were asked for")
    return answers


def _unusable(why: str) -> Refused:
    return Refused(f"The host's answer cannot be used: {why}.")
