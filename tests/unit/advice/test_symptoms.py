"""One cause is shown once, with one command that works as printed. What its fix would not clear stays in sight."""

import re
from dataclasses import replace

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice import symptoms
from ansible_collections.gpulab.rocm.plugins.module_utils._command import doctor, findings
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host

from unit import binaries
from unit.machine import COVERED

BLAS = ["libamdhip64.so.6", "librocblas.so.4"]
APPS = ["/srv/a", "/srv/b"]
LOCAL = "ansible-playbook -i localhost, -c local gpulab.rocm.site"


def with_programs(machine, *cards):
    machine.gpus(*(cards or ["gfx1031"])).rocm()
    return machine.program(APPS[0], COVERED, BLAS).program(APPS[1], COVERED, BLAS).ask(workloads=APPS)


def shown(machine):
    return [(each.id, each.subject) for each in symptoms.for_reading(machine.facts().findings)]


@pytest.mark.parametrize("cards", [["gfx1031"], ["gfx1012"], ["gfx1031", "gfx1031"]], ids="+".join)
def test_a_missing_override_is_one_cause(machine, cards):
    (cause,) = symptoms.for_reading(with_programs(machine, *cards).facts().findings)
    assert cause.id == "tensile_missing"
    assert "This also stops /srv/a, /srv/b. The fix clears kernels_missing, workload_no_code" in cause.message


def test_what_is_said_to_follow_goes_with_the_causes_fix(machine):
    before = with_programs(machine).facts().findings
    assert [each.follows_from for each in before] == [None, *["tensile_missing"] * 5]
    machine.add_tensile().set_environment()
    assert machine.ids() == []


def test_a_program_that_the_override_does_not_help_keeps_its_finding(machine):
    with_programs(machine).program(APPS[1], ["gfx900"], BLAS).ask(workloads=APPS)
    assert ("workload_no_code", APPS[1]) in shown(machine)


def test_so_does_one_for_which_the_override_would_be_held_back(machine):
    with_programs(machine).program(APPS[1], ["gfx1031"], BLAS).ask(workloads=APPS)
    assert shown(machine)[1:] == [("workload_no_code", APPS[0]), ("workload_tensile_missing", APPS[0])]


def test_so_does_a_service_which_gets_no_logins_variables(machine):
    machine.gpus("gfx1031").rocm().ollama().unit("ollama", "User=root", drop_in="as-root")
    assert "workload_no_code" in [name for name, _subject in shown(machine)]


def test_an_ignored_cause_hides_nothing(machine):
    found = with_programs(machine).facts(ignore_findings=["tensile_missing", "kernels_missing"]).findings
    assert symptoms.for_reading(found) == found != []


def test_the_libraries_that_another_build_brings_share_one_finding_and_one_pip_line(machine):
    machine.gpus("gfx1100").rocm().venv().torch()
    needed = ["libamdhip64.so", "libMIOpen.so.1", "librocprofiler-sdk.so.1", "libhipsparselt.so.0"]
    library = "/srv/venv/lib/python3.12/site-packages/torch/lib/libtorch_hip.so"
    machine.file(library, binaries.elf(COVERED, needed, rpath="$ORIGIN")).rocm_packages()
    (found,) = (each for each in machine.facts().findings if each.id == "workload_not_linked")
    assert [name for name in needed[1:] if name not in found.message] == []
    assert found.fix.count(" pip install ") == 1


def test_two_findings_with_one_pip_line_print_it_once(machine):
    facts = machine.gpus("gfx1100").rocm().venv().torch(targets=["gfx1030"]).facts()
    assert sum(" pip install " in each.fix for each in facts.findings) == 2
    assert "\n".join(doctor.report(facts, 80)).count(" pip install ") == 1


@pytest.fixture
def with_ansible(tmp_path):
    (tmp_path / "ansible-playbook").touch()
    return {"PATH": str(tmp_path)}


def remedies(machine, variables, uid):
    asker = findings.reader(Host(str(machine.root)), variables, uid)
    text = "\n".join(doctor.report(machine.facts(), 80, None, asker))
    return re.findall(r'ansible-playbook[^`\n]*|eval "[^"]*"|\S+ run /\S+', text)


@pytest.mark.parametrize(("uid", "command"), [(0, LOCAL), (1000, f"{LOCAL} -K")])
def test_a_machine_with_ansible_is_given_the_playbook_with_its_host(machine, with_ansible, uid, command):
    assert remedies(with_programs(machine), with_ansible, uid) == [command]


def test_without_ansible_the_one_command_corrects_the_shell(machine):
    assert remedies(with_programs(machine), {"PATH": "/none"}, 1000) == ['eval "$(gpulab-rocm env)"']


def test_a_machine_that_is_set_up_is_never_offered_a_run_without_its_inventory(machine, with_ansible):
    with_programs(machine).record(choices={"best_effort": True})
    assert [each for each in remedies(machine, with_ansible, 0) if "ansible-playbook" in each] == []


def test_a_command_that_is_not_on_the_path_gives_its_own(machine):
    fix = "Start it with gpulab-rocm run /srv/gpulab-rocm run"
    (finding, *_rest) = with_programs(machine).facts().findings
    lines = findings.finding_lines([replace(finding, fix=fix, message="gpulab-rocm run")], 80)
    assert list(findings.Reader("/my tools/it").with_fitted_fixes(lines))[1:3] == [
        "Error: gpulab-rocm run (tensile_missing)",
        "  Fix: Start it with '/my tools/it' run /srv/gpulab-rocm run",
    ]
