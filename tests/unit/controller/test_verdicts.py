"""One verdict in every output, each cause with its own fix, and the command to type next."""

import csv
import io
import json
import re
from types import SimpleNamespace

import pytest
from ansible import context
from ansible.cli.playbook import PlaybookCLI
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _invocation, _outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import report as report_plan
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import (
    fleet,
    metrics,
    next_step,
    render,
    rows,
    terminal,
)
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report.next_step import Invocation

from unit.fleets import smoke_test
from unit.machine import FIRST

pytestmark = pytest.mark.sweep
SITE, DOCTOR = "gpulab.rocm.site", "gpulab.rocm.doctor"
MASK = ("/etc/modprobe.d/mask.conf", "options amdgpu ppfeaturemask=0xfff73fff")
NO_PASSWORD = (
    "Task failed: Premature end of stream waiting for become success.\n>>> Standard Error\nsudo: a password is required"
)
HANG = smoke_test("failed", diagnosis="hang", reason="sgemm: It hung.", command="smoke sgemm")
OUTCOMES = {
    "healthy": ("ready", lambda m: Outcome(m.gpus("gfx1030", "gfx1036").rocm().env(ROCR_VISIBLE_DEVICES="0").facts())),
    "no gpu": ("no_gpu", lambda m: Outcome(m.facts())),
    "a pending mask": ("degraded", lambda m: Outcome(m.gpus("gfx1030").rocm().file(*MASK).facts())),
    "one bad card of two": ("blocked", lambda m: Outcome(m.gpus("gfx1030", "gfx1031").rocm().facts())),
    "a program with no code": (
        "blocked",
        lambda m: Outcome(m.gpus("gfx1030").rocm().program("/srv/app", ["gfx900"]).facts()),
    ),
    "a failed smoke test": ("failed", lambda m: Outcome(m.gpus("gfx1030").rocm().facts(), HANG, Failure("It hung."))),
    "one whose failure was ignored": ("failed", lambda m: Outcome(m.gpus("gfx1030").rocm().facts(), HANG)),
    "a failed task": ("failed", lambda m: Outcome(m.gpus("gfx1030").rocm().facts(), None, Failure("apt failed."))),
    "down": ("unreachable", lambda m: Outcome(None, None, Failure("No route.", "unreachable"))),
}


def report_of(*outcomes):
    return fleet.report([fleet.host_entry(f"node{index}", each) for index, each in enumerate(outcomes, 1)])


def sheet(report):
    return list(csv.DictReader(io.StringIO(render.spreadsheet(rows.of_report(report)))))


@pytest.mark.parametrize("name", OUTCOMES)
def test_all_the_outputs_agree(machine, name):
    verdict, outcome = OUTCOMES[name][0], OUTCOMES[name][1](machine)
    report = report_of(outcome)
    shown = rows.of_report(report)
    page, stored = render.page(report, shown), json.loads(render.as_json(report))
    said = {
        "table": [re.split("  +", line)[6] for line in terminal.table(report, shown).splitlines()[1:]],
        "summary": list(stored["summary"]),
        "json": [each["verdict"] for each in stored["hosts"]],
        "csv": [each["verdict"] for each in sheet(report)],
        "tiles": re.findall(r'class="tile (\w+)"', page),
        "filter": re.findall(r'<tr data-state="(\w+)"', page),
        "metrics": re.findall(r'verdict="(\w+)"', metrics.text(report, shown)),
    }
    if not outcome.failure:  # a host that failed is in no group
        run = SimpleNamespace(
            failure=None,
            facts=outcome.facts,
            smoke=outcome.smoke,
            variables={"rocm_report_fail_on": "never", "rocm_ignore_findings": []},
        )
        said["group"] = [report_plan.plan(run).groups[-1].removeprefix("rocm_verdict_")]
    assert {output: set(words) for output, words in said.items()} == {output: {verdict} for output in said}


def test_a_failed_smoke_test_is_not_blamed_on_a_pending_mask(machine):
    report = report_of(Outcome(machine.gpus("gfx1030").rocm().file(*MASK).facts(), HANG, Failure("It hung.")))
    (row,) = sheet(report)
    assert (row["finding"], "It hung." in row["message"], row["fix"][-11:]) == ("smoke_test_hang", True, "smoke sgemm")
    assert row["findings"].split()[:2] == ["smoke_test_hang", "ppfeaturemask_pending"]


def test_a_failed_task_is_not_given_a_findings_fix(machine):
    (row,) = sheet(report_of(Outcome(machine.gpus("gfx1031").rocm().facts(), None, Failure("apt failed."))))
    assert (row["finding"], row["message"], "run again" in row["fix"]) == ("", "apt failed.", True)
    assert row["findings"] == "tensile_missing kernels_missing"


def test_a_finding_that_explains_the_smoke_test_is_told_once(machine):
    facts = machine.gpus("gfx1031").rocm().facts()
    cause = {name: getattr(facts.findings[0], name) for name in ("id", "message", "fix")}
    told = terminal.explanation(report_of(Outcome(facts, smoke_test("failed", finding=cause), Failure("It aborted."))))
    assert (told.count("tensile_missing"), told.count(cause["message"]), "run_failed" in told) == (1, 1, False)


def test_a_pytorch_that_fails_is_the_cause_beside_a_gpu_that_passes(machine):
    broken = {"path": "/srv/venv", "result": "failed", "reason": "It aborted.", "diagnosis": "abort"}
    tested = smoke_test("correct")._replace(result="failed", passed=False, pytorch=[broken])
    (row,) = sheet(report_of(Outcome(machine.gpus("gfx1030").rocm().facts(), tested, Failure("It aborted."))))
    assert (row["smoke"], row["verdict"], "/srv/venv" in row["message"]) == ("correct", "failed", True)


def test_the_released_columns_keep_their_places():
    released = (
        "host,status,pci,card,gfx,rocm,route,route_applied,smoke,gflops,verdict,reboot_required,finding,message,fix"
    )
    assert render.spreadsheet([]).strip() == f"{released},findings"


def test_each_cause_is_told_once_for_a_large_fleet(machine):
    facts = machine.gpus("gfx1031").rocm().facts()
    down = [Outcome(None, None, Failure(f"No route to {index}.", "unreachable")) for index in range(50)]
    told = terminal.explanation(report_of(*[Outcome(facts)] * 500, *down))
    assert f"node8 and 492 more\n  {facts.findings[0].message}\n  Fix: Run `ansible-playbook {SITE}`" in told
    assert (told.count("tensile_missing"), len(told.splitlines()) < 20) == (1, True)


def test_the_page_lists_programs_that_pass_too_and_who_was_judged(machine):
    machine.gpus("gfx1031").rocm().env(HSA_OVERRIDE_GFX_VERSION="10.3.0").user("bo", False).user("ada", True)
    machine.program("/srv/good", ["gfx1030"]).program("/srv/<bad>", ["gfx900"])
    report = report_of(
        Outcome(machine.ask(users=["ada", "bo"], workloads=["/srv/good", "/srv/<bad>"], services=["gone"]).facts())
    )
    text = " ".join(re.sub("<[^>]*>", " ", render.page(report, rows.of_report(report))).split())
    for expected in (
        f"/srv/good ada&#39;s login gfx1031 at {FIRST} runs",
        f"/srv/&lt;bad&gt; ada&#39;s login gfx1031 at {FIRST} fails",
        "Accounts: ada, bo (may not open /dev/kfd",
        "Services: gone.service (no such unit)",
        "Navi 22 gfx1031 8 GiB 6.4.0 override 10.3.0",
        "HSA_OVERRIDE_GFX_VERSION=10.3.0 for any login, from /etc/environment",
    ):
        assert expected in text


@pytest.mark.parametrize(
    "result",
    [
        {"msg": "Task failed: Missing sudo password"},
        {"msg": NO_PASSWORD},
        {"msg": "Module result deserialization failed", "module_stderr": "sudo: a password is required\n"},
    ],
)
def test_a_missing_password_is_named_with_its_option(result):
    report = report_of(Outcome(None, None, _outcome.rescued_failure({"ansible_failed_result": result})))
    assert "A password is required to become root: add -K." in terminal.table(report, rows.of_report(report))
    assert next_step.advise(report, Invocation([SITE], [], check_mode=True)).endswith(f"{SITE} --check -K")


@pytest.mark.parametrize(
    ("name", "playbook", "check", "why", "command"),
    [
        ("one bad card of two", DOCTOR, False, "apply the fixes", SITE),
        ("one bad card of two", "site.yml", True, "leave out --check", "site.yml"),
        ("healthy", "playbooks/doctor.yml", False, "nothing needs fixing", SITE),
        ("a pending mask", SITE, False, "reboot node1", SITE),
        ("a failed smoke test", SITE, False, "follow the fixes", SITE),
        ("a failed task", SITE, True, "follow the fixes", f"{SITE} --check"),
        ("down", DOCTOR, False, "follow the fixes", DOCTOR),
    ],
)
def test_the_next_command(machine, name, playbook, check, why, command):
    advice = next_step.advise(
        report_of(OUTCOMES[name][1](machine)), Invocation([playbook], ["-i", "my lab"], False, check)
    )
    assert (why in advice, advice.splitlines()[1]) == (True, f"  ansible-playbook -i 'my lab' {command}")


def test_after_a_good_run_there_is_no_next_command(machine):
    assert (
        next_step.advise(report_of(OUTCOMES["healthy"][1](machine)), Invocation([SITE], [])) == "Nothing needs fixing."
    )


def test_the_next_command_keeps_the_options_and_no_secret(monkeypatch):
    command = PlaybookCLI(["ansible-playbook"])
    command.init_parser()
    typed = [
        "-i",
        "localhost,",
        "-c",
        "local",
        "-Kl",
        "a,b",
        "-t",
        "sdk",
        "-e",
        "@/vault.yml",
        "-e",
        "token=secret",
        DOCTOR,
    ]
    monkeypatch.setattr(context, "CLIARGS", vars(command.post_process_args(command.parser.parse_args(typed))))
    run = _invocation.of_this_run(False)
    assert (
        run.command([SITE])
        == f"ansible-playbook -K -i localhost, -c local --limit a,b -e @/vault.yml --tags sdk {SITE}"
    )
    assert run.to_run(SITE) == f"ansible-playbook -K -i localhost, -c local --limit a,b -e @/vault.yml {SITE}"
    assert (run.has_variables, run.is_doctor) == (True, True)
