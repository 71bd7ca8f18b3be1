"""A pack's checksum, as users type it."""

from __future__ import annotations

import re

from ..module_utils._formats.errors import Refused


def parse_checksum(typed: str) -> tuple[str, str]:
    """`sha256:HEX`, bare hex, or a line that sha256sum printed."""
    match = re.fullmatch(r"(?:sha(?:256|512)[:=]\s*)?([0-9a-f]{64}|[0-9a-f]{128})(?:\s+\S.*)?", typed.strip().lower())
    if not match:
        raise Refused(f"checksum: {typed!r} is not sha256: or sha512: followed by the digest in hex.")
    return f"sha{len(match[1]) * 4}", match[1]
