"""A zip of Python sources, made into a file that can be run."""

from __future__ import annotations

import io
import marshal
import zipfile
from importlib.util import MAGIC_NUMBER
from typing import Mapping

_UNCHECKED = b"\1\0\0\0" + bytes(8)  # a bytecode file's flags and source hash: the source is not consulted


def pack(sources: Mapping[str, bytes], first_line: bytes = b"") -> bytes:
    """The same files give the same bytes: nothing is compressed, and no time is stored."""
    stream = io.BytesIO(first_line)
    stream.seek(0, io.SEEK_END)
    with zipfile.ZipFile(stream, "w") as archive:
        for name in sorted(sources):
            archive.writestr(zipfile.ZipInfo(name), sources[name])
    return stream.getvalue()


def build(archive: bytes, interpreter: str, path: str) -> bytes:
    """With bytecode for the Python that runs this. Any other passes over it, and compiles the sources at each start.

    -I keeps the caller's PYTHON variables, folder and packages out, and -S the system's packages.
    """
    with zipfile.ZipFile(io.BytesIO(archive)) as packed:
        sources = {name: packed.read(name) for name in packed.namelist()}
    compiled = {
        f"{name}c": MAGIC_NUMBER
        + _UNCHECKED
        + marshal.dumps(compile(text, f"{path}/{name}", "exec", dont_inherit=True))
        for name, text in sources.items()
    }
    return pack({**sources, **compiled}, f"#!{interpreter} -IS\n".encode())
