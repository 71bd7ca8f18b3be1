"""Which failures stop the later batches, and how a host that did not finish is reported."""

import uuid

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._model.deferral import Deferral
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _ledger, _outcome, _rollout
from ansible_collections.gpulab.rocm.plugins.plugin_utils._ledger import Entry
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, render, rows, stored

WAITS = Deferral(["the reboot"], ["Slurm job 4"])


def ledger(*batches):
    """A letter a host: Failed, Down, Waiting or Good."""
    return [
        Entry(f"h{number}{place}", f"h{number}0", len(batch), state == "F", WAITS if state == "W" else None)
        for number, batch in enumerate(batches)
        for place, state in enumerate(batch)
        if state != "G"
    ]


@pytest.mark.parametrize(
    ("batches", "limit", "stops"),
    [
        (["F"], None, True),
        (["G", "FF"], "", True),
        (["FD"], None, True),
        (["FG", "GF"], None, False),
        (["D", "W", "DW"], None, False),
        (["D", "W"], 0, False),
        (["FG"], 0, True),
        (["FG"], "'0'", True),
        (["F"], 1, False),
        (["F", "G", "F"], "1", True),
        (["F", "F"], "10%", False),
        (["F", "F", "F"], "10 %", True),
    ],
)
def test_what_stops_the_next_batch(batches, limit, stops):
    assert bool(_rollout.why_stopped(ledger(*batches), "next", limit, fleet_size=20)) == stops


def test_a_failure_does_not_stop_its_own_batch():
    assert _rollout.why_stopped(ledger("FG"), "h00", 0, 2) is None


@pytest.mark.parametrize("typed", [-1, "few", 1.5, True])
def test_a_limit_that_is_no_number_is_refused_before_any_failure(typed):
    with pytest.raises(Refused, match="rocm_max_failures"):
        _rollout.why_stopped([], "h", typed, 5)


def test_each_play_has_a_ledger_of_its_own():
    play = uuid.uuid4().hex
    for entry in ledger("FW"):
        _ledger.add(play, entry)
    assert _ledger.read(play) == ledger("FW")
    assert _ledger.read(f"{play}2") == []


@pytest.mark.parametrize(("has_tested", "kind"), [(True, "deferred"), (False, "failed")])
def test_only_the_smoke_tests_failure_is_put_down_to_the_work_that_waits(has_tested, kind):
    tested = {"result": "failed", "passed": False, "user": "root", "gpus": [], "pytorch": []}
    variables = {"inventory_hostname": "h00", "ansible_failed_result": {"msg": "No."}}
    variables["rocm_smoke_test_result"] = tested if has_tested else {}
    assert _outcome.rescued_failure(variables, ledger("W")).kind == kind


@pytest.mark.parametrize("kind", ["deferred", "left"])
def test_the_report_shows_it_and_reads_it_back(machine, kind):
    outcome = _outcome.Outcome(machine.gpus("gfx1030").rocm().facts(), None, _outcome.Failure("sudo: not found", kind))
    report = fleet.report([fleet.host_entry("node", outcome)])
    (row,) = rows.of_report(report)
    assert (report.summary, row.top.id) == ({kind: 1}, kind)
    assert stored.read(render.as_json(report).encode()).hosts[0].verdict == kind
