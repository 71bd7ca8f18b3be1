"""A role changes and removes only what it set itself."""

import json

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.boot import driver_options

from unit.machine import KERNEL, LIBRARY, STATE
from unit.stand_ins import calls, tool

pytestmark = pytest.mark.sweep

DEFAULT, OVERDRIVE, NO_GFXOFF, BOTH = None, "0xfff7ffff", "0xfff73fff", "0xfff77fff"


@pytest.fixture
def host(machine):
    image = f"/boot/initrd.img-{KERNEL}"
    return tool(
        machine.gpus("gfx1030").kernel().file(image, "x"), "update-initramfs", f"echo y > {machine.path(image)}"
    )


def task(machine, value=None, enable=None, disable=None, state="present", replace=False, **asker):
    driver_options.set_mask(machine.changes(), state == "present", value, enable, disable, replace, **asker)
    return machine.facts().driver.ppfeaturemask.configured


def role(machine, **variables):
    options = machine.plan("driver", **{f"rocm_driver_{name}": value for name, value in variables.items()})["mask"]
    return task(machine, **options) if options else machine.facts().driver.ppfeaturemask.configured


def as_an_earlier_release_recorded_it(machine):
    record = json.loads(machine.path(STATE).read_text())
    record["boot"]["ppfeaturemask"].pop("asked", None)
    machine.file(STATE, json.dumps(record))


def test_the_defaults_leave_a_tasks_mask_alone(host):
    task(host, enable=["overdrive"])
    assert role(host) == OVERDRIVE


def test_each_keeps_its_bits_and_reruns_rebuild_nothing(host):
    task(host.gpus("gfx90c"), enable=["overdrive"])
    assert role(host) == BOTH
    calls(host)
    assert (task(host, enable=["overdrive"]), role(host), calls(host)) == (BOTH, BOTH, [])
    assert role(host.gpus("gfx1030")) == OVERDRIVE


@pytest.mark.parametrize(
    ("asked", "mask"), [({"value": "0xffffffff"}, "0xffffffff"), ({"enable": ["gfxoff"]}, DEFAULT)]
)
def test_auto_gives_way_to_a_task_that_decides_gfxoff(host, asked, mask):
    assert role(host.gpus("gfx90c")) == NO_GFXOFF
    assert (task(host, **asked), role(host), role(host)) == (mask, mask, mask)


def test_a_named_mask_holds_while_it_is_named(host):
    task(host, enable=["overdrive"])
    assert (role(host, ppfeaturemask=NO_GFXOFF), role(host)) == (NO_GFXOFF, OVERDRIVE)


def test_absent_removes_all_of_it(host):
    task(host, enable=["overdrive"])
    assert (role(host, state="absent"), host.path(STATE).exists()) == (DEFAULT, False)


def test_an_early_record_is_kept_with_a_note(host):
    task(host, enable=["overdrive"])
    as_an_earlier_release_recorded_it(host)
    assert role(host) == OVERDRIVE
    assert f"amdgpu.ppfeaturemask={OVERDRIVE} stays" in host.plan("driver")["notes"][0]


def test_the_role_knows_its_own_in_an_early_record(host):
    role(host, features_off="gfxoff")
    as_an_earlier_release_recorded_it(host)
    assert (role(host, features_off="gfxoff"), role(host)) == (NO_GFXOFF, DEFAULT)


def test_a_tasks_memory_limit_stays_and_comes_back(host):
    pages = driver_options.set_ttm_limit(host.gpus("gfx90c").changes(), 8)["pages"]
    assert host.plan("driver")["ttm"] is None
    driver_options.set_ttm_limit(host.changes(), **host.plan("driver", rocm_driver_apu_memory=16)["ttm"])
    assert host.plan("driver")["ttm"] == {"state": "absent", "asker": "role"}
    assert driver_options.set_ttm_limit(host.changes(), None, asker="role")["pages"] == pages


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_tasks_generic_kernels_stay(machine, is_damaged):
    machine.gpus("gfx1031").rocm().add_tensile(generic=True, asker="task")
    if is_damaged:
        machine.remove(f"{LIBRARY}/gfx1031/Kernels.so-000-gfx1031.hsaco")
        (repair,) = machine.plan("tensile")["folders"]
        machine.add_tensile(generic=repair["generic"], asker=repair["asker"])
    assert machine.plan("tensile")["folders"] == []
    assert machine.facts().active.rocblas.tensile.targets["gfx1031"].source == "generic:gfx1030"


def test_the_roles_own_generic_kernels_go_when_it_no_longer_asks_for_them(machine):
    (folder,) = machine.gpus("gfx1031").rocm().add_tensile(generic=True).plan("tensile")["folders"]
    assert folder["generic"] is False
