import errno
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.rules.health import sensors as rules
from ansible_collections.gpulab.rocm.plugins.module_utils._model.health.incidents import Incident, Moment
from ansible_collections.gpulab.rocm.plugins.module_utils._model.health.sensors import Health, Link, Temperature
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._watching import inspect_health

from lab.hardware import GIB, Card, Client, Sensors
from unit.hanging import before_each_read, refusing
from unit.machine import FIRST, SECOND
from unit.probe.test_gpus import CAPTURES, needs_captures

pytestmark = pytest.mark.sweep
CARD = f"/sys/bus/pci/devices/{FIRST}"
HWMON = f"{CARD}/hwmon/hwmon2"
# Those for which Linux 6.1 or 6.12 resumes the card, or a bridge above it.
WAKING = re.compile(r"hwmon/|/pp_|/power_dpm|_busy_percent|gpu_metrics|pcie_bw|_link_(width|speed)|/ras/|/config$")


def watched(machine):
    return inspect_health(Host(str(machine.root)))


def found(machine):
    return {each.id: each.severity for each in watched(machine).findings}


def one_card(machine, gfx="gfx1030", **sensors):
    return machine.gpus(Card(gfx, sensors=Sensors(**sensors), lanes=16, runtime_status="active"))


def behind(machine, *bridges):
    """Moves the card below bridges, the root port first. Each is (present lanes, present GT/s, most lanes, vendor)."""
    folder = "/sys/devices/pci0000:00"
    card = machine.path(f"{folder}/{FIRST}")
    for bus, (lanes, speed, most, vendor) in enumerate(bridges):
        folder += f"/0000:{bus:02x}:01.0"
        files = {"current_link_width": lanes, "current_link_speed": f"{speed} GT/s PCIe", "vendor": vendor}
        files.update(max_link_width=most, max_link_speed="16.0 GT/s PCIe")
        machine.files(folder, {name: f"{value}\n" for name, value in files.items()})
    card.rename(machine.path(f"{folder}/{FIRST}"))
    return machine.link(CARD, f"{folder}/{FIRST}")


def port(lanes, speed, most=16, vendor="0x1022"):
    return lanes, speed, most, vendor


def inner_bridges(lanes, speed, most=16):
    return port(lanes, speed, most, "0x1002"), port(16, 16.0, 16, "0x1002")


def test_a_healthy_card(machine):
    facts = one_card(machine).rocm().facts()
    temperatures = [Temperature("edge", 55, 100, 105), Temperature("junction", 65, 110, 115), ("mem", 60, 100, 105)]
    assert facts.gpus[0].health == Health("awake", temperatures, 1400, 120, 250, 40, "auto", Link(16, 16, 16))
    assert (facts.findings, facts.verdict) == ([], "ready")


def test_each_fault_of_a_sick_card_is_named(machine):
    sensors, job = Sensors(junction=110, fan_rpm=0, level="low"), Client(70, 8 * GIB, "ollama", uid=0)
    machine.gpus(Card("gfx1030", sensors=sensors, lanes=1, vram_used=8 * GIB, holders=(job,)), "gfx1030").rocm()
    facts = machine.file("/etc/passwd", "root:x:0:0::/root:/bin/sh\n").facts()
    assert [each.message for each in facts.findings] == [
        f"{FIRST} is too hot: junction 110 C (limit 110 C). It slows down at that heat.",
        f"The fan of {FIRST} reads 0 RPM, while the card is at 110 C.",
        f"The PCIe link of {FIRST} is x1 at best, and the card has x16. Copies to and from it are slow.",
        f"The performance level of {FIRST} is forced to low, so it runs slowly.",
        f"The memory of {FIRST} is full, with 8.0 GiB of 8.0 GiB in use: process 70 (ollama of root) holds 8.0 GiB.",
    ]
    assert [gpu.verdict for gpu in facts.gpus] == ["degraded", "ready"]


@pytest.mark.parametrize(
    ("sensors", "findings"),
    [
        ({"edge": 84, "junction": 109, "mem": 98, "busy_percent": 100}, {}),
        ({"fan_rpm": 0}, {}),
        ({"edge": 85, "junction": 100, "fan_rpm": 0}, {}),
        ({"edge": 95, "fan_rpm": None}, {}),
        ({"edge": 511, "junction": 511, "mem": 0, "fan_rpm": 0}, {}),
        ({"edge": -273.15}, {}),
        ({"level": "manual"}, {}),
        ({"level": "profile_min_sclk"}, {"gpu_clocks_held_low": "warning"}),
        ({"mem": 100}, {"gpu_too_hot": "warning"}),
        ({"junction": 115}, {"gpu_too_hot": "error"}),
        ({"edge": 90, "fan_rpm": 29}, {"gpu_fan_stopped": "warning"}),
    ],
    ids=str,
)
def test_sensors_against_the_cards_limits(machine, sensors, findings):
    assert found(one_card(machine, **sensors)) == findings


@pytest.mark.parametrize("limit", ["0", "-273150", "1000", "80000000", "", "N/A", "9" * 5000])
def test_a_limit_that_is_nonsense_is_not_known(machine, limit):
    facts = watched(one_card(machine).file(f"{HWMON}/temp1_crit", limit))
    assert (facts.gpus[0].health.temperatures[0], facts.findings) == (("edge", 55, None, None), [])


def test_a_shutdown_below_the_limit_is_not_believed(machine):
    assert found(one_card(machine, junction=110).file(f"{HWMON}/temp2_emergency", "99000")) == {
        "gpu_too_hot": "warning"
    }


def test_a_copy_of_sysfs_that_is_padded_with_zeros_reads_the_same(machine):
    before = watched(one_card(machine)).gpus
    for file in filter(Path.is_file, machine.path(CARD).resolve().rglob("*")):
        file.write_bytes(file.read_bytes().ljust(4096, b"\0"))
    assert watched(machine).gpus == before


def test_the_newer_file_of_power(machine):
    one_card(machine).remove(f"{HWMON}/power1_average").file(f"{HWMON}/power1_input", "3142000\n")
    assert watched(machine).gpus[0].health.power_watts == 3.1


@pytest.mark.parametrize("counts", ["ue: 0\nce: 900\nde: 0\n", "Query currently inaccessible\n"])
def test_only_uncorrectable_errors_count(machine, counts):
    assert found(one_card(machine).file(f"{CARD}/ras/umc_err_count", counts)) == {}


def test_full_memory_leaves_a_host_ready(machine):
    facts = watched(machine.gpus(Card("gfx1030", vram_used=8 * GIB)))
    assert "no process that you can see" in facts.findings[0].message
    assert facts.verdict == "ready"


def test_an_apu_has_no_link_and_is_never_full(machine):
    facts = watched(machine.gpus(Card("gfx1103", vram_used=8 * GIB, lanes=1)))
    assert (facts.gpus[0].health.link, facts.findings) == (None, [])


@pytest.mark.parametrize(
    ("card", "bridges", "lanes", "is_narrow"),
    [
        pytest.param({"lanes": 8}, [], 8, False, id="x8"),
        pytest.param({"lanes": 2}, [], 2, True, id="x2"),
        pytest.param({"lanes": 2, "card_lanes": 2}, [], 2, False, id="all that the card has"),
        pytest.param({"lanes": 4}, [port(4, 16.0), *inner_bridges(4, 16.0, 4)], 4, False, id="Navi 24"),
        pytest.param({"lanes": 16}, [port(1, 2.5), *inner_bridges(1, 2.5)], 16, False, id="idle"),
        pytest.param({"lanes": 16}, [port(1, 8.0), *inner_bridges(1, 8.0)], 1, True, id="a riser in a wide slot"),
        pytest.param({"lanes": 16}, [port(1, 2.5, 1), port(16, 8.0), port(16, 8.0)], 1, True, id="a switch on a riser"),
        pytest.param({"lanes": 16}, [port(0, 2.5, 0), port(63, 8.0, 255)], 16, False, id="widths that are nonsense"),
        pytest.param({"lanes": 1}, [port(1, 2.5, 1, "0x1b36")], None, False, id="QEMU's root port"),
    ],
)
def test_links(machine, card, bridges, lanes, is_narrow):
    facts = watched(behind(machine.gpus(Card("gfx1030", **card)), *bridges))
    link = facts.gpus[0].health.link
    assert (link and link.lanes, bool(facts.findings)) == (lanes, is_narrow)


@pytest.mark.parametrize(
    ("levels", "bridge", "is_narrow"),
    [
        pytest.param("0: 2.5GT/s, x8 *\n1: 8.0GT/s, x16", port(1, 2.5), True, id="narrower than any level"),
        pytest.param("0: 2.5GT/s, x1\n1: 5.0GT/s, x2 *\n2: 16.0GT/s, x16", port(2, 5.0), False, id="a middle level"),
        pytest.param("0: 2.5GT/s, x1 *\n1: 16.0GT/s,  619Mhz", port(1, 2.5), False, id="a top level without lanes"),
        pytest.param("", port(1, 2.5), False, id="no levels, and idle"),
        pytest.param("", port(1, 8.0), True, id="no levels, and at work"),
    ],
)
def test_a_bridge_against_the_cards_levels(machine, levels, bridge, is_narrow):
    behind(one_card(machine), bridge).file(f"{machine.path(CARD).readlink()}/pp_dpm_pcie", levels)
    assert bool(found(machine)) == is_narrow


def test_a_link_that_is_changing_its_level_is_not_narrow(machine):
    behind(one_card(machine), port(1, 16.0))

    def widen(path):
        if path.endswith("current_link_speed"):
            machine.file(path.replace("speed", "width"), "16\n")

    with before_each_read(widen):
        assert found(machine) == {}


def test_a_virtual_machines_narrow_link_is_not_known(machine):
    machine.gpus(Card("gfx1030", lanes=1)).file("/sys/class/dmi/id/sys_vendor", "QEMU\n")
    assert watched(machine).gpus[0].health.link is None


def test_the_bridges_of_a_usb4_tunnel_are_not_believed(machine):
    one_card(machine).file(f"{CARD}/removable", "removable\n")
    assert found(behind(machine, port(1, 2.5, 1))) == {}


@pytest.mark.parametrize(
    ("status", "state"),
    [("suspended", "asleep"), ("suspending", "asleep"), ("resuming", "asleep"), ("error", "wake_failed"), ("?", "unknown")],
)  # fmt: skip
def test_nothing_that_wakes_a_card_is_opened_unless_it_is_awake(machine, tmp_path, status, state):
    cards = [Card("gfx1030", sensors=Sensors(), lanes=16, runtime_status=each) for each in (status, "active")]
    behind(machine.gpus(*cards).rocm(), port(16, 16.0))

    def note(path):
        with open(tmp_path / "read", "a") as stream:
            print(path, file=stream)

    with before_each_read(note):
        facts = machine.facts()
    waking = list(filter(WAKING.search, (tmp_path / "read").read_text().splitlines()))
    assert [gpu.health.state for gpu in facts.gpus] == [state, "awake"]
    assert waking
    assert [path for path in waking if SECOND not in path or "pcie_bw" in path] == []


@pytest.mark.parametrize("number", [errno.EPERM, errno.EBUSY])
def test_a_card_in_a_reset_is_no_failed_probe(machine, number):
    with refusing("/hwmon2/", number):
        facts = watched(one_card(machine))
    assert (facts.gpus[0].health, facts.findings) == (Health("resetting"), [])


@pytest.mark.parametrize("number", [errno.EINVAL, errno.ENODEV, errno.EOPNOTSUPP, errno.EPERM])
def test_a_sensor_that_the_driver_refuses_costs_no_other(machine, number):
    with refusing("fan1_input", number):
        facts = watched(one_card(machine))
    assert (facts.gpus[0].health.fan_rpm, len(facts.gpus[0].health.temperatures), facts.findings) == (None, 3, [])


def test_a_card_that_falls_asleep_meanwhile_is_asleep(machine):
    def fall_asleep(path):
        if "/hwmon2/" in path:
            machine.file(f"{CARD}/power/runtime_status", "suspended\n")
            raise PermissionError(errno.EPERM, "as in Linux 7.2")

    with before_each_read(fall_asleep):
        assert watched(one_card(machine)).gpus[0].health == Health("asleep")


@pytest.mark.parametrize(
    ("traits", "is_raised"),
    [
        ({}, False),
        ({"kind": "smu_hang", "led_to": "wake_failed"}, False),
        ({"this_boot": False}, True),
        ({"outcome": "recovered"}, True),
        ({"pci": SECOND}, True),
    ],
    ids=str,
)
def test_a_failed_wake_up_gives_way_to_the_logs_finding(machine, traits, is_raised):
    facts = watched(machine.gpus(Card("gfx1030", runtime_status="error")))
    logged = Incident(FIRST, "wake_failed", "", Moment(), Moment(), True, "not_recovered")._replace(**traits)
    assert bool(list(rules.gpu_stuck_asleep.check(replace(facts, incidents=[logged])))) == is_raised


@needs_captures
@pytest.mark.parametrize(
    ("name", "edge", "lanes"),
    [
        ("rx580", 44, 16),
        ("vega56", 38, 16),
        ("rx5700xt", 58, 16),
        ("rx6600", 28, 8),
        ("rx7900xtx", 53, 16),
        ("phoenix", 25, None),
        ("r7-240", 52, None),
    ],
)
def test_real_cards_are_healthy(machine, name, edge, lanes):
    shutil.copytree(next((CAPTURES / "lact" / name).glob("card*")), machine.path("/sys/class/drm/card1"))
    facts = machine.facts()
    health = facts.gpus[0].health
    assert (health.state, health.temperatures[0].celsius, health.link and health.link.lanes) == ("awake", edge, lanes)
    assert {each.id for each in facts.findings}.isdisjoint([*vars(rules), "probe_failed"])
