import re
import shutil
from pathlib import Path

import pytest

from lab.hardware import Card
from unit.machine import FIRST, SECOND

CAPTURES = Path(__file__).resolve().parents[4] / "shared" / "captures"
needs_captures = pytest.mark.skipif(not CAPTURES.is_dir(), reason="the sysfs captures are not beside the checkout")


@needs_captures
@pytest.mark.parametrize(
    ("nodes", "gfx", "units_and_nodes"),
    [
        ("topo-mi210-xgmi-pcie/nodes", "gfx90a", [(104, 1)] * 8),
        ("topo-mi300-cpx/topology/nodes", "gfx942", [(38 * 7, 7)] + [(38 * 8, 8)] * 7),
        ("topology-parsing/topology/nodes", "gfx900", [(64, 1)]),
    ],
)
def test_captured_topologies(machine, nodes, gfx, units_and_nodes):
    shutil.copytree(CAPTURES / "k8s-device-plugin" / nodes, machine.path("/sys/class/kfd/kfd/topology/nodes"))
    gpus = machine.facts().gpus
    assert {gpu.gfx for gpu in gpus} == {gfx}
    assert sorted((gpu.compute_units, len(gpu.kfd_nodes)) for gpu in gpus) == units_and_nodes


def captured_card(machine, name):
    device = next((CAPTURES / "lact" / name).glob("card*/device"))
    address = re.search("PCI_SLOT_NAME=(.*)", (device / "uevent").read_text())[1]
    shutil.copytree(device, machine.path(f"/sys/bus/pci/devices/{address}"))
    return machine


@needs_captures
@pytest.mark.parametrize(
    ("name", "gfx"),
    [
        ("rx580", "gfx803"),
        ("vega56", "gfx900"),
        ("rx5700xt", "gfx1010"),
        ("rx6600", "gfx1032"),
        ("rx7900xtx", "gfx1100"),
        ("phoenix", "gfx1103"),
    ],
)
def test_captured_cards(machine, name, gfx):
    assert [(gpu.gfx, gpu.driver) for gpu in captured_card(machine, name).facts().gpus] == [(gfx, "amdgpu")]


@needs_captures
def test_captured_apu(machine):
    shutil.copytree(CAPTURES / "lact/phoenix/kfd", machine.path("/sys/class/kfd/kfd"))
    (gpu,) = captured_card(machine, "phoenix").facts().gpus
    assert (gpu.gfx, gpu.compute_units, gpu.integrated, gpu.vram_bytes) == ("gfx1103", 12, True, 4 << 30)


@needs_captures
def test_captured_radeon_card(machine):
    facts = captured_card(machine, "hd7870").facts()
    assert [(gpu.gfx, gpu.driver, gpu.compute) for gpu in facts.gpus] == [(None, "radeon", False)]
    assert facts.verdict == "no_gpu"


def test_a_card_is_known_with_no_driver(machine):
    (gpu,) = machine.gpus(Card("gfx1031", driver=None)).facts().gpus
    assert (gpu.pci, gpu.device_id, gpu.name, gpu.gfx, gpu.kfd_nodes, gpu.compute) == (
        FIRST,
        "73df",
        "Navi 22",
        "gfx1031",
        [],
        True,
    )


@pytest.mark.parametrize(
    ("cards", "policy", "compute"),
    [
        (["gfx1036", "gfx1030"], {}, [False, True]),
        (["gfx1036", "gfx1030"], {"use_integrated": True}, [True, True]),
        (["gfx1036", Card("gfx1030", driver="vfio-pci")], {}, [True, False]),
        (["gfx1100", "gfx1030"], {"ignore_gpus": ["03:00.0"]}, [False, True]),
        (["gfx1100", "gfx1030"], {"ignore_gpus": ["GFX1030"]}, [True, False]),
    ],
)
def test_compute_gpus(machine, cards, policy, compute):
    assert [gpu.compute for gpu in machine.gpus(*cards).facts(**policy).gpus] == compute


@pytest.mark.parametrize(("vendor", "compute"), [("0x10de", False), ("0x1a03", True)])
def test_an_apu_yields_to_a_discrete_card_but_not_to_a_management_chip(machine, vendor, compute):
    machine.gpus("gfx90c").files(
        "/sys/bus/pci/devices/0000:01:00.0", {"vendor": vendor, "device": "0x1", "class": "0x030000"}
    )
    assert [gpu.compute for gpu in machine.facts().gpus] == [compute]


def test_a_container_renumbers_the_gpus_that_it_is_given(machine):
    machine.gpus("gfx1100", "gfx1032").rocm().user("ada", True)
    outside = machine.facts().gpus[1]
    assert outside.container.devices == ["/dev/kfd", "/dev/dri/renderD129"]
    assert outside.container.group_ids == [machine.path("/dev/kfd").stat().st_gid]
    assert outside.container.environment == {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}
    inside = machine.remove("/dev/dri/renderD128").file("/.dockerenv").facts()
    assert [(gpu.pci, gpu.runtime_nodes) for gpu in inside.compute_gpus] == [(SECOND, outside.container.runtime_nodes)]
    assert outside.container.runtime_nodes == [1]


def test_a_slot_is_read_from_the_same_topology_as_its_gpu(machine):
    machine.gpus("gfx1151").append("/sys/devices/virtual/kfd/kfd/topology/nodes/1/properties", "cwsr_size 19185664\n")
    (slot,) = machine.remove("/sys/class/kfd").facts().board.slots
    assert slot.states_save_area
