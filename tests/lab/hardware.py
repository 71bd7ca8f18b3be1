"""Writes the sysfs tree that the kernel would show for a set of cards."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

GIB = 1 << 30
TOPOLOGY = "devices/virtual/kfd/kfd/topology"

# Kept apart from the collection's own table, so that a mistake there cannot hide here.
DEVICE_IDS = {
    "gfx803": 0x67DF, "gfx900": 0x687F, "gfx902": 0x15DD, "gfx906": 0x66AF, "gfx908": 0x738C,
    "gfx90a": 0x740F, "gfx90c": 0x1638, "gfx1010": 0x731F, "gfx1011": 0x7360, "gfx1012": 0x7340,
    "gfx1013": 0x13FE, "gfx1030": 0x73BF, "gfx1031": 0x73DF, "gfx1032": 0x73FF, "gfx1033": 0x163F,
    "gfx1034": 0x743F, "gfx1035": 0x1681, "gfx1036": 0x164E, "gfx1100": 0x744C, "gfx1101": 0x747E,
    "gfx1102": 0x7480, "gfx1103": 0x15BF, "gfx1150": 0x150E, "gfx1151": 0x1586, "gfx1200": 0x7590,
    "gfx1201": 0x7550,
}  # fmt: skip


@dataclass(frozen=True)
class Sensors:
    """A cool card at work. Its limits are 100, 110 and 100 degrees, and it shuts down 5 above. None leaves a file out."""

    edge: float | None = 55
    junction: float | None = 65
    mem: float | None = 60
    fan_rpm: int | None = 1400
    watts: int = 120
    busy_percent: int = 40
    level: str = "auto"


@dataclass(frozen=True)
class Client:
    """A process that computes on a card. One without a program is hidden from /proc."""

    pid: int
    vram: int = GIB
    program: str | None = "python3"
    uid: int = 54321


@dataclass(frozen=True)
class Card:
    gfx: str
    driver: str | None = "amdgpu"
    kfd: bool = True
    unique_id: int = 0
    vram: int = 8 * GIB
    vram_used: int = 0
    gtt: int = 8 * GIB
    noretry: int = -1
    """amdgpu's option, which the first card sets for all."""
    sensors: Sensors | None = None
    lanes: int | None = None
    """Of the link's top level. The link itself idles at one lane."""
    card_lanes: int = 16
    runtime_status: str | None = None
    holders: tuple[Client, ...] = ()
    revision: int | None = None
    """With the device id, it tells the name on the box."""


def put(path: Path, text: object = "", **properties: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [f"{key} {value}" for key, value in properties.items()] or [str(text)]
    path.write_text("\n".join(lines) + "\n")


def link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def pci_address(slot: int) -> str:
    return f"0000:{slot + 3:02x}:00.0"


def write_sysfs(sysfs: Path, cards: list[Card]) -> list[str]:
    """Write the tree, and return the device files that belong with it. The cards' holders go into `proc`, beside it."""
    for folder in ("fs/cgroup", "firmware", "devices/system/node/node0", "bus/pci/devices"):
        (sysfs / folder).mkdir(parents=True, exist_ok=True)
    for slot, card in enumerate(cards):
        _write_pci_device(sysfs, slot, card)
    if not any(card.driver == "amdgpu" for card in cards):
        return []
    put(sysfs / "module/amdgpu/initstate", "live")
    put(sysfs / "module/amdgpu/parameters/ppfeaturemask", "0xfff7bfff")
    put(sysfs / "module/amdgpu/parameters/noretry", cards[0].noretry)
    served = [(slot, card) for slot, card in enumerate(cards) if card.driver == "amdgpu" and card.kfd]
    _write_cpu_node(sysfs, len(served))
    for node, (slot, card) in enumerate(served, 1):
        _write_gpu_node(sysfs, node, slot, card)
        for client in card.holders:
            _write_client(sysfs, node, client)
    return ["/dev/kfd", *(f"/dev/dri/renderD{128 + slot}" for slot, _card in served)]


def _write_pci_device(sysfs: Path, slot: int, card: Card) -> None:
    address = pci_address(slot)
    device = sysfs / "devices/pci0000:00" / address
    put(device / "vendor", "0x1002")
    put(device / "device", f"{DEVICE_IDS[card.gfx]:#06x}")
    put(device / "class", "0x030000")
    if card.revision is not None:
        put(device / "revision", f"{card.revision:#04x}")
    link(sysfs / "bus/pci/devices" / address, f"../../../devices/pci0000:00/{address}")
    if card.driver:
        (sysfs / "bus/pci/drivers" / card.driver).mkdir(parents=True, exist_ok=True)
        link(device / "driver", f"../../../bus/pci/drivers/{card.driver}")
    if card.driver == "amdgpu":
        put(device / "mem_info_vram_total", card.vram)
        put(device / "mem_info_vram_used", card.vram_used)
        put(device / "mem_info_gtt_total", card.gtt)
        (device / f"drm/renderD{128 + slot}").mkdir(parents=True)
        (sysfs / f"dev/char/226:{128 + slot}/device/drm/card{slot}").mkdir(parents=True)
    if card.runtime_status:
        put(device / "power/runtime_status", card.runtime_status)
    if card.lanes:
        put(device / "pp_dpm_pcie", f"0: 2.5GT/s, x1 81Mhz *\n1: 16.0GT/s, x{card.lanes} 619Mhz ")
        put(device / "max_link_width", card.card_lanes)
    if card.sensors:
        _write_sensors(device, device / f"hwmon/hwmon{slot + 2}", card.sensors)


def _write_sensors(device: Path, hwmon: Path, sensors: Sensors) -> None:
    put(device / "gpu_busy_percent", sensors.busy_percent)
    put(device / "power_dpm_force_performance_level", sensors.level)
    put(hwmon / "name", "amdgpu")
    put(hwmon / "power1_average", sensors.watts * 1_000_000)
    put(hwmon / "power1_cap", 250_000_000)
    if sensors.fan_rpm is not None:
        put(hwmon / "fan1_input", sensors.fan_rpm)
    for number, (label, limit) in enumerate({"edge": 100, "junction": 110, "mem": 100}.items(), 1):
        celsius = getattr(sensors, label)
        if celsius is not None:
            put(hwmon / f"temp{number}_label", label)
            for name, degrees in {"input": celsius, "crit": limit, "emergency": limit + 5}.items():
                put(hwmon / f"temp{number}_{name}", round(degrees * 1000))


def _write_client(sysfs: Path, node: int, client: Client) -> None:
    put(sysfs / f"devices/virtual/kfd/kfd/proc/{client.pid}/vram_{1000 + node}", client.vram)
    if client.program:
        status = f"Name:\t{client.program}\nPPid:\t1\nUid:\t{client.uid}\nGid:\t{client.uid}"
        put(sysfs.parent / f"proc/{client.pid}/status", status)


def _write_cpu_node(sysfs: Path, gpus: int) -> None:
    link(sysfs / "class/kfd/kfd", "../../devices/virtual/kfd/kfd")
    put(sysfs / TOPOLOGY / "generation_id", 1)
    put(sysfs / TOPOLOGY / "system_properties", platform_oem=0, platform_id=0, platform_rev=2)
    node = sysfs / TOPOLOGY / "nodes/0"
    put(node / "gpu_id", 0)
    put(node / "name")
    put(
        node / "properties", cpu_cores_count=os.cpu_count() or 1, simd_count=0, mem_banks_count=1, caches_count=0,
        io_links_count=gpus, p2p_links_count=0, cpu_core_id_base=0, gfx_target_version=0,
        max_engine_clk_ccompute=3000,
    )  # fmt: skip
    put(node / "mem_banks/0/properties", heap_type=0, size_in_bytes=16 * GIB, flags=0, width=64, mem_clk_max=3200)


def _write_gpu_node(sysfs: Path, number: int, slot: int, card: Card) -> None:
    """The runtime wants as many entries as each `*_count` says, and at least one cache."""
    major, minor, stepping = int(card.gfx[3:-2]), int(card.gfx[-2], 16), int(card.gfx[-1], 16)
    nodes = sysfs / TOPOLOGY / "nodes"
    node = nodes / str(number)
    simds_per_unit = 2 if major > 9 else 4
    doorbell_type = 2 if major > 8 else 1
    put(node / "gpu_id", 1000 + number)
    put(node / "name", "ip discovery")
    put(
        node / "properties", cpu_cores_count=0, simd_count=32 * simds_per_unit, mem_banks_count=1, caches_count=1,
        io_links_count=1, p2p_links_count=0, simd_id_base=0x80001000, max_waves_per_simd=16, lds_size_in_kb=64,
        num_gws=64, wave_front_size=32 if major > 9 else 64, array_count=4, simd_arrays_per_engine=2,
        cu_per_simd_array=8, simd_per_cu=simds_per_unit, max_slots_scratch_cu=32,
        gfx_target_version=major * 10000 + minor * 100 + stepping, vendor_id=0x1002,
        device_id=DEVICE_IDS[card.gfx], location_id=(slot + 3) << 8, domain=0, drm_render_minor=128 + slot,
        num_sdma_engines=2, num_sdma_queues_per_engine=8, num_cp_queues=8, max_engine_clk_fcompute=2200,
        fw_version=730 if major == 8 else 116, capability=0x28038280 | doorbell_type << 12, sdma_fw_version=76,
        unique_id=card.unique_id, num_xcc=1,
    )  # fmt: skip
    put(node / "mem_banks/0/properties", heap_type=1, size_in_bytes=card.vram, flags=0, width=128, mem_clk_max=875)
    put(node / "caches/0/properties", processor_id_low=0x80001000, level=1, size=16, cache_line_size=128, type=9)
    for source, index, target in ((0, number - 1, number), (number, 0, 0)):
        put(
            nodes / f"{source}/io_links/{index}/properties", type=2, node_from=source, node_to=target, weight=20,
            max_bandwidth=16000, flags=1,
        )  # fmt: skip
