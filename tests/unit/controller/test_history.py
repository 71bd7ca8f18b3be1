"""What a report keeps of earlier runs."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, rows, stored, terminal

from unit.fleets import smoke_test
from unit.machine import FIRST

pytestmark = pytest.mark.sweep

DOWN = Outcome(None, None, Failure("No route.", "unreachable"))
RELEASED = Path(__file__).parents[1] / "stored/1/report.json"


class Folder:
    def __init__(self, path):
        self.path, self.day, self.warnings = path, 0, []

    def run(self, forget=(), **outcomes):
        """A day after the last."""
        self.day += 1
        report = fleet.report([fleet.host_entry(name, each) for name, each in outcomes.items()])
        report = report._replace(generated=f"2027-01-{self.day:02}T00:00:00Z")
        self.report, self.warnings = stored.update(self.path, report, list(forget))
        return json.loads(self.text("json"))

    def text(self, kind):
        return (self.path / f"report.{kind}").read_text(encoding="utf-8-sig")

    def sheet(self, *columns):
        return [tuple(row[name] for name in columns) for row in csv.DictReader(self.text("csv").splitlines())]


@pytest.fixture
def folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("out") / "report")


@pytest.fixture
def good(machine):
    return Outcome(machine.gpus("gfx1030").rocm().facts())


@pytest.fixture
def bad(machine, good):
    return Outcome(machine.gpus("gfx1031").facts())


def test_a_run_on_some_hosts_keeps_the_others_with_their_age(folder, good, bad):
    folder.run(a=good, b=bad)
    folder.run(a=good)
    data = folder.run(a=good)
    assert ([each["name"] for each in data["hosts"]], data["summary"], data["changes"]) == (["a"], {"ready": 1}, [])
    assert [(each["name"], each["verdict"], each["seen"][:10]) for each in data["earlier"]] == [
        ("b", "blocked", "2027-01-01")
    ]
    assert folder.sheet("host", "status", "verdict") == [("a", "ok", "ready"), ("b", "earlier", "blocked")]
    assert "b (2 days ago)" in folder.text("html")
    assert f'gpulab_rocm_age_seconds{{host="b",pci="{FIRST}",gfx="gfx1031"}} 172800\n' in folder.text("prom")
    assert "tensile_missing" not in terminal.explanation(folder.report)
    assert sorted(path.name for path in folder.path.iterdir()) == [f"report.{kind}" for kind in sorted(stored.KINDS)]


def test_doctor_and_check_mode_keep_the_last_smoke_test(folder, good):
    folder.run(a=good._replace(smoke=smoke_test("correct", gflops=900.0)))
    folder.run(a=good._replace(smoke=smoke_test("skipped")))
    data = folder.run(a=good)
    assert (data["hosts"][0]["smoke"], [(each["rocm"], each["smoke"]["result"]) for each in data["earlier"]]) == (
        None,
        [(None, "correct")],
    )
    assert "correct (2 days ago)" in terminal.table(folder.report, rows.of_report(folder.report))
    assert folder.sheet("status", "smoke", "gflops") == [("ok", "correct (at 2027-01-01T00:00:00Z)", "900")]
    assert folder.run(a=good._replace(smoke=smoke_test("correct")))["earlier"] == []


def test_an_earlier_tasks_failure_decides_nothing(folder, good):
    folder.run(a=good._replace(failure=Failure("apt failed.")))
    assert folder.run(a=good)["summary"] == {"ready": 1}
    assert folder.sheet("verdict", "finding", "findings") == [("ready", "", "")]


def test_another_cards_smoke_test_is_not_kept(folder, good, bad):
    folder.run(a=good._replace(smoke=smoke_test("correct")))
    assert (folder.run(a=bad)["earlier"], folder.sheet("smoke")) == ([], [("",)])


def test_a_host_that_is_down_keeps_its_last_facts_and_has_one_verdict(folder, bad):
    folder.run(a=bad)
    assert [(each["what"], each["after"]) for each in folder.run(a=DOWN)["changes"]] == [("verdict", "unreachable")]
    assert len(folder.run(a=DOWN)["earlier"]) == 1
    assert folder.sheet("status", "gfx") == [("unreachable", ""), ("earlier", "gfx1031")]
    assert [line[-24:] for line in folder.text("prom").splitlines() if "verdict=" in line] == [
        'verdict="unreachable"} 1'
    ]
    assert [each["what"] for each in folder.run(a=bad)["changes"]] == ["verdict"]


def test_what_changed(folder, machine, bad):
    folder.run(a=bad._replace(smoke=smoke_test("failed")))
    fixed = Outcome(machine.env(HSA_OVERRIDE_GFX_VERSION="10.3.0").facts(), smoke_test("correct"))
    folder.run(a=fixed, b=fixed)
    assert terminal.explanation(folder.report).splitlines() == [
        "Since the last run:",
        "  a: verdict was failed, and is now ready",
        f"  a: route of {FIRST} is new: override",
        "  a: smoke test was failed, and is now correct",
        "  a: finding kernels_missing is gone",
        "  a: finding tensile_missing is gone",
        "  b: verdict is new: ready",
    ]
    assert "finding tensile_missing is gone" in folder.text("html")


def test_a_retired_host_is_dropped(folder, good):
    folder.run(**dict.fromkeys(["a", "old-1", "old-2", "b[1]", "c"], good))
    assert [each["name"] for each in folder.run(["old-*", "b[1]"], a=good)["earlier"]] == ["c"]
    assert "old-1" not in folder.text("html") + folder.text("csv") + folder.text("prom")


def test_a_report_of_release_1_becomes_history(folder, good):
    folder.path.mkdir()
    shutil.copy(RELEASED, folder.path)
    released, data = json.loads(RELEASED.read_text()), folder.run(new=good)
    assert [(each["name"], each["seen"], each["rocm"]["verdict"]) for each in data["earlier"]] == [
        (each["name"], released["generated"], each["rocm"]["verdict"]) for each in released["hosts"]
    ]
    assert folder.warnings == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"hosts": [', '"hosts": [['),
        ('"schema": 1, "generated"', '"schema": 2, "generated"'),
        ('"hosts"', '"host"'),
        ("2027-01-01", "yesterday"),
        ('"name": "a"', '"name": ["a"]'),
        ('"status": "ok"', '"status": "fine"'),
        ('"severity": "error"', '"severity": "bad"'),
        ('"gpus": [', '"gpus": [7, '),
        ('"result": "correct", "reason"', '"reason"'),
    ],
)
def test_a_damaged_report_is_set_aside_with_a_warning(folder, bad, old, new):
    folder.run(a=bad._replace(smoke=smoke_test("correct")))
    damaged = folder.text("json").replace(old, new)
    (folder.path / "report.json").write_text(damaged)
    assert folder.run(b=bad)["earlier"] == []
    (aside,) = folder.path.glob("report.json.*")
    assert (aside.read_text(), [str(aside) in each for each in folder.warnings]) == (damaged, [True])


def test_a_report_that_an_editor_saved_is_still_read(folder, good):
    data = folder.run(a=good)
    (folder.path / "report.json").write_text(json.dumps(data, indent=2).replace("\n", "\r\n"), encoding="utf-8-sig")
    assert ([each["name"] for each in folder.run(b=good)["earlier"]], folder.warnings) == (["a"], [])
