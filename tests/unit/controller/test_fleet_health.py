"""The report on the cards' health: a card that is slower than its peers or gone, a skipped test, and the metrics."""

import html
import json
import re
from dataclasses import replace

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._model.findings import Subject, finding
from ansible_collections.gpulab.rocm.plugins.module_utils._model.health.last_test import LastTest
from ansible_collections.gpulab.rocm.plugins.module_utils._model.policy import Policy
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _outcome, _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, next_step, peers, rows, stored, terminal
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report.next_step import Invocation

from lab.hardware import GIB, Card, Client, Sensors
from unit.controller.test_history import DOWN, Folder
from unit.fleets import smoke_test
from unit.machine import FIRST, KERNEL, SECOND
from unit.recorded import smoke_tested

pytestmark = pytest.mark.sweep


@pytest.fixture
def folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("out") / "report")


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1030").rocm().user("ada", in_device_group=True)


@pytest.fixture
def at(host):
    """A host whose card was last measured at a speed."""
    facts = host.facts()

    def outcome(gflops, usual=None, kernels="tuned", **card):
        test = LastTest("2026-12-31T00:00:00Z", "correct", None, gflops, usual or gflops, None, kernels, kernels)
        return Outcome(replace(facts, gpus=[replace(facts.gpus[0], last_test=test, **card)]))

    return outcome


def named(*outcomes, **options):
    report = fleet.report([fleet.host_entry(str(index), each) for index, each in enumerate(outcomes)])
    hosts = peers.compared(report, **options).hosts
    return [int(host.name) for host in hosts if peers.SLOWER in [each.id for each in host.rocm.findings]]


def table(folder):
    return terminal.table(folder.report, rows.of_report(folder.report))


def advice(folder):
    return next_step.advise(folder.report, Invocation(["gpulab.rocm.site"], []))


@pytest.mark.parametrize(
    ("speeds", "slow"),
    [
        ([9000], []),
        ([9000, 4000], [1]),
        ([9000, 5000], []),
        ([9000, 9100, 40000], []),
        ([9000, 9100, 8900, 9000, 40000, 4000], [5]),
        ([4000, 4000, 9000, 9000], [0, 1]),
        ([0.3, 0.03], []),
    ],
    ids=str,
)
def test_a_card_is_named_against_the_middle_of_its_peers(at, speeds, slow):
    assert named(*map(at, speeds)) == slow


def test_one_lucky_test_of_the_only_peer_accuses_no_card(at):
    assert named(at(40000, usual=9000), at(9000)) == []


@pytest.mark.parametrize("unlike", [{"kernels": "generic"}, {"compute_units": 7}, {"gfx": "gfx1031"}])
def test_unlike_cards_are_not_compared(at, unlike):
    assert named(at(9000), at(2000, **unlike)) == []


def test_integrated_gpus_are_not_compared(at):
    assert named(at(2000, integrated=True), at(500, integrated=True)) == []


def test_two_cards_of_one_host_are_compared(host):
    smoke_tested(host.gpus("gfx1030", "gfx1030").user("ada", True), 9000, 3000)
    [entry] = peers.compared(fleet.report([fleet.host_entry("node", Outcome(host.facts()))])).hosts
    assert [gpu.verdict for gpu in entry.rocm.gpus] == ["ready", "degraded"]


def test_the_finding_can_be_ignored_for_a_host(at, host):
    assert named(at(9000), at(9000), at(2000), at(2000), ignoring={"2"}) == [3]
    assert host.plan("report", rocm_ignore_findings=peers.SLOWER.upper())["ignored"] == [peers.SLOWER]
    assert _variables.unknown_findings([peers.SLOWER]) == []


def test_every_output_names_the_slow_card_and_has_one_verdict(folder, at):
    data = folder.run(fast=at(9000), slow=at(3000))
    entry = data["hosts"][1]
    assert (entry["verdict"], entry["rocm"]["verdict"]) == ("degraded", "degraded")
    assert (data["summary"], entry["rocm"]["findings"][0]["id"]) == ({"ready": 1, "degraded": 1}, peers.SLOWER)
    assert folder.sheet("verdict", "gflops", "finding") == [("ready", "9000", ""), ("degraded", "3000", peers.SLOWER)]
    assert re.search("slow .* degraded .* slower than like cards", table(folder))
    assert "at 3000 GFLOP/s" in terminal.explanation(folder.report)
    assert re.search(f'data-state="degraded" data-host="slow".*{peers.SLOWER}', folder.text("html"), re.DOTALL)
    assert f'host="slow",pci="{FIRST}",gfx="gfx1030",verdict="degraded"' in folder.text("prom")
    assert "Nothing needs fixing" not in advice(folder)


def test_a_run_on_the_slow_host_alone_still_names_it(folder, at):
    folder.run(fast=at(9000), slow=at(3000))
    data = folder.run(slow=at(3100))
    assert (data["summary"], data["changes"]) == ({"degraded": 1}, [])
    assert folder.run(forget=["fast"], slow=at(3100))["summary"] == {"ready": 1}


def after(machine, *outputs, **request):
    """As the role leaves it where it does not gather again."""
    facts = machine.facts()
    variables = {"rocm_smoke_test_result": smoke_tested(machine, *outputs, **request)}
    return Outcome(_outcome._after_test(facts, variables), _outcome.smoke_test(variables))


def test_this_runs_speed_counts_though_the_facts_are_from_before_it(host):
    assert named(after(host, 9000), after(host, 3000)) == [1]


SKIPS = {
    "A job holds 8192 of its 8192 MiB.": lambda m: after(
        m.gpus(Card("gfx1030", vram_used=8 * GIB)).user("ada", True), 1
    ),
    "It says so.": lambda m: after(m, "busy"),
    "No compiler is wanted": lambda m: after(m.remove("/opt/rocm-6.4.0/bin/hipcc"), 1, policy=Policy(sdk_wanted=False)),
    "The new driver awaits its reboot.": lambda m: after(m.remove("/dev/kfd").dkms(loaded=False), 1),
    "Check mode: nothing is run.": lambda m: after(m, 1, check_mode=True),
}


@pytest.mark.parametrize("reason", SKIPS)
def test_a_skipped_test_is_said_with_its_reason(folder, host, reason):
    folder.run(node=SKIPS[reason](host))
    assert f"  node: {reason}" in terminal.explanation(folder.report)
    assert f'<table id="skipped">\n<tr><td>{reason}' in folder.text("html")
    assert rows.of_report(folder.report)[0].note.startswith(f"Smoke test skipped. {reason}")


def test_the_table_has_the_reason_also_after_doctor(folder, host):
    smoke_tested(host, "busy")
    folder.run(node=Outcome(host.facts()))
    assert re.search(r"skipped \(.* ago\) .* Smoke test skipped. It says so.", table(folder))


def test_an_environment_whose_account_has_no_access_is_said_to_be_skipped(folder, host):
    skipped = {"path": "/srv/<venv>", "result": "skipped", "reason": "bo may not use the GPUs"}
    folder.run(node=Outcome(host.facts(), smoke_test("correct")._replace(frameworks=[skipped])))
    assert "node: /srv/<venv>: bo may not use the GPUs" in terminal.explanation(folder.report)
    assert html.escape("/srv/<venv>: bo may not") in folder.text("html")


def test_a_host_with_the_runtime_profile_is_still_asked_so_that_it_keeps_the_reason(host):
    plan = host.remove("/opt/rocm-6.4.0/bin/hipcc").plan("smoke_test", rocm_sdk_profile="runtime")
    assert plan["arguments"]["sdk_wanted"] is False


def test_a_hosts_time_that_is_none_does_not_stop_the_report(folder, at):
    facts = at(9000).facts
    gpu = replace(facts.gpus[0], last_test=facts.gpus[0].last_test._replace(time="soon"))
    assert folder.run(node=Outcome(replace(facts, gpus=[gpu])))["summary"] == {"ready": 1}


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (["gfx1030"], [], [(FIRST, "gfx1030", "missing", "gpu_missing")]),
        (["gfx1030"] * 2, ["gfx1030"], [(FIRST, "gfx1030", "native", ""), (SECOND, "gfx1030", "missing", "gpu_missing")]),
        (["gfx1100", "gfx1030"], ["gfx1030"], [(FIRST, "gfx1030", "native", ""), ("", "gfx1100", "missing", "gpu_missing")]),
    ],
)  # fmt: skip
def test_a_card_that_is_gone_keeps_a_row(folder, machine, before, now, expected):
    machine.gpus(*before).rocm().serve()
    data = folder.run(node=Outcome(machine.gpus(*now).facts()))
    assert (data["summary"], folder.sheet("pci", "gfx", "route", "finding")) == ({"blocked": 1}, expected)
    assert "A card is gone" in table(folder)
    assert all("gpu_missing" in text for text in (folder.text("html"), folder.text("prom")))
    assert f'gpulab_rocm_gpus{{host="node"}} {len(now)}\n' in folder.text("prom")
    assert f"1 host, {fleet.counted(len(now), 'GPU')}," in folder.text("html")
    assert "Nothing needs fixing" not in advice(folder)


def test_a_finding_about_a_gpu_that_has_no_row_stands_beside_the_others(folder, host):
    stray = finding("gpu_hang", "error", Subject("gpu", "0000:99:00.0"), "It hung.", "Reboot.")
    folder.run(node=Outcome(replace(host.facts(), findings=[stray], verdict="blocked")))
    assert folder.sheet("pci", "finding") == [(FIRST, "gpu_hang")]
    assert 'id="gpu_hang"' in folder.text("prom")


def test_the_metrics_have_the_versions_the_number_of_gpus_and_the_speed(folder, host):
    built_in = Outcome(host.facts(), smoke_test("correct", gflops=9000.4))
    folder.run(a=built_in, b=Outcome(host.dkms().facts()), c=DOWN)
    lines = [line for line in folder.text("prom").splitlines() if re.match("gpulab_rocm_(info|gpus|smoke_gf)", line)]
    assert lines == [
        f'gpulab_rocm_info{{host="a",rocm="6.4.0",kernel="{KERNEL}",driver="{KERNEL}"}} 1',
        f'gpulab_rocm_info{{host="b",rocm="6.4.0",kernel="{KERNEL}",driver="6.10.5"}} 1',
        'gpulab_rocm_gpus{host="a"} 1',
        'gpulab_rocm_gpus{host="b"} 1',
        f'gpulab_rocm_smoke_gflops{{host="a",pci="{FIRST}",gfx="gfx1030"}} 9000.0',
    ]


def test_readings_holders_and_speeds_are_no_changes_and_are_read_back(folder, host):
    def seen(edge, pid, gflops):
        card = Card("gfx1030", sensors=Sensors(edge=edge, busy_percent=0), holders=(Client(pid),), lanes=16)
        smoke_tested(host.gpus("gfx1030").user("ada", True), gflops)
        return Outcome(host.gpus(card).user("ada", True).facts())

    folder.run(node=seen(50, 100, 9000))
    last = seen(60, 200, 9500)
    assert (folder.run(node=last)["changes"], folder.warnings) == ([], [])
    [gpu] = json.loads(folder.text("json"))["hosts"][0]["rocm"]["gpus"]
    [read] = stored.read(folder.text("json").encode()).hosts[0].rocm.gpus
    assert (read.holders[0].pid, read.health.temperatures[0].celsius) == (200, 60)
    assert read.last_test.gflops == gpu["last_test"]["gflops"] == 9500
