"""Puts a `<gfx>/` folder in place or takes it away, in one step. rocBLAS uses even an empty one, so none may be half there."""

from __future__ import annotations

import ctypes
import errno
import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Callable, Iterator

from .._formats.tensile import MANIFEST, MANIFEST_SCHEMA
from .._probe.managed import MARK
from . import files

Content = Callable[[], Iterator[bytes]]
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_WRITERS = 2  # hashing and writing release the interpreter; each writer may hold one unpacked code object


def aside(folder: str) -> list[str]:
    """Where a folder is built, and where an old one waits for its removal."""
    base, name = os.path.split(folder)
    return [os.path.join(base, f".{MARK}-{name}.{stage}") for stage in ("new", "old")]


def clean_up(folder: str) -> None:
    for path in aside(folder):
        with suppress(FileNotFoundError):
            shutil.rmtree(path)


def install(folder: str, contents: dict[str, Content], details: dict[str, Any]) -> None:
    staging = aside(folder)[0]
    try:
        files.make_folders(staging)
        names = sorted(contents)
        with ThreadPoolExecutor(_WRITERS) as pool:
            written = pool.map(lambda name: _write(os.path.join(staging, name), contents[name]), names)
            entries = {}
            for name, entry in zip(names, written):
                files.sync(os.path.join(staging, name))
                entries[name] = entry
        manifest = {"schema": MANIFEST_SCHEMA, **details, "files": entries}
        files.write(os.path.join(staging, MANIFEST), json.dumps(manifest, indent=1).encode() + b"\n")
        if not (os.path.lexists(folder) and _exchange(staging, folder)):
            _retire(folder)
            os.rename(staging, folder)
        files.sync(os.path.dirname(folder))
    finally:
        clean_up(folder)


def remove(folder: str) -> None:
    _retire(folder)
    clean_up(folder)


def sha256(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        for chunk in iter(lambda: stream.read(1 << 20), b""):
            digest.update(chunk)
    return digest.hexdigest()


def _write(path: str, content: Content) -> dict[str, Any]:
    digest = hashlib.sha256()
    with open(path, "xb") as stream:
        os.fchmod(stream.fileno(), 0o644)
        for chunk in content():
            digest.update(chunk)
            stream.write(chunk)
    status = os.stat(path)
    return {"size": status.st_size, "mtime": int(status.st_mtime), "sha256": digest.hexdigest()}


def _exchange(one: str, other: str) -> bool:
    """False where the C library or the file system (NFS, say) cannot swap two names."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(swap and swap(_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other), _RENAME_EXCHANGE) == 0)


def _retire(folder: str) -> None:
    try:
        os.rename(folder, aside(folder)[1])
    except FileNotFoundError:
        pass
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # overlayfs cannot rename a folder of a lower layer. The manifest goes last, so that it stays known as ours.
        for name in sorted(os.listdir(folder), key=lambda name: name == MANIFEST):
            os.unlink(os.path.join(folder, name))
        os.rmdir(folder)
