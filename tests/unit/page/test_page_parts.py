"""What the report page says. tests/integration has how it behaves in a browser."""

import html
import re
import typing

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import commands
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, HostVerdict, Outcome, Removal
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, history, render, rows
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report.page import columns, coverage, prose

pytestmark = pytest.mark.sweep
DOWN = Outcome(None, failure=Failure("No route.", "unreachable"))
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"


def page_after(*runs):
    report = fleet.report([])
    for run in runs:
        hosts = [fleet.host_entry(name, outcome) for name, outcome in run.items()]
        report = history.with_history(fleet.report(hosts), history.remembered(report))
    return render.page(report, rows.of_report(report))


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def verdicts_of_rows(page):
    return re.findall(r'>([^<]+)</a>.*?</td><td><span class="badge (\w+)">', page)


@pytest.mark.parametrize(
    ("card", "override", "expected"),
    [
        ("gfx1030", None, ("tuned", "")),
        ("gfx1031", None, ("missing", "")),
        ("gfx1031", "10.3.0", ("tuned", "gfx1030")),
        ("gfx1030", "10.3.1", ("missing", "gfx1031")),
        ("gfx1010", "10.3.0", ("unsafe", "gfx1030")),
    ],
)
def test_coverage_goes_by_the_target_that_the_card_runs_as(machine, card, override, expected):
    facts = machine.gpus(card).rocm().env(**{OVERRIDE: override} if override else {}).facts()
    assert coverage.cell(facts, facts.active, card) == expected


def test_a_programs_own_rocm_goes_by_its_units_override(machine):
    machine.gpus("gfx1031").rocm().ollama().unit("ollama", f"Environment={OVERRIDE}=10.3.0", drop_in="gpu")
    facts = machine.facts()
    assert {bool(install.workload): coverage.cell(facts, install, "gfx1031") for install in facts.installs} == {
        False: ("missing", ""),
        True: ("tuned", "gfx1030"),
    }


def test_a_sibling_that_rocm_takes_by_itself_and_a_target_that_the_host_lacks(machine):
    facts = machine.gpus("gfx90c").trixie().facts()
    states = [coverage.cell(facts, facts.active, target).state for target in ("gfx90c", "gfx1031")]
    assert states == ["fallback", "absent"]


def test_every_coverage_word_and_every_verdict_has_a_legend():
    page = page_after({"a": DOWN})
    for word in (*typing.get_args(coverage.State), *typing.get_args(HostVerdict)):
        assert re.search(f'<li><span class="badge {word}">[a-z ]+</span> [A-Z]', page), word


@pytest.mark.parametrize("verdict", typing.get_args(HostVerdict))
def test_a_row_has_its_verdict_beside_its_host(verdict):
    report = fleet.report([fleet.Host("a", "ok", None, None, None, verdict)])
    assert verdicts_of_rows(render.page(report, rows.of_report(report))) == [("a", verdict)]


def test_each_host_counts_once_by_its_newest_verdict(machine):
    blocked = Outcome(machine.gpus("gfx1031").rocm().facts())
    page = page_after({**dict.fromkeys("abcd", blocked), "e": DOWN}, {"a": blocked, "b": DOWN})
    assert dict(verdicts_of_rows(page)) == {**dict.fromkeys("acd", "blocked"), **dict.fromkeys("be", "unreachable")}
    assert len(verdicts_of_rows(page)) == 5
    assert "5 hosts, 4 GPUs" in page
    assert "3 blocked 2 seen earlier 2 unreachable 1 seen earlier" in words(page)
    by_cause = dict(re.findall(r"error (\w+) on (\d+) host", words(page)))
    assert by_cause == {"tensile_missing": "4", "kernels_missing": "4", "unreachable": "2"}


def test_a_host_opens_to_its_installs_links_coverage_and_fixes(machine):
    machine.gpus("gfx1031").rocm().rocm("6.2.4", link=False).link("/opt/rocm-5.7.1", "/opt/gone")
    facts = machine.facts()
    text = words(
        re.search('<details class="cause" id="host=a".*?</details>', page_after({"a": Outcome(facts)}), re.S)[0]
    )
    assert "/opt/rocm-6.4.0 active also /opt/rocm 6.4.0 gfx1031 missing gfx900" in text
    assert "/opt/rocm-6.2.4 6.2.4 gfx1031 missing" in text
    assert "link /opt/rocm /etc/alternatives/rocm /opt/rocm-6.4.0" in text
    assert "link /opt/rocm-5.7.1 /opt/gone broken" in text
    assert text.count("Fix :") == len(facts.findings)


@pytest.mark.parametrize(
    ("column", "field", "ascending"),
    [
        ("Host", "host", ["a-2", "B-1", "b-9", "b-10"]),
        ("Verdict", "verdict", ["failed", "blocked", "degraded", "ready", "no_gpu"]),
        ("Card", "card", ["Navi 10", "RX 580", "RX 6700 XT"]),
        ("gfx", "gfx", ["gfx803", "gfx906", "gfx90a", "gfx942", "gfx1030"]),
        ("Memory", "memory_bytes", [2**28, 2**29, 2**33, 2**34]),
        ("ROCm", "rocm", ["6.4.0", "6.10.0", "7.2", "10.0.0"]),
        ("Override", "override", ["9.0.0", "9.0.10", "10.3.0"]),
        ("GFLOP/s", "gflops", ["5e-05", "0.12", "0.5", "2.5", "10", "900", "13211"]),
    ],
)
def test_the_order_of_a_column(column, field, ascending):
    table = [rows.Row("a", "ok", "ready")._replace(**{field: value}) for value in ascending]
    ranks = [each[list(columns.KEYS).index(column)] for each in columns.ranks(table)]
    assert ranks == list(range(1, len(ascending) + 1))


def test_a_cell_with_no_value_has_no_rank():
    assert columns.ranks([rows.Row("a", "ok", "ready", gfx="unknown", rocm="?")]) == [(1, 1, *[0] * 10)]


def marked(text, *verbatim):
    return "".join(f"[{piece.text}]" if piece.is_code else piece.text for piece in prose.pieces(text, *verbatim))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Run `site --check`: it adds gfx1030's (`a`), and ada's.", "Run [site --check]: it adds gfx1030's ([a]), and ada's."),
        ("`run`'s line is `b`", "[run]'s line is [b]"),
        ("To repeat it: gpulab-rocm try '/a `b` c'", "To repeat it: [gpulab-rocm try '/a `b` c']"),
        ("It says: sudo is missing.", "It says: sudo is missing."),
        ("undefined reference to `a' and `b'", "undefined reference to `a' and `b'"),
        ("/srv/a`b`c is closed, as is ` d", "/srv/a`b`c is closed, as is ` d"),
    ],
)  # fmt: skip
def test_what_is_code(text, expected):
    assert marked(text) == expected


def test_a_command_keeps_the_backticks_in_its_words():
    command = commands.line("ln", "-s", "it's `a` b", "c `d`")
    assert marked(f"Run {command} or `e`.") == f"Run {command} or [e]."
    assert marked(f"Run {command} or `e`.", command) == f"Run [{command}] or [e]."


def test_a_hosts_text_stays_text_in_code_and_in_attributes():
    page = page_after({"'\"><i>\u202e\udcff": Outcome(None, failure=Failure("See `<i>` and </script><i>\u202e."))})
    assert "See <code>&lt;i&gt;</code> and &lt;/script&gt;&lt;i&gt;?." in page
    assert [text for text in ("<i>", "\u202e", "\udcff") if text in page] == []


def test_an_uninstalled_host_shows_what_went_and_nothing_from_before(machine):
    entry = fleet.host_entry("a", Outcome(machine.gpus("gfx1031").rocm().facts()))
    removal = Removal(["the command"], ["packages, for `apt autoremove`"], is_whole=True, reboot_required=True)
    report = fleet.report([fleet.after_removal(entry, removal)])
    report = history.with_history(report, history.remembered(fleet.report([entry])))
    page = render.page(report, rows.of_report(report))
    assert verdicts_of_rows(page) == [("a", "uninstalled")]
    assert "a uninstalled Removed the command Kept packages, for apt autoremove" in words(page)
    assert ("reboot required" in page, "tensile_missing" in page) == (True, False)
