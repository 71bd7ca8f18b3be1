"""A card has the name on its box where the host's lists tell it, and never one name out of several."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._watching import inspect_health

from lab.hardware import Card

LIBDRM, AMDS, PCI = "/usr/share/libdrm/amdgpu.ids", "/opt/amdgpu/share/libdrm/amdgpu.ids", "/usr/share/misc/pci.ids"
AMDGPU_IDS = """# A list
1.0.0
73DF,\tC0,\tAMD Radeon RX 6750 XT
73DF,\tC1,\tAMD Radeon RX 6700 XT
73DF,\t00,\tAMD Radeon First
73DF,\tC2,\tAMD Radeon RX 6800M
73DF,\tC2,\tAMD Radeon RX 6850M
73DF,\tC3,\tAMD Radeon Graphics
73DF,\tC4,\tAMD Radeon \x1b[2J
"""
SEVERAL = "Radeon RX 6700/6700 XT/6750 XT"
PCI_IDS = f"""1001  Another maker
\t73df  Its chip [Its card]
1002  Advanced Micro Devices, Inc. [AMD/ATI]
\t164e  Raphael
# A comment
\t73df  Navi 22 [{SEVERAL}]
\t\t1da2 e445  A maker's Radeon RX 6700
\t7360  Navi 12 [Radeon Pro V520]
1003  A third maker
\t73ff  Its chip [Its card]
"""


def name_on(machine, gfx="gfx1031", revision=None):
    return machine.gpus(Card(gfx, revision=revision)).facts().gpus[0].name


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(
    ("revision", "name"),
    [
        (0xC1, "Radeon RX 6700 XT"),
        (0xC0, "Radeon RX 6750 XT"),
        (0, "Radeon First"),
        (0xC2, "Radeon RX 6800M / Radeon RX 6850M"),
        (0xC3, "Navi 22"),
        (0xC4, "Navi 22"),
        (0x0C, "Navi 22"),
        (None, "Navi 22"),
    ],
)
def test_the_revision_chooses_among_the_cards_of_a_device_id(machine, revision, name, ending):
    assert name_on(machine.file(LIBDRM, AMDGPU_IDS.replace("\n", ending)), revision=revision) == name


@pytest.mark.parametrize(
    ("gfx", "name"), [("gfx1031", SEVERAL), ("gfx1011", "Radeon Pro V520"), ("gfx1036", None), ("gfx1032", None)]
)
def test_pci_ids_gives_all_the_cards_that_it_has_for_amds_device(machine, gfx, name):
    gpu = machine.file(PCI, PCI_IDS).gpus(gfx).facts().gpus[0]
    assert gpu.name == (name or gpu.chip)


def test_the_first_list_that_has_the_card_counts(machine):
    machine.file(PCI, PCI_IDS).file(LIBDRM, AMDGPU_IDS).file(AMDS, "73DF,\tC0,\tAMD Radeon Newer\n")
    names = [name_on(machine, revision=revision) for revision in (0xC0, 0xC1, 0xFF)]
    assert names == ["Radeon Newer", "Radeon RX 6700 XT", SEVERAL]


def test_status_has_the_name_and_the_chip_stays_known(machine):
    machine.file(LIBDRM, AMDGPU_IDS).gpus(Card("gfx1031", revision=0xC1))
    (gpu,) = inspect_health(Host(str(machine.root))).gpus
    assert (gpu.name, gpu.chip) == ("Radeon RX 6700 XT", "Navi 22")


def test_a_list_that_cannot_be_read_is_no_finding(machine):
    machine.file(f"{LIBDRM}/a file").link(PCI, PCI).gpus(Card("gfx1030", revision=0xC1)).rocm()
    assert machine.ids() == []
