"""Fingerprints of an ASCII-armoured OpenPGP key file (RFC 4880). Bare hosts have no gpg."""

from __future__ import annotations

import base64
import binascii
import hashlib
import re
from typing import Iterator

from ..errors import FormatError

_PUBLIC_KEY = 6
_BEGIN, _END = "-----BEGIN PGP PUBLIC KEY BLOCK-----", "-----END PGP PUBLIC KEY BLOCK-----"
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")


def dearmour(data: bytes) -> bytes:
    """The packets in a key file, which may also be binary already."""
    if data[:1] >= b"\x80" and _BEGIN.encode() not in data:
        return data
    *ended, _rest = data.decode(errors="replace").split(_END)
    blocks = [text.partition(_BEGIN)[2] for text in ended if _BEGIN in text]
    if not blocks:
        raise FormatError("it is not an OpenPGP public key")
    try:
        return b"".join(map(_decode_block, blocks))
    except binascii.Error:
        raise FormatError("its armour is damaged") from None


def _decode_block(block: str) -> bytes:
    """Headers and the checksum are passed over."""
    lines = (line.strip() for line in block.split("\n"))
    return base64.b64decode("".join(filter(_BASE64.fullmatch, lines)))


def armour(packets: bytes) -> str:
    checksum = 0xB704CE
    for byte in packets:
        checksum ^= byte << 16
        for _bit in range(8):
            checksum = checksum << 1 ^ (0x1864CFB if checksum & 0x800000 else 0)
    lines = re.findall(".{1,64}", base64.b64encode(packets).decode())
    return "\n".join([_BEGIN, "", *lines, "=" + base64.b64encode(checksum.to_bytes(3, "big")).decode(), _END, ""])


def primary_fingerprints(packets: bytes) -> list[str]:
    keys = [body for tag, body in _packets(packets) if tag == _PUBLIC_KEY]
    if not keys or any(body[:1] != b"\x04" or len(body) > 0xFFFF for body in keys):
        raise FormatError("it holds no version 4 public key")
    return [hashlib.sha1(b"\x99" + len(body).to_bytes(2, "big") + body).hexdigest().upper() for body in keys]


def _packets(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        first, rest = data[at], data[at + 1 : at + 6].ljust(5, b"\0")
        if first & 0xC0 == 0x80 and first & 3 != 3:
            tag, width = first >> 2 & 0x0F, 1 << (first & 3)
            size = int.from_bytes(rest[:width], "big")
        elif first >= 0xC0 and rest[0] < 192:
            tag, width, size = first & 0x3F, 1, rest[0]
        elif first >= 0xC0 and rest[0] < 224:
            tag, width, size = first & 0x3F, 2, (rest[0] - 192 << 8) + rest[1] + 192
        elif first >= 0xC0 and rest[0] == 255:
            tag, width, size = first & 0x3F, 5, int.from_bytes(rest[1:], "big")
        else:
            raise FormatError("a packet header is damaged")
        at += 1 + width + size
        if at > len(data):
            raise FormatError("a packet is cut short")
        yield tag, data[at - size : at]
