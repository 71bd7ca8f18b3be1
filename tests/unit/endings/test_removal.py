"""What uninstall says, and what the report keeps of the host."""

import json

import pytest
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome, Removal
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import uninstall
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, next_step, stored
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report.ending import removal

from unit.fleets import smoke_test

UNINSTALL = next_step.Invocation(["gpulab.rocm.uninstall"], [], is_uninstall=True)
OF_THE_SDK = {"packages": {"sdk": {"added": ["rocblas"]}}}
PACKAGES = "the packages that were installed for ROCm"


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1031").rocm().record(**OF_THE_SDK, runtime={"groups": {"ada": ["render"]}})


def entry(name, done, facts=None, failure=None):
    return fleet.after_removal(fleet.host_entry(name, Outcome(facts, failure=failure)), done)


def test_what_stays_names_the_variable_that_removes_it(host):
    begun = host.plan("uninstall")
    assert uninstall.removal(begun, host.record(**OF_THE_SDK).facts(), is_preview=False) == Removal(
        ["ada in the group render"], [f"{PACKAGES} (to remove: -e rocm_sdk_state=absent)"], is_whole=True
    )


def test_what_is_still_there_is_not_called_removed(host):
    done = uninstall.removal(host.plan("uninstall", rocm_sdk_state="absent"), host.facts(), is_preview=False)
    assert (done.removed, done.kept) == ([], ["ada in the group render", PACKAGES])


def test_a_preview_goes_by_what_is_asked_for(host):
    done = uninstall.removal(host.plan("uninstall", rocm_sdk_state="absent"), host.facts(), is_preview=True)
    assert done == Removal(["ada in the group render", PACKAGES], [], is_whole=False)


def test_a_host_that_waits_for_a_job_is_not_uninstalled(host):
    assert entry("a", Removal([], [], True), host.facts(), Failure("Busy.", "deferred")).verdict == "deferred"


def test_each_thing_is_told_once_and_no_finding(host):
    facts = host.facts()
    removed = {"a": ["this", "that\x1b"], "b": ["this"], "c": []}
    report = fleet.report([entry(name, Removal(things, [], False), facts) for name, things in removed.items()])
    assert removal.explanation(report, is_preview=False).splitlines() == [
        "Removed on a, b:", "  this", "Removed on a:", "  that?", "", "Removed nothing on c.",
    ]  # fmt: skip
    assert next_step.advise(report, UNINSTALL) == ""


def test_a_reboot_that_is_due_is_the_next_step(host):
    report = fleet.report([entry("a", Removal([], [], True, reboot_required=True), host.facts())])
    assert next_step.advise(report, UNINSTALL).startswith("Next: reboot a,")


def test_later_runs_on_other_hosts_bring_nothing_of_it_back(host, tmp_path):
    facts, folder = host.facts(), tmp_path / "report"
    tested = fleet.host_entry("a", Outcome(facts, smoke_test("correct")))
    for each in (tested, entry("a", Removal(["this"], [], True), facts), fleet.host_entry("b", Outcome(facts))):
        assert stored.update(folder, fleet.report([each]), [])[1] == []
    earlier = json.loads((folder / "report.json").read_text())["earlier"]
    assert [(each["verdict"], each["rocm"], each["smoke"]) for each in earlier] == [("uninstalled", None, None)]
    of_it = [line for line in (folder / "report.prom").read_text().splitlines() if 'host="a"' in line]
    assert [line.partition("{")[0] for line in of_it] == ["gpulab_rocm_verdict", "gpulab_rocm_age_seconds"]
    assert 'verdict="uninstalled"' in of_it[0]
