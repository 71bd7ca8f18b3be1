"""Windows paths, as people type them."""

from __future__ import annotations

import ntpath
import re
from collections.abc import Mapping

_FULL = re.compile(r'[A-Za-z]:\\[^<>:"|?\x00-\x1f]*')
_SDK = re.compile(r"(?i)(.*\\AMD\\ROCm\\([0-9][0-9.]*))(?:\\|$)")


def clean(typed: str) -> str | None:
    """Without quotes, forward slashes, dots or a trailing backslash. None unless it is a full path on a drive."""
    path = ntpath.normpath(typed.strip().strip("\"'").strip())
    return path if _FULL.fullmatch(path) else None


def same(one: str, other: str) -> bool:
    return ntpath.normcase(one) == ntpath.normcase(other)


def expand(text: str, variables: Mapping[str, str]) -> str:
    """`variables` has its names in upper case. One that it lacks stays as it is typed, as in Windows."""
    return re.sub(r"%([^%;]+)%", lambda found: variables.get(found[1].upper(), found[0]), text)


def sdk_of(path: str) -> tuple[str | None, str | None]:
    """The folder and the version of the SDK that a path lies in, where AMD's installer named the one for the other."""
    found = _SDK.match(path)
    return (found[1], found[2]) if found else (None, None)
