"""AMD GPUs, from PCI and from KFD's topology. Either may be missing."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..._formats import gfx
from ..._formats.text.kernel_options import integer
from ..._model.gpus import Gpu
from ..._model.health.sensors import NO_ANSWER
from ..fs.host import Host, Problem

_AMD = 0x1002
_GPU_CLASSES = (0x0300, 0x0302, 0x0380, 0x1200)
_NODE_FOLDERS = ("/sys/class/kfd/kfd/topology/nodes", "/sys/devices/virtual/kfd/kfd/topology/nodes")
_MI300A = "74a0"  # the one APU whose target also names discrete cards
_SRAM_ECC = 1 << 26
_NORETRY = "/sys/module/amdgpu/parameters/noretry"
_SECONDS_FOR_NODES = 2.0


class _Pci(NamedTuple):
    folder: str
    vendor: int
    device: int
    driver: str | None


class _Node(NamedTuple):
    number: int
    folder: str
    properties: dict[str, int]
    runtime_number: int | None

    @property
    def render_node(self) -> str:
        return f"/dev/dri/renderD{self.properties.get('drm_render_minor', 0)}"


def probe(host: Host, in_time: bool = False) -> tuple[list[Gpu], bool]:
    """The AMD GPUs, and whether there is a discrete card of another make. No file that is read here wakes a card.

    `in_time` gives up on the KFD node of a card that hangs, which is good for a report but not for a change.
    """
    devices = _display_devices(host)
    ours = {address: device for address, device in devices.items() if device.vendor == _AMD}
    # Only a card whose power the driver manages has sensors, and the lock that stays taken when it hangs.
    may_hang = in_time and any("hwmon" in host.names(pci.folder) for pci in ours.values())
    all_nodes, all_read, some_hang = _gpu_nodes(host, may_hang)
    nodes: dict[str, list[_Node]] = {}
    for node in all_nodes:
        nodes.setdefault(_address(node, ours), []).append(node)
    gpus = [
        _gpu(host, address, ours.get(address), nodes.get(address, []), all_read) for address in sorted({*ours, *nodes})
    ]
    if some_hang:  # a node tells its card only in the file that hangs
        gpus = [replace(gpu, health=NO_ANSWER) if gpu.driver == "amdgpu" and not gpu.kfd_nodes else gpu for gpu in gpus]
    # Intel's integrated GPUs sit on bus 0; server boards' display chips are of other makes again.
    others = any(
        device.vendor == 0x10DE or (device.vendor == 0x8086 and ":00:" not in address)
        for address, device in devices.items()
    )
    return gpus, others


def nodes_folder(host: Host) -> str:
    return host.first(*_NODE_FOLDERS) or _NODE_FOLDERS[0]


def device_folder(host: Host, address: str) -> str | None:
    folder = f"/sys/bus/pci/devices/{address}"
    if host.exists(folder):
        return folder
    pci = _display_devices(host).get(address)
    return pci.folder if pci else None


def _display_devices(host: Host) -> dict[str, _Pci]:
    devices = {}
    for folder in host.glob("/sys/bus/pci/devices/*") or host.glob("/sys/class/drm/card*/device"):
        kind = integer(_value(host, f"{folder}/class"))
        if kind is not None and kind >> 8 not in _GPU_CLASSES:
            continue
        event = dict(re.findall(r"^(\w+)=(.*)$", host.read(f"{folder}/uevent") or "", re.MULTILINE))
        if kind is None and (integer(f"0x{event.get('PCI_CLASS')}") or 0) >> 8 not in _GPU_CLASSES:
            continue
        vendor, _colon, device = event.get("PCI_ID", "").partition(":")
        driver = host.link_target(f"{folder}/driver") or event.get("DRIVER")
        devices[event.get("PCI_SLOT_NAME") or folder.rsplit("/", 1)[1]] = _Pci(
            folder,
            integer(_value(host, f"{folder}/vendor") or f"0x{vendor}") or 0,
            integer(_value(host, f"{folder}/device") or f"0x{device}") or 0,
            driver.rsplit("/", 1)[-1] if driver else None,
        )
    return devices


def _value(host: Host, path: str) -> str:
    """A copy that tar has made of a file in sysfs is filled up with zero bytes."""
    return (host.read(path) or "").strip("\0 \t\r\n")


def _gpu_nodes(host: Host, may_hang: bool) -> tuple[list[_Node], bool, bool]:
    """The GPU nodes, whether all could be read, and whether some hang. A device cgroup closes some even to root."""
    top = nodes_folder(host)
    has_devices = bool(host.glob("/dev/dri/renderD*"))
    nodes, seen, counted, all_read = [], set(), 0, True
    numbers = sorted(int(name) for name in host.names(top) if re.fullmatch("[0-9]{1,6}", name))
    paths = [f"{top}/{number}/properties" for number in numbers]
    texts = _read_in_time(host, paths) if may_hang else {path: host.read(path, private=True) for path in paths}
    for number, path in zip(numbers, paths):
        text = texts.get(path)
        all_read = all_read and text is not None
        node = _Node(number, f"{top}/{number}", _properties(text), counted)
        if node.properties.get("simd_count"):
            # Only partitions may share an address, and a kernel that has them also has num_xcc.
            partition = node.render_node if "num_xcc" in node.properties else None
            identity = (node.properties.get("domain"), node.properties.get("location_id"), partition)
            if identity in seen:
                continue
            seen.add(identity)
            # The runtime numbers only the nodes whose device it finds.
            if has_devices and not host.exists(node.render_node):
                node = node._replace(runtime_number=None)
            nodes.append(node)
        counted += path not in texts or (text is not None and node.runtime_number is not None)
    return nodes, all_read, len(texts) < len(paths)


def _read_in_time(host: Host, paths: list[str]) -> dict[str, str | None]:
    """A node's properties hold its top clock, for which the driver takes the card's lock. One that hangs is left out."""
    from ..fs import abreast

    def read(path: str) -> tuple[str | None, dict[str, Problem]]:
        return host.read(path, private=True), host.problems

    answers = abreast.answers_about(host, _SECONDS_FOR_NODES, {path: partial(read, path) for path in paths})
    for _text, problems in answers.values():
        host.problems.update(problems)
    return {path: text for path, (text, _problems) in answers.items()}


def _properties(text: str | None) -> dict[str, int]:
    return {key: int(value) for key, value in re.findall(r"^(\w+) ([0-9]{1,20})\s*$", text or "", re.MULTILINE)}


def _address(node: _Node, known: dict[str, _Pci]) -> str:
    """A partition's number takes the place of the PCI function."""
    location = node.properties.get("location_id", 0)
    slot = f"{node.properties.get('domain', 0):04x}:{location >> 8:02x}:{location >> 3 & 0x1F:02x}"
    return f"{slot}.{location & 7}" if f"{slot}.{location & 7}" in known else f"{slot}.0"


def _gpu(host: Host, address: str, pci: _Pci | None, nodes: list[_Node], all_read: bool) -> Gpu:
    def number(name: str) -> int | None:
        return integer(_value(host, f"{pci.folder}/{name}")) if pci else None

    first = nodes[0].properties if nodes else {}
    device_id = f"{pci.device if pci else first.get('device_id', 0):04x}"
    target = _from_kfd(first) or _from_ip_discovery(host, pci) or gfx.from_device_id(device_id)
    if target == "gfx902" and gfx.from_device_id(device_id) == "gfx90c":
        target = "gfx90c"  # early kernels give Renoir the number of Raven, and the runtime goes by the PCI id
    row = gfx.TARGETS.get(target or "")
    integrated = bool(row and row.apu) or device_id == _MI300A
    unique_id = first.get("unique_id")
    return Gpu(
        pci=address,
        device_id=device_id,
        name=row.chip if row else f"AMD GPU {device_id}",
        chip=row.chip if row else None,
        gfx=target,
        integrated=integrated,
        driver=pci.driver if pci else "amdgpu",
        kfd_nodes=[node.number for node in nodes] if nodes or all_read else None,
        compute_units=sum(node.properties["simd_count"] // (node.properties.get("simd_per_cu") or 4) for node in nodes)
        or None,
        # An APU's memory bank is its GTT, not its VRAM.
        vram_bytes=number("mem_info_vram_total") or (None if integrated else _bank_bytes(host, nodes)),
        vram_used_bytes=number("mem_info_vram_used"),
        gtt_bytes=number("mem_info_gtt_total"),
        render_nodes=[node.render_node for node in nodes],
        runtime_nodes=[node.runtime_number for node in nodes if node.runtime_number is not None],
        uuid=f"GPU-{unique_id:016x}" if unique_id else None,
        sramecc=bool(first["capability"] & _SRAM_ECC) if "capability" in first else None,
        mes_firmware=number("fw_version/mes_fw_version"),
        noretry={"0": False, "1": True}.get(host.line(_NORETRY) or ""),
    )


def _from_kfd(properties: dict[str, int]) -> str | None:
    version = properties.get("gfx_target_version", 0)
    name = gfx.from_numbers(version // 10000, version // 100 % 100, version % 100)
    return name if version and re.fullmatch(gfx.NAME, name) else None


def _from_ip_discovery(host: Host, pci: _Pci | None) -> str | None:
    # GC is a link to the graphics block's hardware id, 11.
    block = pci and host.first(*(f"{pci.folder}/ip_discovery/die/0/{name}/0" for name in ("GC", "11")))
    if not block:
        return None
    return gfx.from_ip_version(".".join(host.line(f"{block}/{part}") or "" for part in ("major", "minor", "revision")))


def _bank_bytes(host: Host, nodes: list[_Node]) -> int | None:
    banks = [
        _properties(host.read(path)) for node in nodes for path in host.glob(f"{node.folder}/mem_banks/*/properties")
    ]
    return sum(bank.get("size_in_bytes", 0) for bank in banks if bank.get("heap_type") in (1, 2)) or None
