"""The GPU code inside a host program or library."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from ..._formats import gfx
from ..._formats.binary import bundle, elf, kpack, target_list
from ..._formats.binary.reads import read_at
from ..._formats.errors import FormatError
from ..fs import tap
from ..fs.host import Host

_MAX_SEARCHED_BYTES, _CHUNK_BYTES = 256 << 20, 1 << 20
MAX_NAMES = 64
_HOLDS_XLA = re.compile(r"xla_rocm_plugin\.so|libtensorflow_(cc|framework)\.so")


class Binary(NamedTuple):
    path: str
    elf: elf.Elf
    targets: list[str]
    accepts: list[str] | None = None  # the targets that XLA in it takes

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)


def read_binary(host: Host, path: str, with_targets: bool = True, briefly: bool = False) -> Binary | None:
    """None for a file that is no 64-bit ELF. `path` has its links resolved, as $ORIGIN and kpack need.

    Briefly, it is read only to learn what it loads and whom its code is for, not whether it would load.
    """
    with host.open(path) as stream:
        head = stream.read(elf.HEADER_BYTES)
        if not elf.is_64_bit(head):
            return None
        code = elf.code_object(head)
        if code:
            return Binary(path, elf.Elf(), [code.target])
        parsed = elf.parse(stream, with_versions=not briefly)
        targets: set[str] = set()
        if with_targets and kpack.SECTION in parsed.sections:
            targets = _kpack_targets(host, path, read_at(stream, *parsed.sections[kpack.SECTION]))
        elif with_targets and ".hip_fatbin" in parsed.sections:
            targets = bundle.targets(stream, *parsed.sections[".hip_fatbin"], briefly)
        accepts = target_list.read(stream, parsed) if targets and _HOLDS_XLA.match(posixpath.basename(path)) else None
    return Binary(path, parsed, sorted(targets, key=gfx.sort_key), accepts)


def names_in(host: Host, binary: Binary, pattern: re.Pattern[bytes]) -> set[str]:
    """What matches among its strings: the only sign of a library that it opens by name. It stops past MAX_NAMES."""
    names: set[str] = set()
    start, size = binary.elf.sections.get(".rodata", (0, _MAX_SEARCHED_BYTES))
    with host.guard(binary.path), host.open(binary.path) as stream:
        for offset in range(start, min(start + min(size, _MAX_SEARCHED_BYTES), stream.seek(0, 2)), _CHUNK_BYTES):
            stream.seek(offset)
            names.update(name.decode() for name in pattern.findall(stream.read(_CHUNK_BYTES + 512)))
            if len(names) > MAX_NAMES:
                break
    tap.note("strings", binary.path, names)
    return names


def _kpack_targets(host: Host, library: str, reference: bytes) -> set[str]:
    targets: set[str] = set()
    for archive in _kpack_archives(host, library, reference):
        with host.guard(archive), host.open(archive) as stream:
            targets.update(kpack.targets(stream))
        if len(targets) > bundle.MAX_ENTRIES:
            raise FormatError(f"it has code for more than {bundle.MAX_ENTRIES} targets")
    return targets


def _kpack_archives(host: Host, library: str, reference: bytes) -> list[str]:
    """Each further wildcard in a path would multiply its matches."""
    archives: list[str] = []
    for path in dict.fromkeys(kpack.search_paths(reference)):
        pattern = path.replace(kpack.TARGET_PLACEHOLDER, "*")
        if len(re.findall(r"[*?[]", pattern)) > 1:
            raise FormatError("a path to its kpack archives has more than one wildcard")
        archives += host.glob(posixpath.join(posixpath.dirname(library), pattern))
        if len(archives) > bundle.MAX_ENTRIES:
            raise FormatError(f"it has more than {bundle.MAX_ENTRIES} kpack archives")
    return archives
