"""The names under which AMD's cards are sold, from libdrm's amdgpu.ids and from pci.ids."""

from __future__ import annotations

import re

_SEPARATOR = " / "
_NAME = rb"([ -~]{1,200}?)[ \t\r]*$"
# Such a name tells less than the chip's does.
_GENERIC = re.compile(r"Radeon(\(TM\))?( RX)?( Graphics| Series)?")


def from_amdgpu_ids(data: bytes, device: int, revision: int) -> str | None:
    """Cards share a device id, and the revision tells them apart. Where it does not, all their names are given."""
    row = re.compile(rb"^%04X,[ \t]*0*%X,[ \t]*(?![ \t])" % (device, revision) + _NAME, re.MULTILINE | re.IGNORECASE)
    names = dict.fromkeys(_without_the_maker(name) for name in row.findall(data))
    return None if all(map(_GENERIC.fullmatch, names)) else _SEPARATOR.join(names)


def from_pci_ids(data: bytes, device: int) -> str | None:
    """All that stands in the brackets after the chip, which is often several cards.

    The lines for subsystems are passed over: a board's maker gives one id to several cards too.
    """
    start = (b"\n" + data).find(b"\n1002 ")
    if start < 0:
        return None
    next_vendor = re.compile(rb"\n[0-9a-fC]").search(data, start)
    devices = data[start : next_vendor.start() if next_vendor else None]
    row = re.search(rb"\n\t%04x  " % device + _NAME, devices, re.MULTILINE)
    brackets = re.search(rb"\[([^][]+)\]", row[1]) if row else None
    name = _without_the_maker(brackets[1]) if brackets else ""
    return name if name and not _GENERIC.fullmatch(name) else None


def _without_the_maker(name: bytes) -> str:
    return re.sub("^AMD ", "", name.decode().strip())
