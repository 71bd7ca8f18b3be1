"""The line with which a role ends in someone's own play."""

import pytest
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans.alone import remaining
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans.run import Use

TENSILE = "rocBLAS lacks Tensile files (role gpulab.rocm.rocm_tensile)"
OVERRIDE = "gfx1031 needs the override, to pass as gfx1030 (role gpulab.rocm.rocm_runtime)"
REBOOT = "a reboot is due (role gpulab.rocm.rocm_driver, with rocm_driver_reboot: true)"


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1031").rocm()


def after(host, role, *later, check_mode=False, **variables):
    return remaining.plan(host.run(variables, use=Use(role, later), check_mode=check_mode)).notes


def test_tensile_files_alone_leave_the_override(host):
    assert after(host.add_tensile(), "tensile") == [f"Left to do: {OVERRIDE}."]


def test_check_mode_does_not_list_the_roles_own_work(host):
    assert after(host, "tensile", check_mode=True) == [f"Left to do: {OVERRIDE}."]


def test_all_that_is_left_is_one_line(host):
    assert after(host, "driver") == [f"Left to do: {TENSILE}; {OVERRIDE}."]


def test_what_a_later_role_does_is_not_left(host):
    assert after(host, "driver", "tensile") == [f"Left to do: {OVERRIDE}."]
    assert after(host, "driver", "tensile", "runtime") == []


def test_a_host_that_works_has_nothing_left(host):
    assert after(host.add_tensile().serve(), "tensile") == []


def test_a_host_without_rocm_is_sent_to_the_sdk(machine):
    assert (
        "ROCm is not installed (role gpulab.rocm.rocm_sdk)"
        in after(machine.gpus("gfx1030").system("debian-13"), "tensile")[0]
    )


def test_an_error_that_no_role_fixes_is_named(machine):
    host = machine.gpus("gfx1030").rocm().env(HSA_OVERRIDE_GFX_VERSION="nonsense")
    assert after(host, "tensile") == ["Left to do: fix override_invalid (role gpulab.rocm.rocm_report says how)."]


def test_a_removal_leaves_only_a_reboot(host):
    run = host.run({"rocm_driver_state": "absent"}, use=Use("driver"))
    assert (remaining.notes(run, False), remaining.notes(run, True)) == ([], [f"Left to do: {REBOOT}."])


@pytest.mark.parametrize(("consent", "notes"), [(False, [f"Left to do: {REBOOT}."]), (True, [])])
def test_the_driver_tells_of_a_reboot_that_it_will_not_carry_out(machine, consent, notes):
    variables = {"rocm_driver_features_off": "ulv", "rocm_driver_reboot": consent}
    run = machine.gpus("gfx1030").rocm().run(variables, use=Use("driver"), check_mode=True, pending=("ppfeaturemask",))
    assert run.plan("reboot")["notes"] == notes


def test_our_own_playbooks_leave_it_to_the_report(host):
    assert remaining.plan(host.run({})).notes == []
