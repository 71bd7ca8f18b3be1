import csv
import io
import json
import re
from pathlib import Path

import jmespath
import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, render, stored, terminal
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report.rows import of_report as rows
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report.rows import speed

pytestmark = pytest.mark.sweep
HOSTILE = "=cmd()<script>alert(1)</script>\x1b[2J\n{{ 7 * 7 }}"


@pytest.fixture
def report(machine):
    blocked = machine.gpus("gfx1036", "gfx1031").rocm().facts()
    ready = machine.gpus("gfx1030").facts()
    return fleet.report(
        [
            fleet.host_entry("a", Outcome(blocked)),
            fleet.host_entry("b", Outcome(ready)),
            fleet.host_entry("c", Outcome(ready, failure=Failure(HOSTILE, "unreachable"))),
        ]
    )


def test_the_table(report):
    assert [re.split("  +", line) for line in terminal.table(report, rows(report)).splitlines()][1:4] == [
        [
            "a",
            "Raphael",
            "gfx1036",
            "6.4.0",
            "unused",
            "-",
            "blocked",
            "predicted",
            "integrated, beside a discrete card",
        ],
        [
            "a",
            "Navi 22",
            "gfx1031",
            "6.4.0",
            "override (not applied)",
            "-",
            "blocked",
            "predicted",
            "rocBLAS has no Tensile files for the card",
        ],
        ["b", "Navi 21", "gfx1030", "6.4.0", "native", "-", "ready", "predicted", "-"],
    ]
    assert report.summary == {"ready": 1, "blocked": 1, "unreachable": 1}


@pytest.mark.parametrize(
    ("gflops", "shown"), [(13211.4, "13211"), (9.99, "10"), (2.46, "2.5"), (0.12, "0.12"), (None, "")]
)
def test_a_small_speed_is_not_shown_as_0(gflops, shown):
    assert speed(gflops) == shown


def test_a_hosts_text_stays_text(report):
    table, page = terminal.table(report, rows(report)), render.page(report, rows(report))
    assert ("\x1b" in table, len(table.splitlines())) == (False, 5)
    assert list(csv.DictReader(io.StringIO(render.spreadsheet(rows(report)))))[-1]["message"].startswith("'=cmd()")
    assert "\x1b" not in terminal.explanation(report)
    assert "<script>alert" not in page
    assert "{{ 7 * 7 }}" in page
    assert json.loads(render.as_json(report)) == plain(report)


def test_the_queries_in_the_manual(report):
    manual = (Path(__file__).parents[3] / "docs/report.md").read_text()
    queries = re.findall(r"^    (hosts\[.*)$", manual, re.MULTILINE)
    assert [jmespath.search(query, plain(report)) for query in queries] == [
        ["a"],
        ["c"],
        [],
        [{"host": "a", "rocm": "6.4.0"}, {"host": "b", "rocm": "6.4.0"}],
    ]


def is_within(old, new):
    """Keys may have been added."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("stored/*/report*.json")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_report_of_each_release_is_read_whole(path):
    report, written = stored.read(path.read_bytes()), json.loads(path.read_text())
    assert report.hosts[0].name in render.page(report, rows(report))
    if path.name == "report.json":  # of a host that was not set up yet
        assert "tensile_missing" in render.page(report, rows(report))
        assert {each.subject_kind for each in report.hosts[0].rocm.findings if each.id == "tensile_missing"} == {"gpu"}
    written.pop("changes", None)
    for facts in filter(None, (host["rocm"] for host in [*written["hosts"], *written.get("earlier", [])])):
        for part, key in (("installs", "protected"), ("workloads", "hip_version")):  # the user docs never showed them
            facts[part] = [{name: value for name, value in each.items() if name != key} for each in facts[part]]
    assert is_within(written, json.loads(render.as_json(report)))


def test_a_long_error_is_cut_at_a_word_and_marked_and_stands_whole_below():
    error = "rocm_runtime_users or rocm_smoke_test_user: there is no account nobody2 here"
    report = fleet.report([fleet.host_entry("node", Outcome(None, failure=Failure(error)))])
    assert terminal.table(report, rows(report)).endswith("there is no account ...")
    assert error in terminal.explanation(report)
