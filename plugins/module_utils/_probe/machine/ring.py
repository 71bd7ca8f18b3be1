"""The kernel's ring buffer: the newest lines of this boot."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from typing import Iterator

from ..._formats.kernel_log import records
from ..fs import tap
from ..fs.host import Host

PATH = "/dev/kmsg"
_DEVICE = os.makedev(1, 11)
_MAX_RECORDS = 1 << 20  # the largest ring holds no more, so a kernel that logs without end cannot keep us


def blocks(host: Host) -> Iterator[bytes]:
    """Whole lines, the oldest first. Raises OSError or FormatError where they cannot be read.

    A regular file in the device's place is the log. Some containers have the console there, which is not opened.
    """
    if host.live and _is_the_device():
        descriptor = os.open(PATH, os.O_RDONLY | os.O_NONBLOCK)
        try:
            tap.note("ring", PATH, b"")
            for record in _records(descriptor):
                tap.note("ring", PATH, record)
                yield record
        finally:
            os.close(descriptor)
    else:
        with host.open(PATH) as stream:
            yield from records.blocks(records.chunks(stream))


def _is_the_device() -> bool:
    status = os.stat(PATH)
    return stat.S_ISCHR(status.st_mode) and status.st_rdev == _DEVICE


def _records(descriptor: int) -> Iterator[bytes]:
    """Each read gives one. EPIPE says that the next was overwritten meanwhile, and reading goes on with the oldest."""
    with suppress(BlockingIOError):
        for _record in range(_MAX_RECORDS):
            with suppress(BrokenPipeError):
                yield os.read(descriptor, records.MAX_LINE_BYTES)
