"""AMD GPUs, from the display adapters that Windows lists."""

from __future__ import annotations

import re

from ...module_utils._formats import gfx
from ...module_utils._model.gpus import Gpu
from .remote import Adapter, System

_IDS = re.compile(r"pci\\ven_([0-9a-f]{4})&dev_([0-9a-f]{4})")
_NUMBER = r"([0-9]{1,3})"
_LOCATIONS = (rf"\({_NUMBER},{_NUMBER},{_NUMBER}\)$", rf"{_NUMBER}, \D+{_NUMBER}, \D+{_NUMBER}$")
_AMD, _NVIDIA, _INTEL = "1002", "10de", "8086"


def listed(system: System) -> tuple[list[Gpu], bool]:
    """The AMD GPUs in Windows' own order, and whether there is a discrete card of another make."""
    adapters = system.adapters
    if system.adapters_from == "registry":  # whose keys are in the order of their names
        adapters = sorted(adapters, key=lambda each: (not each.driver_key, each.driver_key.lower()))
    gpus: dict[str, Gpu] = {}
    has_other = False
    for adapter in adapters:
        ids, address = _IDS.match(adapter.instance.lower()), _address(adapter)
        if ids and ids[1] == _AMD:
            # A removed card keeps the address of its slot, which another may have now.
            name = address if address and address not in gpus else adapter.instance
            gpus[name] = _gpu(name, ids[2], adapter.memory)
        elif ids:
            has_other |= ids[1] == _NVIDIA or (ids[1] == _INTEL and ":00:" not in (address or ":00:"))
    return list(gpus.values()), has_other


def _address(adapter: Adapter) -> str | None:
    found = next(filter(None, (re.search(pattern, adapter.location) for pattern in _LOCATIONS)), None)
    return "0000:{:02x}:{:02x}.{}".format(*map(int, found.groups())) if found else None


def _gpu(address: str, device_id: str, memory: int | None) -> Gpu:
    target = gfx.from_device_id(device_id)
    row = gfx.TARGETS.get(target or "")
    return Gpu(
        pci=address,
        device_id=device_id,
        name=row.chip if row else f"AMD GPU {device_id}",
        chip=row.chip if row else None,
        gfx=target,
        integrated=bool(row and row.apu),
        vram_bytes=memory,
    )
