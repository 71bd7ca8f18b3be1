"""A binary is kept as the little that was read of it: its headers are written anew, around no code and no data."""

from __future__ import annotations

import io
import posixpath
import re
import struct
from contextlib import suppress
from typing import BinaryIO, Callable, Iterable, List, Mapping, NamedTuple, Sequence, Tuple

from ..._formats.binary import bundle, elf, kpack, ld_cache, msgpack, pe, target_list, tensile
from ..._formats.binary.reads import read_at
from ..._formats.errors import FormatError
from . import boot_files, elf_writer
from .names import Names
from .relevance import Context, matches

Spans = List[Tuple[int, int]]
_PE_TEXTS = (".osrel", ".cmdline", ".uname")
_FATBIN = ".hip_fatbin"
_DAMAGED = b"damaged"


class Summary(NamedTuple):
    head: bytes
    parsed: elf.Elf | None = None
    targets: Sequence[str] | None = ()  # None where they cannot be read
    kpack_paths: Sequence[str] | None = None
    accepts: Sequence[str] | None = None
    texts: Mapping[str, str] | None = None  # of an EFI program

    @property
    def weight(self) -> int:
        """Of several readings of a file, the one that tells most is kept."""
        return sum(map(bool, self)) + (self.targets is None) + len(self.targets or ())


def summarizer(head: bytes) -> Callable[[BinaryIO, Spans], Summary] | None:
    if head.startswith(elf.MAGIC):
        return lambda stream, spans: _of_elf(head, stream, spans)
    if bundle.is_bundle(head) or head.startswith(b"KPAK") or (head.startswith(b"MZ") and b"\0" in head):
        return lambda stream, _spans: _of_another(head, stream)
    return None


def _of_another(head: bytes, stream: BinaryIO) -> Summary:
    with suppress(FormatError):
        if head.startswith(b"MZ"):
            return Summary(head, texts=pe.texts(stream, _PE_TEXTS))
        if head.startswith(b"KPAK"):
            return Summary(head, targets=kpack.targets(stream))
        return Summary(head, targets=sorted(bundle.targets(stream, 0, stream.seek(0, 2))))
    return Summary(head, targets=None)


def _of_elf(head: bytes, stream: BinaryIO, spans: Spans) -> Summary:
    """A section is looked into only if a probe has been there."""
    summary = Summary(head)
    if elf.code_object(head) or all(end <= elf.HEADER_BYTES for _start, end in spans):
        return summary
    with suppress(FormatError):
        summary = Summary(head, elf.parse(stream))
    if summary.parsed is None:
        return summary
    starts = {start for start, _end in spans}
    visited = {name: at for name, at in summary.parsed.sections.items() if at.offset in starts}
    try:
        if kpack.SECTION in visited:
            return _with_its_list(stream, summary, visited)._replace(
                kpack_paths=kpack.search_paths(read_at(stream, *visited[kpack.SECTION]))
            )
        fatbin = summary.parsed.sections.get(_FATBIN)
        if fatbin and (_FATBIN in visited or sum(fatbin) > stream.seek(0, 2)):
            return _with_its_list(stream, summary, visited)._replace(targets=sorted(bundle.targets(stream, *fatbin)))
    except FormatError:
        return summary._replace(targets=None)
    return summary


def _with_its_list(stream: BinaryIO, summary: Summary, visited: Iterable[str]) -> Summary:
    has_one = summary.parsed is not None and ".rela.dyn" in visited
    return summary._replace(accepts=target_list.read(stream, summary.parsed)) if has_one and summary.parsed else summary


def written(context: Context, summary: Summary, strings: Iterable[str]) -> bytes:
    """`strings` are those that a probe has found in it."""
    names, head = context.names, summary.head
    if head.startswith(elf.MAGIC):
        return _elf(names, summary, strings)
    if head.startswith(b"MZ"):
        return _pe(context, summary.texts) if summary.texts else b"MZ\0"
    if summary.targets is None:
        return (b"KPAK" if head.startswith(b"KPAK") else bundle.PLAIN) + b"\0"
    targets = list(map(names, summary.targets))
    if head.startswith(b"KPAK"):
        return struct.pack("<4sIQ", b"KPAK", 1, 16) + msgpack.encode({"gfx_arches": targets})
    return _bundle(targets)


def _elf(names: Names, summary: Summary, strings: Iterable[str]) -> bytes:
    parsed = summary.parsed
    if parsed is None:
        return elf_writer.header_alone(summary.head)
    sections = {name: b"" for name in (".nv_fatbin",) if name in parsed.sections}
    if kpack.SECTION in parsed.sections:
        paths = {"kpack_search_paths": list(map(names, summary.kpack_paths or ()))}
        sections[kpack.SECTION] = b"\xc1" if summary.targets is None else msgpack.encode(paths)
    elif _FATBIN in parsed.sections:
        sections[_FATBIN] = bundle.PLAIN if summary.targets is None else _bundle(map(names, summary.targets))
    scrubbed = parsed._replace(
        needed=list(map(names, parsed.needed)),
        rpath=list(map(names, parsed.rpath)),
        runpath=list(map(names, parsed.runpath)),
        soname=parsed.soname and names(parsed.soname),
        interpreter=parsed.interpreter and names(parsed.interpreter),
        versions_needed=[(names(library), names(version)) for library, version in parsed.versions_needed],
        versions=list(map(names, parsed.versions)),
    )
    return elf_writer.write(summary.head, scrubbed, sections, sorted(map(names, strings)), summary.accepts or ())


def _bundle(targets: Iterable[str]) -> bytes:
    ids = [f"hipv4-amdgcn-amd-amdhsa--{target}".encode() for target in targets]
    end = len(bundle.PLAIN) + 8 + sum(24 + len(name) for name in ids)
    entries = b"".join(struct.pack("<QQQ", end, 1, len(name)) + name for name in ids)
    return bundle.PLAIN + struct.pack("<Q", len(ids)) + entries + b"\0"


def _pe(context: Context, texts: Mapping[str, str]) -> bytes:
    kept = {
        ".osrel": matches(r"^(?:IMAGE_|BUILD_|VERSION_)?(?:ID|VERSION)=.*")(context, "", texts.get(".osrel", "")),
        ".cmdline": boot_files.options(context, texts.get(".cmdline", "")),
        ".uname": texts.get(".uname", ""),
    }
    sections = {name: context.names(kept[name]).encode() + b"\0" for name in texts}
    table, at = b"", 0x40 + 24 + 40 * len(sections)
    for name, data in sections.items():
        table += struct.pack("<8sI8xI16x", name.encode(), len(data), at)
        at += len(data)
    header = struct.pack("<2s58xI4s2xH16x", b"MZ", 0x40, b"PE\0\0", len(sections))
    return header + table + b"".join(sections.values())


def loader_cache(context: Context, _path: str, data: bytes) -> bytes:
    """With the libraries that were looked for."""
    try:
        listed = ld_cache.parse(data)
    except FormatError:
        return _DAMAGED
    rows = [(name, path) for name, paths in listed.items() for path in paths if name in context.files]
    table, strings, start = b"", b"", 48 + 24 * len(rows)
    for row in rows:
        name, path = (context.names(text).encode() + b"\0" for text in row)
        table += struct.pack("<4xII12x", start + len(strings), start + len(strings) + len(name))
        strings += name + path
    return struct.pack("<20sI24x", b"glibc-ld.so.cache1.1", len(rows)) + table + strings


def tensile_index(context: Context, path: str, data: bytes) -> bytes:
    """Of a master, which shards it offers to whom. Of a shard, whether it is empty."""
    import zlib

    name = posixpath.basename(path)
    try:
        is_empty = (
            len(data) <= tensile.MAX_EMPTY_SHARD_BYTES
            and not tensile.is_lazy(name)
            and tensile.holds_no_solutions(name, data)
        )
        rows = tensile.master_rows(name, data)
    except FormatError:
        return _DAMAGED
    if name.endswith(".yaml"):
        lines = [f"- {{type: Placeholder, value: {context.names(stem)} }}\n" for stem in tensile.stems_in(rows)]
        return "".join([*lines, "solutions: []\n" * is_empty]).encode()
    kept = [
        [
            *({"type": "Processor", "value": target} for target in sorted(row.processors)),
            *({"type": "Placeholder", "value": context.names(stem)} for stem in sorted(row.stems)),
        ]
        for row in rows
    ]
    packed = msgpack.encode({"library": {"rows": kept}, "solutions": [] if is_empty else [0]})
    return zlib.compress(packed) if name.endswith(".zlib") else packed


def loader_variable(context: Context, _path: str, data: bytes) -> bytes:
    text = data[4:].decode("utf-16-le", errors="replace").partition("\0")[0]
    return bytes(4) + context.names(text).encode("utf-16-le") + bytes(2)


def secure_boot(_context: Context, _path: str, data: bytes) -> bytes:
    return bytes(4) + (b"\1" if data[4:5] == b"\1" else b"\0")


def certificates(contents: Mapping[str, bytes], lists: Iterable[str]) -> dict[str, bytes]:
    """A certificate names its machine. So each gives way to a number, which the lists of keys have if they had it."""
    import binascii

    kept, known = {}, {}
    for number, (path, data) in enumerate(sorted(item for item in contents.items() if item[0] not in lists)):
        armoured = re.search(rb"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END", data)
        with suppress(binascii.Error):
            data = binascii.a2b_base64(armoured[1]) if armoured else data  # noqa: PLW2901
        kept[path] = f"(certificate {number})".encode() if data else b""
        known[data] = kept[path]
    return {
        **kept,
        **{path: b"".join(mark for data, mark in known.items() if data in contents[path]) for path in lists},
    }


def unpacked(data: bytes, most: int) -> bytes:
    """A log that logrotate has packed, as far as it can be read."""
    import gzip
    import zlib

    pieces = io.BytesIO()
    with suppress(OSError, EOFError, zlib.error), gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        while pieces.tell() < most and pieces.write(stream.read(1 << 16)):
            pass
    return pieces.getvalue()
