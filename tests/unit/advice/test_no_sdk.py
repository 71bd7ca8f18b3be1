"""rocm_sdk_source: none."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice import smoke

from unit.holding import by_hand
from unit.machine import COVERED

pytestmark = pytest.mark.sweep

NONE = {"rocm_sdk_source": "none"}
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"
OLLAMA = "/usr/local/lib/ollama/rocm_v7_2"


def variables(machine, **more):
    return machine.plan("runtime", **NONE, **more)["arguments"]["variables"]


def test_a_host_that_only_runs_containers(machine):
    facts = machine.gpus("gfx90c").user("ada", True).facts(sdk_wanted=False)
    assert (facts.findings, facts.verdict, facts.gpus[0].route) == ([], "ready", None)
    assert not machine.plan("sdk", **NONE, rocm_sdk_version="7.2.4")["work"]
    assert machine.plan("driver", **NONE)["mask"]["disable"] == ["gfxoff"]
    assert machine.plan("runtime", **NONE)["arguments"]["groups"] == ["render"]
    assert [machine.plan(role, **NONE)["notes"] for role in ("tensile", "runtime")] == [[], []]


def test_a_named_override_is_set_and_settles(machine):
    machine.gpus("gfx1031").set_environment(**NONE, rocm_runtime_override="10.3.0")
    again = machine.plan("runtime", **NONE, rocm_runtime_override="10.3.0")
    assert (again["arguments"]["variables"], again["notes"], again["warnings"]) == ({OVERRIDE: "10.3.0"}, [], [])
    assert variables(machine, rocm_runtime_override="never") == {}


@pytest.mark.parametrize("prepare", [lambda m: m.blas(OLLAMA), lambda m: m.torch()], ids=["ollama", "torch"])
def test_a_programs_own_rocm_decides_the_override(machine, prepare):
    assert "tensile_missing" in prepare(machine.gpus("gfx1031")).ids(sdk_wanted=False)
    assert (variables(machine)[OVERRIDE], machine.plan("runtime", **NONE)["arguments"]["path"]) == ("10.3.0", [])
    machine.set_environment(**NONE)
    assert (machine.ids(sdk_wanted=False), machine.set_environment(**NONE)["changed"]) == ([], False)


def test_the_override_is_held_back_for_a_program_that_it_would_break(machine):
    machine.gpus("gfx1031").blas(OLLAMA).blas("/usr/lib/ollama/rocm", ["gfx1031"])
    made = machine.plan("runtime", **NONE)
    assert (OVERRIDE in made["arguments"]["variables"], "supports gfx1031 and not gfx1030" in made["warnings"][0]) == (
        False,
        True,
    )


def test_tensile_files_go_only_to_the_programs_that_are_named_for_them(machine):
    machine.gpus("gfx1031").torch(targets=COVERED)
    assert machine.plan("tensile", **NONE)["folders"] == []
    (folder,) = machine.plan("tensile", **NONE, rocm_tensile_workloads="/srv/venv")["folders"]
    assert (folder["path"].startswith("/srv/venv/"), folder["donor"]) == (True, "gfx1030")


@pytest.mark.parametrize(("holder", "named"), [(OLLAMA, "/usr/local/lib/ollama"), ("/srv/app/lib", "/srv/app/lib")])
def test_a_named_folder_may_hold_the_libraries_without_the_program(machine, holder, named):
    machine.gpus("gfx1031").blas(holder).ask(workloads=[named])
    made = machine.plan("tensile", **NONE, rocm_tensile_workloads=named)
    assert ([each["path"] for each in made["folders"]], made["warnings"]) == ([f"{holder}/rocblas/library"], [])


def test_an_sdk_that_is_there_is_left_as_it_is(machine):
    machine.gpus("gfx1030").rocm(packaged="versioned").record(holds={"rocblas6.4.0": "1"})
    by_hand(machine, "hold", "rocblas6.4.0")
    assert not machine.plan("sdk", **NONE, rocm_sdk_profile="ml")["work"]


@pytest.mark.parametrize("profile", ["blas", "runtime"])
def test_the_smoke_test_says_what_it_cannot_test(machine, profile):
    made = machine.gpus("gfx1031").plan(
        "smoke_test", **NONE, rocm_sdk_profile=profile, rocm_smoke_test_pytorch="/srv/venv"
    )
    assert (made["arguments"]["pytorch"], "SGEMM and saxpy are not tested" in made["notes"][0]) == (["/srv/venv"], True)
    for wanted, result in ((False, "skipped"), (True, "failed")):
        assert smoke.cannot_build(machine.facts(sdk_wanted=wanted), [], False, True).result == result
