"""What keeps a program from a GPU for which it has code."""

import pytest

from unit.machine import FIRST, SECOND

ALLOWED = ["DeviceAllow=char-kfd", "DeviceAllow=char-drm"]
BOUND = ["BindPaths=/dev/kfd /dev/dri"]


def outcomes(machine):
    return {answer.gpu: answer.cause or answer.runs for answer in machine.facts().programs[0].answers}


@pytest.mark.parametrize(
    ("lines", "outcome"),
    [
        (["PrivateDevices=no"], True),
        (["PrivateDevices=yes"], "access"),
        (["PrivateDevices=yes", *ALLOWED], "access"),
        (["PrivateDevices=yes", *BOUND], "access"),
        (["PrivateDevices=yes", *ALLOWED, *BOUND], True),
    ],
    ids=["off", "on", "allowed alone", "bound alone", "allowed and bound"],
)
def test_private_devices_withhold_the_gpu_unless_it_is_bound_and_allowed(machine, lines, outcome):
    machine.gpus("gfx1030").rocm(targets=["gfx1030"]).program("/srv/app", ["gfx1030"])
    machine.unit("app", "ExecStart=/srv/app", *lines).ask(workloads=[], services=["app"])
    assert outcomes(machine) == {FIRST: outcome}


@pytest.mark.parametrize(
    ("version", "cards", "expected"),
    [
        ("5.7.1", ["gfx1030", "gfx1100"], {FIRST: "neighbour", SECOND: "code"}),
        ("6.4.0", ["gfx1030", "gfx1100"], {FIRST: True, SECOND: "code"}),
        ("6.4.0", ["gfx1100", "gfx1030"], {FIRST: "code", SECOND: "neighbour"}),
    ],
    ids=["HIP 5, a later GPU", "HIP 6, a later GPU", "HIP 6, an earlier GPU"],
)
def test_a_visible_gpu_without_code_stops_its_neighbour(machine, version, cards, expected):
    machine.gpus(*cards).rocm(version, targets=cards).program("/srv/app", ["gfx1030"], [f"libamdhip64.so.{version[0]}"])
    assert outcomes(machine) == expected
