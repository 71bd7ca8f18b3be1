"""A checksum as users type it, and a file's own."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from ..module_utils._formats.errors import Refused


def parse_checksum(typed: str) -> tuple[str, str]:
    """`sha256:HEX`, bare hex, or a line that sha256sum printed."""
    match = re.fullmatch(r"(?:sha(?:256|512)[:=]\s*)?([0-9a-f]{64}|[0-9a-f]{128})(?:\s+\S.*)?", typed.strip().lower())
    if not match:
        raise Refused(f"checksum: {typed!r} is not sha256: or sha512: followed by the digest in hex.")
    return f"sha{len(match[1]) * 4}", match[1]


def digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest()
