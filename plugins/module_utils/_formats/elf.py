"""Little-endian 64-bit ELF: sections, what the loader needs, and the target of GPU code."""

from __future__ import annotations

import struct
from typing import BinaryIO, NamedTuple

from . import gfx
from .binary import read_at
from .errors import FormatError

MAGIC = b"\x7fELF"
HEADER_BYTES = 64
FLAGS_OFFSET = 48
_AMDGPU = 224
_NOBITS = 8
_LOAD, _DYNAMIC = 1, 2
_NEEDED, _STRTAB, _RPATH, _RUNPATH = 1, 5, 15, 29
_MAX_DYNAMIC_STRINGS = 1024


class Section(NamedTuple):
    offset: int
    size: int


class Elf(NamedTuple):
    sections: dict[str, Section]
    needed: list[str]
    rpath: list[str]
    runpath: list[str]


class CodeObject(NamedTuple):
    target: str
    version: int


def is_64_bit(head: bytes) -> bool:
    return head.startswith(MAGIC + b"\x02\x01")


def code_object(head: bytes) -> CodeObject | None:
    """The target id of GPU code, from e_flags alone as the runtime takes it. None for any other file."""
    if len(head) < HEADER_BYTES or not is_64_bit(head) or struct.unpack_from("<H", head, 18)[0] != _AMDGPU:
        return None
    (flags,) = struct.unpack_from("<I", head, FLAGS_OFFSET)
    target, version = gfx.from_mach(flags & 0xFF) or f"unknown-{flags & 0xFF:#x}", head[8] + 2
    if version >= 4:
        for feature, shift in (("sramecc", 10), ("xnack", 8)):
            target += {2: f":{feature}-", 3: f":{feature}+"}.get(flags >> shift & 3, "")
    return CodeObject(target, version)


def parse(stream: BinaryIO) -> Elf:
    head = read_at(stream, 0, HEADER_BYTES)
    if not is_64_bit(head):
        raise FormatError("not a little-endian 64-bit ELF file")
    segments_at, sections_at, segment_count, section_count, names_index = struct.unpack_from("<QQ8xH2xHH", head, 32)
    segments = list(struct.iter_unpack("<I4xQQ8xQ16x", read_at(stream, segments_at, 56 * segment_count)))
    strings = _dynamic_strings(stream, segments)
    rpath, runpath = ([folder for text in strings[tag] for folder in text.split(":")] for tag in (_RPATH, _RUNPATH))
    return Elf(_sections(stream, sections_at, section_count, names_index), strings[_NEEDED], rpath, runpath)


def _sections(stream: BinaryIO, offset: int, count: int, names_index: int) -> dict[str, Section]:
    if not count:
        return {}
    if names_index >= count:
        raise FormatError("the ELF header points outside its section table")
    rows = list(struct.iter_unpack("<II16xQQ24x", read_at(stream, offset, 64 * count)))
    names = read_at(stream, *rows[names_index][2:])
    return {_text(names[name : name + 64]): Section(at, size) for name, kind, at, size in rows if kind != _NOBITS}


def _dynamic_strings(stream: BinaryIO, segments: list[tuple[int, ...]]) -> dict[int, list[str]]:
    strings: dict[int, list[str]] = {_NEEDED: [], _RPATH: [], _RUNPATH: []}
    table = next((read_at(stream, at, size // 16 * 16) for kind, at, _to, size in segments if kind == _DYNAMIC), b"")
    entries = [(tag, value) for tag, value in struct.iter_unpack("<QQ", table) if tag in strings or tag == _STRTAB]
    if len(entries) > _MAX_DYNAMIC_STRINGS:
        raise FormatError(f"more than {_MAX_DYNAMIC_STRINGS} needed libraries")
    address = dict(entries).get(_STRTAB, -1)
    base = next(
        (at + address - to for kind, at, to, size in segments if kind == _LOAD and to <= address < to + size), None
    )
    end = stream.seek(0, 2)
    for tag, value in entries:
        if tag in strings:
            if base is None:
                raise FormatError("the dynamic string table lies outside the file")
            strings[tag].append(_text(read_at(stream, base + value, max(1, min(8192, end - base - value)))))
    return strings


def _text(data: bytes) -> str:
    return data.split(b"\0", 1)[0].decode(errors="replace")
