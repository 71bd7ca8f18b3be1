"""Gives each GPU the name on its box, where the host's lists have it. `run` does without, since they are large."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Iterator

from ..._formats import card_names
from ..._formats.text.kernel_options import integer
from ..._model.gpus import Gpu
from ..fs.host import Host
from . import gpus

# AMD's own libdrm comes first, since it knows cards that are newer than the distribution.
_AMDGPU_IDS = ("/opt/amdgpu/share/libdrm/amdgpu.ids", "/usr/share/libdrm/amdgpu.ids")
_PCI_IDS = ("/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids", "/usr/share/pci.ids")
_MAX_BYTES = 16 << 20


def add_to(host: Host, cards: list[Gpu]) -> list[Gpu]:
    """A list that cannot be read costs the name, and no finding."""
    quiet = Host(host.root)

    @lru_cache(maxsize=None)
    def read(path: str) -> bytes:
        with quiet.guard(path):
            return quiet.read_bytes(path, _MAX_BYTES)
        return b""

    def names_of(gpu: Gpu) -> Iterator[str | None]:
        device, revision = int(gpu.device_id, 16), _revision(quiet, gpu)
        if revision is not None:
            yield from (card_names.from_amdgpu_ids(read(path), device, revision) for path in _AMDGPU_IDS)
        yield from (card_names.from_pci_ids(read(path), device) for path in _PCI_IDS)

    return [replace(gpu, name=next(filter(None, names_of(gpu)), gpu.name)) for gpu in cards]


def _revision(host: Host, gpu: Gpu) -> int | None:
    """The kernel keeps it from the boot, so reading it wakes no card."""
    folder = gpus.device_folder(host, gpu.pci)
    return integer((host.read(f"{folder}/revision") or "").strip("\0 \t\r\n")) if folder else None
