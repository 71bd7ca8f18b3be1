import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice import smoke
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.gpus import runtime
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.smoke import Outcome, Stage
from ansible_collections.gpulab.rocm.plugins.module_utils._model.scope import SYSTEM

from lab.hardware import GIB, Card
from unit.machine import FIRST


@pytest.mark.parametrize(
    ("outcome", "result", "diagnosis", "gflops"),
    [
        (Outcome(0, "noise\ngflops 12.5\nverdict correct All equal.\n"), "correct", None, 12.5),
        (Outcome(0, "gflops 12.5\nverdict wrong Value 0\n"), "failed", "wrong_result", None),
        (Outcome(0, "verdict untouched x\n"), "launched", "untouched", None),
        (Outcome(0, "verdict busy x\n"), "skipped", "busy", None),
        (Outcome(0, ""), "failed", "crash", None),
        (Outcome(1, "verdict correct x\n"), "failed", "crash", None),
        (Outcome(0, "verdict wrong x\nverdict correct x\n"), "failed", "crash", None),
        (Outcome(-6, "rocBLAS error: Cannot read\n"), "failed", "abort", None),
        (Outcome(-11, "verdict correct x\n"), "failed", "segfault", None),
        (Outcome(-9, "", True), "failed", "hang", None),
        (Outcome(None, "", True), "failed", "unkillable", None),
    ],
)
def test_outcomes(outcome, result, diagnosis, gflops):
    found = smoke.judge(outcome, 5)
    assert (found.result, found.diagnosis, found.gflops) == (result, diagnosis, gflops)


@pytest.mark.parametrize(("kernel", "result"), [("correct", "failed"), ("launched", "launched")])
def test_an_untouched_output_is_a_failure_on_a_gpu_that_computes(machine, kernel, result):
    facts = machine.gpus("gfx1030").rocm().facts()
    assert (
        smoke.unmask(Stage("launched", ""), facts, "sgemm", "gfx1030", {"kernel": Stage(kernel, "")}).result == result
    )


@pytest.mark.parametrize(("used", "skipped"), [(8 * GIB - 1, True), (4 * GIB, False)])
def test_a_gpu_whose_memory_is_taken_is_skipped(machine, used, skipped):
    facts = machine.gpus(Card("gfx1030", vram_used=used)).rocm().facts()
    assert bool(smoke.reason_not_to_run(facts, facts.gpus[0], "kernel", runtime.view_in(facts, SYSTEM), {})) == skipped


@pytest.mark.parametrize(
    ("prepare", "stops"),
    [
        (lambda m: m, False),
        (lambda m: m.file("/.dockerenv"), True),
        (lambda m: m.dkms(False), True),
        (lambda m: m.dkms(False).secure_boot(False), False),
    ],
)
def test_it_stops_at_built_only_where_no_device_can_exist_yet(machine, prepare, stops):
    facts = prepare(machine.gpus(Card("gfx1030", driver=None)).rocm()).facts()
    assert bool(smoke.cannot_run(facts, facts.gpus, False)) == stops


@pytest.mark.parametrize(
    ("cards", "variables", "result"),
    [
        (["gfx1103"], {}, "failed"),
        ([Card("gfx906", vram_used=8 * GIB - 1)], {}, "failed"),
        (["gfx1103"], {"HSA_OVERRIDE_GFX_VERSION": "11.0.0"}, None),
        (["gfx1201", "gfx1030"], {"ROCR_VISIBLE_DEVICES": "1"}, "skipped"),
        (["gfx1201", "gfx1030"], {}, "failed"),
        (["gfx1201", "gfx1200"], {"ROCR_VISIBLE_DEVICES": "1"}, "failed"),
    ],
)
def test_a_gpu_with_no_route_fails_unless_it_is_hidden_beside_one_that_works(machine, cards, variables, result):
    facts = machine.gpus(*cards).rocm(targets=["gfx1030", "gfx1100"]).env(**variables).facts()
    found = smoke.reason_not_to_run(facts, facts.gpus[0], "sgemm", runtime.view_in(facts, SYSTEM), {})
    assert (facts.gpus[0].route, found and found.result) == ("none", result)


@pytest.mark.parametrize(("as_root", "diagnosis"), [(True, "needs_user"), (False, None)])
def test_root_runs_no_compiler_that_others_can_alter(machine, as_root, diagnosis):
    facts = machine.gpus("gfx1030").rocm().file("/opt/rocm-6.4.0/bin/hipcc", mode=0o777).facts()
    found = smoke.cannot_build(facts, ["gfx1030"], False, as_root)
    assert (found and found.diagnosis) == diagnosis


def shortfalls(stage, require):
    return smoke.shortfalls({FIRST: stage}, require)


@pytest.mark.parametrize(
    ("stage", "require", "falls_short"),
    [
        (Stage("correct", ""), "correct", False),
        (Stage("launched", ""), "correct", True),
        (Stage("launched", ""), "launched", False),
        (Stage("built", ""), "launched", True),
        (Stage("built", "", "no_device_yet"), "correct", False),
        (Stage("failed", ""), "built", True),
        (Stage("skipped", ""), "correct", False),
    ],
)
def test_what_is_below_the_required_result(stage, require, falls_short):
    assert bool(shortfalls(stage, require)) == falls_short


def test_a_shortfall_names_its_cause_and_how_to_repeat_it(machine):
    facts = machine.gpus("gfx1031").rocm().facts()
    stage = smoke.explain(Stage("failed", "It aborted.", "abort", command="smoke sgemm"), facts, facts.gpus[0], "sgemm")
    (sentence,) = shortfalls(stage, "correct")
    assert sentence.startswith(f"{FIRST} is `failed`, not `correct`. It aborted. Cause: tensile_missing: rocBLAS in")
    assert sentence.endswith("(rocm_runtime_override: auto). To repeat it: smoke sgemm")


@pytest.mark.parametrize(
    ("target", "tuned", "stage", "diagnosis", "named"),
    [
        ("gfx803", True, "sgemm", "wrong_result", True),
        ("gfx803", True, "sgemm", "hang", True),
        ("gfx803", True, "sgemm", "unkillable", True),
        ("gfx803", True, "kernel", "hang", False),
        ("gfx803", False, "sgemm", "wrong_result", False),
        ("gfx1030", True, "sgemm", "wrong_result", False),
    ],
)
def test_the_fix_for_gfx803s_tuned_sgemm(machine, target, tuned, stage, diagnosis, named):
    facts = machine.gpus(target).rocm(targets=[target], tuned=tuned).facts()
    explained = smoke.explain(Stage("failed", "", diagnosis), facts, facts.gpus[0], stage)
    assert ("puts in the generic kernels" in smoke.shortfalls({FIRST: explained}, "correct")[0]) == named
