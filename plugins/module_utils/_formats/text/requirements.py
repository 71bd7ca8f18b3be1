"""The names of Python packages, as pins and wheel files spell them."""

from __future__ import annotations

import re
from typing import NamedTuple

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_WHEEL = re.compile(r"([\w.]+)-([0-9][\w.+!]*)(?:-[0-9]\w*)?-([\w.]+)-([\w.]+)-([\w.]+)\.whl", re.ASCII)
_MAX_FILE_NAME = 255


class Archive(NamedTuple):
    name: str
    version: str
    python: str
    abi: str
    platform: str

    def suits(self, python: str) -> bool:
        """On x86-64 Linux."""
        own = "cp" + python.replace(".", "")
        fits_python = self.abi in (own, "abi3") or (self.abi == "none" and {own, "py3"} & set(self.python.split(".")))
        return bool(fits_python and re.search("^any$|linux.*_x86_64", self.platform))


def normal(name: str) -> str:
    """As in a dist-info folder."""
    return re.sub(r"[-_.]+", "_", name).lower()


def name_in(requirement: str) -> str | None:
    """None for what does not begin with a package's name, such as an option, a path or a bare URL."""
    found = re.match(rf"({_NAME})\s*(?:$|[\[(<>=!~;@])", requirement)
    return normal(found[1]) if found else None


def pinned(pin: str) -> tuple[str, str]:
    return name_in(pin) or "", pin.partition("==")[2]


def archive(file_name: str) -> Archive | None:
    if len(file_name) > _MAX_FILE_NAME:
        return None
    found = _WHEEL.fullmatch(file_name)
    return Archive(normal(found[1]), *found.groups()[1:]) if found else None
