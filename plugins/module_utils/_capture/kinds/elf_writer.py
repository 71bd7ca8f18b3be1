"""Writes an ELF file that tells the loader's part of another's story, and holds nothing to run."""

from __future__ import annotations

import struct
from typing import Mapping, Sequence

from ..._formats.binary import elf

_LOAD, _DYNAMIC, _INTERPRETER, _STACK = 1, 2, 3, 0x6474E551
_NEEDED, _STRTAB, _SONAME, _RPATH, _RUNPATH, _VERSIONS, _VERSIONS_NEEDED = 1, 5, 14, 15, 29, 0x6FFFFFFC, 0x6FFFFFFE
_MOST_SEGMENTS, _SEGMENT_BYTES = 4, 56


def _header(head: bytes, sections_at: int, segments: int, sections: int) -> bytes:
    """Its class, machine and flags are the original's. Those of GPU code hold its target."""
    head = head.ljust(elf.HEADER_BYTES, b"\0")
    layout = (elf.HEADER_BYTES, sections_at, head[48:52], elf.HEADER_BYTES, _SEGMENT_BYTES, segments, 64, sections)
    return head[:9] + bytes(7) + head[16:24] + struct.pack("<8xQQ4sHHHHHH", *layout, max(0, sections - 1))


def header_alone(head: bytes) -> bytes:
    """For a file that was read no further, or could not be. It promises a segment, so it reads as cut short."""
    return _header(head, 0, 1, 0)[: len(head)]


class _Image:
    """Addresses are offsets, since one segment loads the whole file."""

    def __init__(self) -> None:
        self.data = bytearray(elf.HEADER_BYTES + _MOST_SEGMENTS * _SEGMENT_BYTES)

    def add(self, data: bytes) -> tuple[int, int]:
        self.data += data
        return len(self.data) - len(data), len(data)

    def string(self, text: str) -> int:
        return self.add(text.encode() + b"\0")[0]


def write(
    head: bytes, parsed: elf.Elf, sections: Mapping[str, bytes], strings: Sequence[str], accepts: Sequence[str]
) -> bytes:
    image = _Image()
    placed = {name: image.add(data) for name, data in sections.items()}
    start = image.add(b"\0")[0]
    for text in strings:
        image.string(text)
    targets = list(map(image.string, accepts))
    placed[".rodata"] = start, len(image.data) - start
    placed[".rela.dyn"] = image.add(b"".join(struct.pack("<Q8xQ", 16 * at, name) for at, name in enumerate(targets)))
    segments = [(_DYNAMIC, 0, *image.add(_dynamic(image, parsed))), (_STACK, int(parsed.executable_stack), 0, 0)]
    if parsed.interpreter:
        segments.append((_INTERPRETER, 0, *image.add(parsed.interpreter.encode() + b"\0")))
    table = _section_table(image, placed) if parsed.sections else b""
    sections_at = image.add(table)[0]
    segments.append((_LOAD, 0, 0, len(image.data)))
    rows = b"".join(struct.pack("<IIQQ8xQ16x", kind, flags, at, at, size) for kind, flags, at, size in segments)
    start_of_file = _header(head, sections_at, len(segments), len(table) // 64) + rows
    return start_of_file + image.data[len(start_of_file) :]


def _dynamic(image: _Image, parsed: elf.Elf) -> bytes:
    """The table of strings starts where the file does."""
    entries = [(_STRTAB, 0), *((_NEEDED, image.string(name)) for name in parsed.needed)]
    lists = {_RPATH: parsed.rpath, _RUNPATH: parsed.runpath, _SONAME: [parsed.soname] if parsed.soname else []}
    entries += [(tag, image.string(":".join(values))) for tag, values in lists.items() if values]
    if parsed.versions:
        names = list(map(image.string, parsed.versions))
        rows = [struct.pack("<12xIII4x", 20, 28 * (at + 1 < len(names)), name) for at, name in enumerate(names)]
        entries.append((_VERSIONS, image.add(b"".join(rows))[0]))
    if parsed.versions_needed:
        entries.append((_VERSIONS_NEEDED, image.add(_versions_needed(image, parsed.versions_needed))[0]))
    return b"".join(struct.pack("<QQ", *entry) for entry in [*entries, (0, 0)])


def _versions_needed(image: _Image, pairs: Sequence[tuple[str, str]]) -> bytes:
    by_library: dict[str, list[int]] = {}
    for library, version in pairs:
        by_library.setdefault(library, []).append(image.string(version))
    data = b""
    for number, (library, versions) in enumerate(by_library.items(), 1):
        step = 16 * (len(versions) + 1) * (number < len(by_library))
        data += struct.pack("<4xIII", image.string(library), 16, step)
        data += b"".join(struct.pack("<8xII", name, 16 * (at + 1 < len(versions))) for at, name in enumerate(versions))
    return data


def _section_table(image: _Image, placed: Mapping[str, tuple[int, int]]) -> bytes:
    start = len(image.data)
    names = {name: image.string(name) - start for name in (*placed, ".shstrtab")}
    places = {**placed, ".shstrtab": (start, len(image.data) - start)}
    return b"".join(struct.pack("<II16xQQ24x", names[name], 1, *place) for name, place in places.items())
