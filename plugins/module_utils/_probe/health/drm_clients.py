"""The processes that hold a card's memory through DRM, as Vulkan programs and desktops do. KFD does not list them.

An ordinary account sees only its own.
"""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from itertools import islice
from typing import Container, List

from ..._model.gpus import KFD
from ..fs import tap
from ..fs.host import Host
from ..machine.holders import Use
from ..places import processes

_MOST_DESCRIPTORS = 4096  # of one process
_LEAST_BYTES = 8 << 20  # a program that only lists the GPUs gets page tables on each
_UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20}


def find(host: Host, kfd_pids: Container[str], seconds: float) -> list[Use]:
    return tap.ask(host.capture, "drm", "", List[Use], lambda: _find(host, kfd_pids, seconds)) or []


def _find(host: Host, kfd_pids: Container[str], seconds: float) -> list[Use]:
    """Those found in the time, from the lowest number up. An open file that several share counts for the last.

    So a desktop gets its own, and not logind, which opened it. A process that has /dev/kfd and is not in `kfd_pids`
    is a forked worker or has another number there. Its memory is counted already.
    """
    deadline, by_client = time.monotonic() + seconds, {}
    for pid in sorted(processes.pids(host), key=int):
        if time.monotonic() > deadline:
            break
        opened = _open_files(host, pid)
        if KFD in opened.values() and pid not in kfd_pids:
            continue
        for number in (number for number, path in opened.items() if path.startswith("/dev/dri/")):
            fields = dict(re.findall(r"^drm-([a-z-]+):\s*(.*)", _fdinfo(host, pid, number), re.MULTILINE))
            pci, vram = fields.get("pdev", ""), _bytes_in(fields, "vram")
            if vram + _bytes_in(fields, "gtt") >= _LEAST_BYTES:
                by_client[pci, fields.get("client-id", pid)] = Use(pci, pid, vram)
    return list(by_client.values())


def _open_files(host: Host, pid: str) -> dict[str, str]:
    """A host has thousands, for which `Host` is too slow. Nothing is opened through them."""
    opened = {}
    with suppress(OSError), os.scandir(os.path.join(host.root, "proc", pid, "fd")) as entries:
        for entry in islice(entries, _MOST_DESCRIPTORS):
            with suppress(OSError):
                opened[entry.name] = os.readlink(entry.path)
    return opened


def _fdinfo(host: Host, pid: str, number: str) -> str:
    """`Host` takes a process's folder for its owner's, with rights to which the kernel does not show this file."""
    if not host.live:
        return processes.read(host, pid, f"fdinfo/{number}")
    with suppress(OSError), open(f"/proc/{pid}/fdinfo/{number}", encoding="ascii", errors="replace") as stream:
        return stream.read(1 << 16)
    return ""


def _bytes_in(fields: dict[str, str], region: str) -> int:
    stated = fields.get(f"resident-{region}") or fields.get(f"memory-{region}", "")
    size = re.fullmatch(r"([0-9]{1,20}) ?(KiB|MiB|)", stated.strip())
    return int(size[1]) * _UNITS[size[2]] if size else 0
