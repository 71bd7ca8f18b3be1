"""/etc/ld.so.cache, in the format that glibc has written since 2.2."""

from __future__ import annotations

import struct

from ..errors import FormatError

_MAGIC = b"glibc-ld.so.cache1.1"
_HEADER_BYTES, _ENTRY_BYTES = 48, 24
_MAX_SHARING = 8  # ldconfig stores a name as the end of its path, so it uses a byte about twice


def parse(data: bytes) -> dict[str, list[str]]:
    """The paths for each library's name, in order. Before glibc 2.32 a table in an older format comes first."""
    start = data.find(_MAGIC)
    count = int.from_bytes(data[start + len(_MAGIC) :][:4], "little")
    table = data[start + _HEADER_BYTES :][: count * _ENTRY_BYTES]
    if start < 0 or len(table) < count * _ENTRY_BYTES:
        raise FormatError("not a whole cache of the loader; run ldconfig")

    def text(offset: int) -> str:
        return data[start + offset : data.find(b"\0", start + offset)].decode(errors="replace")

    paths: dict[str, list[str]] = {}
    characters_left = _MAX_SHARING * len(data)
    for name, path in (map(text, offsets) for offsets in struct.iter_unpack("<4xII12x", table)):
        characters_left -= len(name) + len(path)
        if characters_left < 0:
            raise FormatError("the loader's cache is damaged; run ldconfig")
        paths.setdefault(name, []).append(path)
    return paths
