"""Lets groups read and write a device, by its ACL, and gives no one else more than they had.

udev runs a copy of this file for each new device, so it stands alone. Usage: DEVICE GID...
"""

from __future__ import annotations

import errno
import os
import struct
import sys
from typing import Dict, Iterable, Tuple

READ_WRITE = 6
_ATTRIBUTE, _VERSION, _ENTRY = "system.posix_acl_access", struct.pack("<I", 2), "<HHI"
_NO_ID = 0xFFFFFFFF
_USER, _GROUP = 0x02, 0x08
_OWNER, _OWNING_GROUP, _MASK, _OTHERS = ((tag, _NO_ID) for tag in (0x01, 0x04, 0x10, 0x20))
_Entries = Dict[Tuple[int, int], int]  # permission bits, by tag and id


def given_to(path: str, gid: int) -> int | None:
    """What a group's own entry allows. None where it has none."""
    entries = _read(path)
    return entries[_GROUP, gid] & entries[_MASK] if (_GROUP, gid) in entries else None


def admit(path: str, gids: Iterable[int]) -> None:
    entries = _without_the_mask(_read(path))
    _write(path, {**entries, **{(_GROUP, gid): READ_WRITE for gid in gids}})


def restore(path: str, gid: int, bits: int | None) -> None:
    """None drops the group's entry."""
    entries = _without_the_mask(_read(path))
    entries.pop((_GROUP, gid), None)
    _write(path, entries if bits is None else {**entries, (_GROUP, gid): bits})


def _read(path: str) -> _Entries:
    try:
        return {
            (tag, number): bits for tag, bits, number in struct.iter_unpack(_ENTRY, os.getxattr(path, _ATTRIBUTE)[4:])
        }
    except OSError as error:
        if error.errno != errno.ENODATA:
            raise
    mode = os.stat(path).st_mode
    return {_OWNER: mode >> 6 & 7, _OWNING_GROUP: mode >> 3 & 7, _OTHERS: mode & 7}


def _without_the_mask(entries: _Entries) -> _Entries:
    """Each entry keeps what the mask left it, so that a wider mask gives it nothing."""
    mask = entries.get(_MASK, 7)
    return {key: bits if key in (_OWNER, _OTHERS) else bits & mask for key, bits in entries.items() if key != _MASK}


def _write(path: str, entries: _Entries) -> None:
    named = [bits for (tag, _number), bits in entries.items() if tag in (_USER, _GROUP)]
    mask = entries[_OWNING_GROUP]
    for bits in named:
        mask |= bits
    rows = sorted({**entries, _MASK: mask}.items() if named else entries.items())
    os.setxattr(
        path, _ATTRIBUTE, _VERSION + b"".join(struct.pack(_ENTRY, tag, bits, number) for (tag, number), bits in rows)
    )


if __name__ == "__main__":
    admit(sys.argv[1], map(int, sys.argv[2:]))
