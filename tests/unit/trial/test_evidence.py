"""A trial overrules a prediction, both ways, for as long as what it rested on is the same."""

import json
import os
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._command import doctor
from ansible_collections.gpulab.rocm.plugins.module_utils._model.managed import TRIALS_FILE
from ansible_collections.gpulab.rocm.plugins.module_utils._probe import trials
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import smoke_build, smoke_record

from unit import binaries
from unit.machine import FIRST, LIBRARY, SECOND
from unit.recorded import gpu_tried, login, program_tried

V, APP = "HSA_OVERRIDE_GFX_VERSION", "/srv/app"
pytestmark = pytest.mark.sweep


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1030").rocm().user("ada", in_device_group=True)


def with_bo(machine):
    machine.append("/etc/passwd", "bo:x:54322:54322::/home/bo:/bin/bash\n")
    group = machine.path("/etc/group").read_text().strip()
    return machine.file("/etc/group", f"{group},bo\n").ask(users=["ada", "bo"])


def answers(facts):
    return [(each.runs, each.basis) for program in facts.programs for each in program.answers]


def standing(facts):
    return facts.verdict, facts.basis, [each.id for each in facts.findings]


def test_ready_is_predicted_until_each_gpu_has_passed(host):
    assert standing(host.gpus("gfx1030", "gfx1030").user("ada", True).facts()) == ("ready", "predicted", [])
    facts = gpu_tried(host).facts()
    assert (facts.basis, [gpu.basis for gpu in facts.gpus]) == ("predicted", ["tried", "predicted"])
    assert standing(gpu_tried(host, pci=SECOND).facts()) == ("ready", "tried", [])


@pytest.mark.parametrize(
    ("build", "finding"),
    [
        ({"targets": ["gfx900"]}, "workload_no_code"),
        ({"needed": ["libcudart.so.12"]}, "workload_cuda_build"),
        ({"targets": ["gfx1030"], "needed": ["libamdhip64.so.6", "libgone.so.1"]}, "workload_not_linked"),
    ],
)
def test_a_pass_overrules_will_not_use(host, build, finding):
    assert standing(host.program(APP, **build).facts()) == ("blocked", "predicted", [finding])
    facts = program_tried(host, APP).facts()
    assert standing(facts) == ("ready", "tried", [])
    assert (answers(facts), facts.workloads[0].runs_on, facts.workloads[0].basis) == (
        [(True, "tried")],
        {FIRST: True},
        "tried",
    )


@pytest.mark.parametrize("result", ["no_gpu_work", "failed"])
def test_a_failure_overrules_will_use(host, result):
    facts = program_tried(gpu_tried(host.program(APP, ["gfx1030"])), APP, result).facts()
    assert (standing(facts), answers(facts)) == (("blocked", "tried", ["trial_failed"]), [(False, "tried")])


def test_a_failure_stands_for_a_program_that_is_not_listed_until_it_passes(host):
    program_tried(host.program(APP, ["gfx1030"]).ask(workloads=[]), APP, "failed")
    assert host.ids() == ["trial_failed"]
    assert host.file(APP, binaries.elf(["gfx1030", "gfx900"])).ids() == ["trial_failed"]
    assert program_tried(host, APP).ids() == []


def test_a_pass_answers_for_software_that_is_not_known(host):
    assert host.program(APP, needed=[]).ids() == ["workload_not_known"]
    facts = program_tried(host, APP).facts()
    assert (standing(facts), answers(facts)) == (("ready", "tried", []), [(True, "tried")])


def test_unknown_is_neither(host):
    facts = program_tried(host.program(APP, ["gfx1030"]), APP, "unknown").facts()
    assert (standing(facts), answers(facts)) == (("ready", "predicted", []), [(True, "predicted")])


def test_a_command_that_sets_variables_does_not_speak_for_its_program(host):
    facts = program_tried(host.program(APP, ["gfx900"]), APP, is_bare=False).facts()
    assert (facts.verdict, answers(facts)) == ("blocked", [(False, "predicted")])


def test_a_pass_is_that_accounts_alone(host):
    facts = program_tried(with_bo(host.program(APP, needed=["libcudart.so.12"])), APP).facts()
    assert (facts.verdict, answers(facts)) == ("blocked", [(True, "tried"), (False, "predicted")])
    assert program_tried(host, APP, account="bo").facts().verdict == "ready"


def test_a_pass_is_that_programs_alone(host):
    host.program("/srv/other", ["gfx900"]).program(APP, ["gfx900"]).ask(workloads=[APP, "/srv/other"])
    assert [each.subject for each in program_tried(host, APP).facts().findings] == ["/srv/other"]


def test_a_wrappers_pass_is_not_its_programs(host):
    host.program(APP, ["gfx900"]).file("/srv/start", f"#!/bin/sh\nexec {APP}\n").ask(workloads=[APP, "/srv/start"])
    assert [each.subject for each in program_tried(host, "/srv/start").facts().findings] == [APP]


def test_a_pass_on_one_gpu_leaves_the_other_not_known(host):
    host.gpus("gfx1030", "gfx1030").user("ada", True).program(APP, needed=["libcudart.so.12"])
    assert answers(program_tried(host, APP).facts()) == [(True, "tried"), (None, "predicted")]


def test_a_pass_does_not_silence_an_unsafe_override(host):
    host.env(**{V: "11.0.0"}).program(APP, ["gfx1100"])
    facts = gpu_tried(program_tried(host, APP, **{V: "11.0.0"}), **{V: "11.0.0"}).facts()
    assert answers(facts) == [(True, "tried")]
    assert standing(facts) == ("blocked", "predicted", ["override_unsafe"])


def test_only_a_correct_stage_in_each_place_overrules_a_finding_about_the_gpu(host):
    predicted = host.gpus("gfx906").user("ada", True).ids()
    assert predicted == ["tensile_missing", "kernels_missing"]
    assert gpu_tried(host, "launched", require="launched").ids() == predicted
    assert gpu_tried(host).ids() == []
    assert with_bo(host).ids() == predicted


def test_a_frameworks_pass_is_not_that_of_a_script_that_imports_it(host):
    host.venv().torch(targets=["gfx900"]).file("/srv/train.py", "import torch\n")
    program_tried(host, "/srv/venv", "correct", framework="torch")
    facts = doctor.examine(*login(host, PATH="/srv/venv/bin"), ["/srv/venv", "/srv/train.py"], with_trials=True)
    assert answers(facts) == [(True, "tried")] * 2
    assert [each.basis for each in facts.workloads] == ["tried", "predicted"]


def test_a_frameworks_trial_lapses_with_its_packages(host):
    program_tried(host.venv().torch(), "/srv/venv", "failed", framework="torch")
    assert [each.counts for each in host.facts().trials] == [True]
    facts = host.wheel("numpy", "2.1.0").facts()
    assert [each.counts for each in facts.trials] == [False]
    assert [each.message.endswith("but no test has passed.") for each in facts.findings] == [True]


CHANGES = {
    "card": lambda m: m.gpus("gfx1100").user("ada", True),
    "kernel": lambda m: m.file("/proc/sys/kernel/osrelease", "6.14.0-1"),
    "ROCm's package": lambda m: m.package("rocblas", "4.4.1.60401-47~24.04"),
    "HIP's file": lambda m: os.utime(m.path("/opt/rocm-6.4.0/lib/libamdhip64.so.6"), (1, 1)),
    "Tensile files": lambda m: m.remove(f"{LIBRARY}/TensileLibrary_lazy_gfx1030.dat"),
    "the host's variable": lambda m: m.env(HSA_ENABLE_SDMA=0),
    "the account's variable": lambda m: m.file("/home/ada/.bashrc", "export LD_LIBRARY_PATH=/home/ada/lib\n"),
    "the inventory's variable": lambda m: m.record(choices={"extra_variables": {"MIOPEN_FIND_MODE": "2"}}),
    "access": lambda m: m.user("ada", in_device_group=False),
}
OF_A_PROGRAM = {
    "its file": lambda m: os.utime(m.path(APP), (1, 1)),
    "a library of its own": lambda m: m.remove("/usr/lib/libown.so.1"),
}


@pytest.mark.parametrize("result", ["used_gpu", "failed"])
@pytest.mark.parametrize("change", [*CHANGES, *OF_A_PROGRAM])
def test_after_a_change_the_files_alone_decide_again_but_a_failure_stands(host, change, result):
    host.file("/usr/lib/libown.so.1", binaries.elf()).program(APP, ["gfx1030"], ["libamdhip64.so.6", "libown.so.1"])
    gpu_tried(program_tried(host, APP, result), "correct" if result == "used_gpu" else "failed")
    assert [each.counts for each in host.facts().trials] == [True, True]
    (CHANGES | OF_A_PROGRAM)[change](host)
    facts = host.facts()
    assert [each.counts for each in facts.trials] == [False, change in OF_A_PROGRAM]
    predicted = host.remove(TRIALS_FILE).facts()
    assert facts.workloads == predicted.workloads
    if result == "failed":
        assert (facts.verdict, facts.findings[-1].id) == ("blocked", "trial_failed")
    else:
        assert change in OF_A_PROGRAM or standing(facts) == standing(predicted)


def test_a_pass_with_the_inventorys_variable_is_not_that_of_a_login_without_it(host):
    gpu_tried(host.record(choices={"extra_variables": {"MIOPEN_FIND_MODE": "2"}}), MIOPEN_FIND_MODE="2")
    assert (host.facts().basis, doctor.examine(*login(host), [], with_trials=True).basis) == ("tried", "predicted")


def test_a_stale_pass_hides_no_fresh_fault(host):
    program_tried(host.program(APP, ["gfx1030"]), APP)
    assert host.program(APP, ["gfx900", "gfx906"]).ids() == ["workload_no_code"]


def test_doctor_goes_by_the_callers_account_variables_and_programs(host):
    program_tried(gpu_tried(with_bo(host.program("/srv/other", ["gfx1030"]).program(APP, ["gfx1030"]))), APP, "failed")

    def verdict(*paths, **caller):
        facts = doctor.examine(*login(host, **caller), paths, with_trials=True)
        return facts.verdict, facts.basis

    assert (verdict(), verdict(APP), verdict("/srv/other")) == (("blocked", "tried"),) * 2 + (("ready", "tried"),)
    assert verdict(APP, account="bo") == verdict("/srv/other", HSA_ENABLE_SDMA="0") == ("ready", "predicted")
    assert doctor.examine(*login(host), [APP]).trials == []


@pytest.mark.parametrize(
    "text", ["", "[" * 100_000, '{"schema": 2, "trials": []}', '{"schema": 1, "trials": [{"kind": 3}]}', '{"schema": 1}'],
    ids=["empty", "deep", "newer", "another shape", "cut"],
)  # fmt: skip
def test_a_record_that_cannot_be_used_costs_only_the_evidence(host, text):
    assert standing(host.file(TRIALS_FILE, text).facts()) == ("ready", "predicted", [])
    assert gpu_tried(host).facts().basis == "tried"


def test_the_record_shows_no_variable_and_no_path_in_a_home_or_a_closed_folder(host):
    paths = ["/home/ada/thesis/train", "/srv/closed/thesis", APP]
    for path in paths:
        host.program(path, ["gfx900"])
    host.path("/srv/closed").chmod(0o700)
    for path in paths:
        program_tried(host, path, LD_LIBRARY_PATH="/home/ada/thesis")
    text = host.path(TRIALS_FILE).read_text()
    assert ("thesis" in text, APP in text, host.path(TRIALS_FILE).stat().st_mode & 0o777) == (False, True, 0o644)
    facts = doctor.examine(*login(host, LD_LIBRARY_PATH="/home/ada/thesis"), paths[:1], with_trials=True)
    assert answers(facts) == [(True, "tried")]


def test_the_same_outcome_is_no_news_and_never_a_change(host):
    (trial,) = trials.read(gpu_tried(host).changes().host)
    changes = host.changes()
    assert not smoke_record.keep(changes, [trial._replace(time="2030-01-01T00:00:00Z")], keeps_others=False)
    assert [each.time for each in host.facts().trials] == ["2030-01-01T00:00:00Z"]
    assert smoke_record.keep(changes, [trial._replace(passed=False)], keeps_others=False)
    assert not changes.changed


def test_removal_takes_the_record_and_its_folder_but_not_in_check_mode(host):
    before = host.snapshot()
    assert gpu_tried(host).plan("smoke_test", rocm_smoke_test_state="absent")["arguments"] == {"state": "absent"}
    for check_mode in (True, False):
        assert host.path(TRIALS_FILE).exists()
        changes = host.changes(check_mode)
        smoke_build.remove(changes)
        assert changes.changed
    assert host.snapshot() == before


@pytest.mark.parametrize("sample", sorted(Path(__file__).parents[1].glob("stored/**/trials.json")), ids=str)
def test_what_a_release_stored_stays_readable(host, sample):
    found = trials.read(Host(str(host.file(TRIALS_FILE, sample.read_text()).root)))
    stored = json.loads(sample.read_text())["trials"]
    assert [(each.kind, each.time, each.result) for each in found] == [
        (e["kind"], e["time"], e["result"]) for e in stored
    ]
    assert not any(each.counts for each in host.facts().trials)
