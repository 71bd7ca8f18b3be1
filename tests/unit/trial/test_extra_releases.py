"""The smoke test of the releases beside the main one."""

import os
from unittest import mock

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.smoke import Outcome
from ansible_collections.gpulab.rocm.plugins.module_utils._change import session
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.module_utils._model.policy import Policy
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import smoke_build, smoke_test
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _outcome

from unit.logs import booted
from unit.machine import COVERED

MAIN, EXTRA = "/opt/rocm-7.2.4", "/opt/rocm-7.1.1"
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
NATIVE = [*COVERED, "gfx1031"]
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")


def lab(machine, main=COVERED, extra=COVERED, path=EXTRA):
    machine.gpus("gfx1031").user("ada", in_device_group=True).append("/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
    machine.rocm("7.1.1", path, link=False, targets=extra).rocm("7.2.4", targets=main)
    return booted(machine.record(extra_versions=["7.1.1", "7.2.4"]))


def smoke(machine, login=None, user="ada", **outputs):
    """Returns the result, and the variables of each program that ran, by the install that built it."""
    ran = {}

    def run(command, environment, *_more):
        ran[command[0]] = environment
        return outputs.get("main" if command[0] == MAIN else "extra", Outcome(0, "verdict correct"))

    with (
        mock.patch.object(session.Session, "_login_environment", return_value={"PATH": "/usr/bin", **(login or {})}),
        mock.patch.object(session.os, "geteuid", return_value=0),
        mock.patch.object(session, "_run", run),
        mock.patch.object(smoke_build, "build", lambda _changes, _as, install, *_more: smoke_build.Build(install.path)),
    ):
        return plain(smoke_test.run(machine.changes(), smoke_test.WantedTest("", Policy(), user=user))), ran


def test_it_gets_its_own_library_and_the_override_that_the_main_one_does_without(machine):
    result, ran = smoke(lab(machine, main=NATIVE), {"LD_LIBRARY_PATH": "/opt/rocm/lib", "HIP_PATH": "/opt/rocm"})
    expected = {
        "HIP_PATH": EXTRA,
        OVERRIDE: "10.3.0",
        "ROCM_PATH": EXTRA,
        "PATH": f"{EXTRA}/bin:/usr/bin",
        "LD_LIBRARY_PATH": f"{EXTRA}/lib:/opt/rocm/lib",
    }
    assert expected.items() <= ran[EXTRA].items()
    assert OVERRIDE not in ran[MAIN]
    assert [(each["path"], each["result"], each["targets"]) for each in result["releases"]] == [
        (EXTRA, "correct", ["gfx1030"])
    ]


def test_it_loses_the_override_that_only_the_main_one_needs(machine):
    result, ran = smoke(lab(machine, extra=NATIVE), {OVERRIDE: "10.3.0"})
    assert (ran[MAIN][OVERRIDE], OVERRIDE in ran[EXTRA]) == ("10.3.0", False)
    assert f"env --unset={OVERRIDE} ROCM_PATH={EXTRA} HIP_PATH={EXTRA} " in result["releases"][0]["command"]


def test_it_gets_no_override_that_the_inventory_forbids(machine):
    lab(machine, main=NATIVE).record(extra_versions=["7.1.1"], choices={"override": "never"})
    result, ran = smoke(machine)
    assert (OVERRIDE in ran[EXTRA], result["releases"][0]["gpus"][0]["stages"]["saxpy"]["result"]) == (False, "skipped")


def test_its_failure_fails_the_test_and_is_not_the_cards(machine):
    result, _ran = smoke(lab(machine, main=NATIVE), extra=Outcome(0, "verdict wrong It is off."))
    assert (result["fell_short"], result["passed"], result["gpus"][0]["result"]) == (True, False, "correct")
    assert f"The extra release {EXTRA} is `failed`" in result["msg"]
    reported = _outcome.smoke_test({"rocm_smoke_test_result": result})
    assert [name for _kind, name, stage in reported.stages() if reported.fell_short_in(stage)] == [EXTRA]


def test_one_without_code_for_the_card_is_told_to_leave_the_list(machine):
    result, _ran = smoke(lab(machine, main=NATIVE, extra=["gfx1100"]))
    assert "Take it out of rocm_sdk_extra_versions" in result["msg"]


def test_it_is_not_run_on_a_card_that_has_hung(machine):
    result, ran = smoke(lab(machine, main=NATIVE), main=Outcome(None, ""))
    assert (result["releases"][0]["result"], list(ran)) == ("skipped", [MAIN])


def test_one_that_is_not_listed_is_not_tested(machine):
    assert list(smoke(lab(machine, main=NATIVE).record())[1]) == [MAIN]


@needs_root
@pytest.mark.parametrize("path", [EXTRA, "/srv/rocm"], ids=["in /opt", "linked from there"])
def test_root_runs_nothing_from_one_that_an_account_can_alter(machine, path):
    lab(machine, main=NATIVE, path=path)
    if path != EXTRA:
        machine.link(EXTRA, path)
    os.chown(machine.file(f"{path}/bin/tool").path(f"{path}/bin/tool"), 54321, -1)
    result, ran = smoke(machine, user="root")
    assert (result["releases"][0]["diagnosis"], list(ran)) == ("needs_user", [MAIN])
