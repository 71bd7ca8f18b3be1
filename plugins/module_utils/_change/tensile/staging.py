"""The hidden folders beside `<gfx>/` in which a new one is built, and an old one waits for its removal.

Hosts that share a file system may not share locks, so each writer has names of its own.
"""

from __future__ import annotations

import errno
import os
import posixpath
import re
import shutil
import time
import zlib
from contextlib import contextmanager
from typing import Iterator

from ..._formats.binary.tensile import MANIFEST
from ..._model.managed import MARK
from ..._probe.fs.host import Host
from .. import files

_ABANDONED_SECONDS = 3600


def new_name(folder: str) -> str:
    base, target = os.path.split(folder)
    return os.path.join(base, f".{MARK}-{target}.{_this_host()}-{os.getpid()}-{os.urandom(4).hex()}")


def leftovers(host: Host, folder: str, even_in_use: bool = False) -> list[str]:
    """The names of the hidden folders for this target whose writers are gone."""
    base, target = posixpath.split(folder)
    names = [name for name in host.names(base) if name.startswith(f".{MARK}-{target}.")]
    return [name for name in names if even_in_use or not _is_in_use(host, f"{base}/{name}")]


def discard(path: str, folder: str) -> None:
    """Rename it first. No reader then sees half of it, and no writer can put half of it in place."""
    with set_aside(path, folder):
        pass


@contextmanager
def set_aside(path: str, folder: str) -> Iterator[None]:
    """Free a name for the work inside, and only then take the time to delete what had it."""
    aside = new_name(folder)
    try:
        os.rename(path, aside)
    except FileNotFoundError:
        pass
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _empty_in_place(path)
    try:
        yield
    finally:
        if os.path.isdir(aside) and not os.path.islink(aside):
            shutil.rmtree(aside)
        elif os.path.lexists(aside):
            os.unlink(aside)


def _empty_in_place(path: str) -> None:
    """overlayfs cannot rename a folder of a lower layer. The manifest goes last, so that it stays known as ours."""
    with files.opened_folder(path) as descriptor:
        for name in sorted(os.listdir(descriptor), key=lambda name: name == MANIFEST):
            os.unlink(name, dir_fd=descriptor)
    os.rmdir(path)


def _this_host() -> str:
    return f"{zlib.crc32(os.fsencode(os.uname().nodename)):08x}"


def _is_in_use(host: Host, path: str) -> bool:
    """Of another host's writer, only the folder's age tells."""
    writer, status = re.search(r"\.([0-9a-f]{8})-([0-9]+)-[0-9a-f]{8}$", path), host.stat(path)
    if not writer or not status or time.time() - status.st_mtime > _ABANDONED_SECONDS:
        return False
    return writer[1] != _this_host() or os.path.exists(f"/proc/{writer[2]}")
