"""amdgpu's ppfeaturemask: its bits, and values as users type them."""

from __future__ import annotations

import re

from ..._formats.errors import Refused
from ..._formats.gfx import words

# In bit order, from the kernel's amd_shared.h.
BITS = (
    "sclk_dpm", "mclk_dpm", "pcie_dpm", "sclk_deep_sleep", "power_containment", "uvd_handshake",
    "smc_voltage_control", "vbi_time_support", "ulv", "enable_gfx_cg_thru_smu", "clock_stretch",
    "od_fuzzy_fan_control", "socclk_dpm", "dcefclk_dpm", "overdrive", "gfxoff", "acg", "stutter_mode", "avfs",
    "gfx_dcs",
)  # fmt: skip


def parse_value(typed: object) -> int:
    text = str(typed).strip().strip("'\"").lower().replace("_", "")
    if re.fullmatch("[0-9]{1,10}", text) and int(text) < 1 << 32:
        return int(text)
    if re.fullmatch("0x0*[0-9a-f]{1,8}|[0-9a-f]{8}", text):
        return int(text, 16)
    raise Refused(f"{typed!r} is not a ppfeaturemask: give a 32-bit number, such as 0xfff73fff.")


def parse_bits(typed: object) -> int:
    """`gfxoff` and `PP_GFXOFF_MASK` are one bit."""
    bits = 0
    for word in words(typed):
        name = re.sub("^pp_|_mask$", "", word.lower().replace("-", "_"))
        if name not in BITS:
            raise Refused(f"{word!r} is not a ppfeaturemask bit. Known: {', '.join(BITS)}.")
        bits |= 1 << BITS.index(name)
    return bits


def names(bits: int) -> list[str]:
    return [name for index, name in enumerate(BITS) if bits >> index & 1]


def parse_switches(enable: object, disable: object) -> tuple[int, int]:
    on, off = parse_bits(enable), parse_bits(disable)
    if on & off:
        raise Refused(f"{', '.join(names(on & off))} cannot be both enabled and disabled.")
    return on, off


def difference(value: int, base: int) -> str:
    changes = (("off", names(base & ~value)), ("on", names(value & ~base)))
    return "; ".join(f"{', '.join(bits)} {state}" for state, bits in changes if bits)
