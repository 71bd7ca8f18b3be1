"""The GPU code inside a host program or library."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from .._formats import bundle, elf, gfx, kpack
from .._formats.binary import read_at
from .host import Host


class Binary(NamedTuple):
    path: str
    elf: elf.Elf
    targets: list[str]


def read_binary(host: Host, path: str, with_targets: bool = True) -> Binary | None:
    """None for a file that is no 64-bit ELF. `path` has its links resolved, as $ORIGIN and kpack need."""
    with host.open(path) as stream:
        head = stream.read(elf.HEADER_BYTES)
        if not elf.is_64_bit(head):
            return None
        code = elf.code_object(head)
        if code:
            return Binary(path, elf.Elf({}, [], [], []), [code.target])
        parsed = elf.parse(stream)
        targets: set[str] = set()
        if with_targets and kpack.SECTION in parsed.sections:
            targets = _kpack_targets(host, path, read_at(stream, *parsed.sections[kpack.SECTION]))
        elif with_targets and ".hip_fatbin" in parsed.sections:
            targets = bundle.targets(stream, *parsed.sections[".hip_fatbin"])
    return Binary(path, parsed, sorted(targets, key=gfx.sort_key))


def _kpack_targets(host: Host, library: str, reference: bytes) -> set[str]:
    targets: set[str] = set()
    for pattern in kpack.search_paths(reference)[:64]:
        path = posixpath.join(posixpath.dirname(library), pattern.replace(kpack.TARGET_PLACEHOLDER, "*"))
        for archive in host.glob(path):
            with host.guard(archive), host.open(archive) as stream:
                targets.update(kpack.targets(stream))
    return targets
