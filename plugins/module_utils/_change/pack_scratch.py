"""Unpacks the flat tar that the controller made of a pack, for as long as it is needed."""

from __future__ import annotations

import glob
import os
import shutil
import tarfile
import tempfile
import zlib
from contextlib import contextmanager
from typing import Iterator

from .._probe.host import Host
from .._probe.managed import MARK

# The Tensile directory's owner has to read the files, and /tmp is often too small.
SCRATCH = "/var/tmp"


@contextmanager
def unpacked(archive: str | None, destination: str) -> Iterator[Host | None]:
    """The caller holds the destination's lock, so any other folder that is named for it is a killed run's."""
    prefix = f"{MARK}-{zlib.crc32(os.fsencode(destination)):08x}-"
    for path in glob.glob(f"{SCRATCH}/{prefix}*"):
        if os.lstat(path).st_uid == os.geteuid():
            shutil.rmtree(path, ignore_errors=True)
    if archive is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix=prefix, dir=SCRATCH) as folder, tarfile.open(archive, "r|*") as members:
        os.chmod(folder, 0o755)
        for member in members:
            stream = members.extractfile(member) if member.isfile() else None
            if stream:
                with open(os.path.join(folder, os.path.basename(member.name)), "xb") as copy:
                    os.fchmod(copy.fileno(), 0o644)
                    shutil.copyfileobj(stream, copy)
        yield Host(folder)
