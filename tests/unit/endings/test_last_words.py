"""The top finding, the next step, the summary for AWX, and the report's folder."""

import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.rules.areas import rules_for
from ansible_collections.gpulab.rocm.plugins.module_utils._model.findings import CRASH, Finding
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs import rights
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import (
    fleet,
    headlines,
    next_step,
    peers,
    problems,
    stored,
    terminal,
)
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report.ending import artifact, folder
from ansible_collections.gpulab.rocm.plugins.plugin_utils._windows.rules import RULES

from unit.recorded import timed

SITE, DOCTOR = (next_step.Invocation([f"gpulab.rocm.{name}"], []) for name in ("site", "doctor"))
CALLER = 54321
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it acts as two accounts")


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1030").rocm().user("ada", in_device_group=True)


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, CALLER, CALLER)
        yield Path(name)


def report_of(**outcomes):
    return fleet.report([fleet.host_entry(name, outcome) for name, outcome in outcomes.items()])


def as_the_caller():
    return rights.acting_as(rights.Rights(CALLER, CALLER, ()))


def test_each_headline_is_of_a_finding_that_exists():
    known = {rule.id for rule in (*rules_for(None), *RULES)} | {
        *problems.OF_THE_RUN,
        peers.SLOWER,
        CRASH,
        "probe_failed",
    }
    assert set(headlines.WORDS) - known == set()


def test_a_finding_with_no_headline_goes_by_its_message():
    assert headlines.of(Finding("new", "error", "", "It is odd.", "", "software")) == "It is odd."


def test_an_unlike_error_is_not_lost_among_many_hosts_that_are_off():
    errors = [*(f"ssh: host ws{index}: No route to host" for index in range(9)), "root@ws9: Permission denied"]
    report = report_of(
        **{f"ws{index}": Outcome(None, None, Failure(each, "unreachable")) for index, each in enumerate(errors)}
    )
    assert "ws9: root@ws9: Permission denied" in terminal.explanation(report)


def test_a_new_login_is_needed_only_after_a_change_to_what_it_gets(machine):
    host = machine.gpus("gfx1031").rocm()
    runs = [{}, {}, {"rocm_runtime_variables": {"HSA_ENABLE_SDMA": "0"}}, {"rocm_runtime_state": "absent"}]
    assert [host.set_environment(**each)["login_required"] for each in runs] == [True, False, True, False]


def test_the_new_login_is_named_beside_another_step(host):
    report = report_of(a=Outcome(host.facts()), b=Outcome(None, None, Failure("apt failed.")))
    report = report._replace(hosts=[report.hosts[0]._replace(login_required=True), report.hosts[1]])
    assert next_step.advise(report, SITE).splitlines()[-1].startswith("Also log in again on a.")


def test_doctor_offers_only_what_has_not_been_done(host):
    new, set_up = Outcome(host.facts()), Outcome(host.serve().facts())
    assert "To set the hosts up" in next_step.advise(report_of(a=new), DOCTOR)
    assert "To set a up" in next_step.advise(report_of(a=new, b=set_up), DOCTOR)
    assert "To test the GPUs of b," in next_step.advise(report_of(b=set_up), DOCTOR)
    tried = Outcome(timed(host, 9000).facts())
    assert next_step.advise(report_of(c=tried), DOCTOR) == "Nothing needs fixing."


def test_the_artifact_holds_nothing_that_a_later_job_would_template(host):
    template = "{{ 7 * 7 }}"
    facts = host.facts()
    facts = replace(facts, installs=[replace(facts.active, version=template)])
    made = artifact.of(report_of(a=Outcome(facts, failure=Failure(template))))
    assert (made["hosts"]["a"]["findings"], "7 * 7" in json.dumps(made)) == (["run_failed"], False)


@as_root
def test_under_sudo_the_folder_is_the_callers_who_can_then_replace_roots_files(home, monkeypatch):
    monkeypatch.setenv("SUDO_UID", str(CALLER))
    stored.update(home / "out/report", report_of(), [])
    (home / "out/report/report.json").chmod(0o604)
    with as_the_caller():
        folder.write(home / "out/report/report.json", b"new")
    status = (home / "out/report/report.json").stat()
    assert (status.st_uid, status.st_mode & 0o777) == (CALLER, 0o604)


@as_root
@pytest.mark.parametrize(("holds", "is_offered"), [("report.json", True), ("node.prom", False)])
def test_only_a_folder_with_nothing_but_a_report_is_to_be_taken_from_root(home, holds, is_offered):
    folder.write(home / "report" / holds, b"")
    with as_the_caller():
        assert ("sudo chown" in folder.fix(home / "report")) == is_offered
        assert "sudo chown" not in folder.fix(Path("/etc"))
