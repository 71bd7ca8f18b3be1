"""The page and the spreadsheet that the installed collection writes, in Chromium and LibreOffice.

`doctor` runs on five hosts, and then on two of them. Made-up hosts in the report's history bring the fleet to 1,000.
"""

import json
import re
import socket
import subprocess
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, render

from integration.conftest import NAME
from lab.browser import chromium
from lab.hardware import Card
from lab.hosts import Host, Lab, Machine
from unit.fleets import made_up_fleet, smoke_test

pytestmark = pytest.mark.everyday

READY, BLOCKED, DOWN, FORMULA = "ws-1", "ws-10", "ws-11", "a;=1+1;b"
LONG = "workstation" * 6 + ".teaching-lab.computer-science.university.example"
SPEEDS = [900, 0.5, 13211, 0.12, 2.5, 10]
STRAY_LINK = "/opt/rocm-5 =1+1 <img src=x>;=2+2;"
OVERRIDE = "echo HSA_OVERRIDE_GFX_VERSION=10.3.0 >> /etc/environment"
HOSTS = "#gpus a"
OPEN_ALL = "document.querySelectorAll('details').forEach(e => { e.open = true; })"
# The lowest ratio, by WCAG's formula, of any text that is shown, and whose text that is.
LOWEST_CONTRAST = """{
    const parts = colour => colour.match(/[\\d.]+/g).map(Number);
    const linear = part => part <= 10 ? part / 255 / 12.92 : ((part / 255 + 0.055) / 1.055) ** 2.4;
    const light = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
    const behind = e => { const own = parts(getComputedStyle(e).backgroundColor); return own[3] === 0 ? behind(e.parentElement) : own; };
    const opacity = e => e ? getComputedStyle(e).opacity * opacity(e.parentElement) : 1;
    const contrast = (e, pseudo) => {
        const back = behind(e), text = parts(getComputedStyle(e, pseudo).color), share = opacity(e) * (text[3] ?? 1);
        const ratio = light(back.map((part, index) => part + share * (text[index] - part))) / light(back);
        return [Math.max(ratio, 1 / ratio), e.outerHTML.slice(0, 100)];
    };
    const hasText = e => e.matches("input, select") || [...e.childNodes].some(node => node.nodeType === 3 && node.data.trim());
    const shown = [...document.querySelectorAll("body *")].filter(e => hasText(e) && e.checkVisibility());
    [...shown.map(e => contrast(e)), contrast(document.querySelector("#search"), "::placeholder")].sort((a, b) => a[0] - b[0])[0];
}"""


def history(folder):
    """One Navi 10 has the name on its box."""
    hosts = made_up_fleet(folder, 994)
    for index, gflops in enumerate(SPEEDS):
        hosts[7 * index] = hosts[7 * index]._replace(smoke=smoke_test("correct", gflops=gflops))
    facts = hosts[5].rocm
    named = replace(facts, gpus=[replace(facts.gpus[0], name="Radeon RX 5600 OEM/5600 XT / 5700/5700 XT")])
    return render.as_json(fleet.report([*hosts, hosts[5]._replace(name="named", rocm=named)]))


@pytest.fixture(scope="module")
def folder(typed, tmp_path_factory):
    lab = Lab(f"{NAME}-page")
    try:
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            lab.start(Machine(READY, "forky-sdk", [Card("gfx1031")], OVERRIDE))
            blocked = lab.start(Machine(BLOCKED, "forky-sdk", [Card("gfx1031")]))
            stray = lab.start(
                Machine("stray", "forky-sdk", [Card("gfx1031")], f"{OVERRIDE}; ln -s /opt/gone '{STRAY_LINK}'")
            )
            del lab.hosts["stray"]
            for name, port in ((FORMULA, stray.port), (LONG, blocked.port), (DOWN, blocked.port)):
                lab.add(Host(name, port))
            folder = lab.folder / "report"
            folder.mkdir()
            (folder / "report.json").write_text(history(tmp_path_factory.mktemp("made-up")))
            typed("ansible-playbook", "-i", lab.inventory, "gpulab.rocm.doctor").ok()
            lab.add(Host(DOWN, closed.getsockname()[1]))
            typed("ansible-playbook", "-i", lab.inventory, "gpulab.rocm.doctor", f"--limit={BLOCKED},{DOWN}")
        yield folder
    finally:
        lab.down()


@pytest.fixture(scope="module")
def entries(folder):
    """The newest first."""
    report = json.loads((folder / "report.json").read_text())
    assert {host["name"]: host["verdict"] for host in report["hosts"]} == {BLOCKED: "blocked", DOWN: "unreachable"}
    return [*report["hosts"], *report["earlier"]]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def page(browser, folder):
    return lambda *address, **options: browser.open(folder / "report.html", *address, **options)


def findings(entries):
    return [(host["name"], finding) for host in entries if host["rocm"] for finding in host["rocm"]["findings"]]


def having(entries, finding_id):
    return {name for name, finding in findings(entries) if finding["id"] == finding_id}


def counts_by_cause(browser):
    lines = (re.fullmatch(r"\w+ (\w+) on (\d+) hosts?", line) for line in browser.each("#causes > details > summary"))
    return {line[1]: int(line[2]) for line in lines}


def column(browser, heading):
    number = browser.each("#gpus th", "e.textContent").index(heading) + 1
    browser.click(f"#gpus th:nth-child({number})")
    return browser.each(f"#gpus td:nth-child({number})", "e.textContent.trim()")


def test_a_host_opens_to_its_installs_links_coverage_and_fixes(page, entries):
    browser = page()
    browser.click(f'#gpus [data-host="{FORMULA}"] a')
    (text,) = (" ".join(each.split()) for each in browser.each("#hosts > details"))
    facts = next(host["rocm"] for host in entries if host["name"] == FORMULA)
    assert f"/usr active {facts['installs'][0]['version']} gfx1031 tuned as gfx1030" in text
    assert f"link {STRAY_LINK} /opt/gone broken" in text
    assert {finding["fix"].replace("`", "") in text for finding in facts["findings"]} == {True}
    assert browser.value("document.images.length") == 0
    assert browser.each("#hosts", "e.getBoundingClientRect().top < innerHeight") == [True]


def test_the_tensile_table_counts_the_target_that_the_card_runs_as(page):
    cells = page().each("#coverage [data-target=gfx1031]", "[e.textContent, e.parentNode.textContent]")
    assert [cell for cell, row in cells if f"{READY} (" in row] == ["tuned as gfx1030"]
    assert [cell for cell, row in cells if BLOCKED in row] == ["missing"]


def test_every_finding_is_searched(page, entries):
    browser = page()
    for finding_id in {finding["id"] for _name, finding in findings(entries)} | {"kernels_missing"}:
        browser.type("#search", finding_id)
        assert set(browser.each(HOSTS)) == having(entries, finding_id) != set(), finding_id


def test_a_phrase_is_a_phrase(page, entries):
    browser = page()
    expected = {host["name"] for host in entries if host["rocm"] and host["rocm"]["gpus"][0]["chip"] == "Navi 10"}
    for search in ("Navi 10", " navi  10 ", '"Navi 10"', "navi 10, blocked"):
        browser.type("#search", search)
        assert set(browser.each(HOSTS)) == expected != set(), search
    browser.type("#search", "Navi 10, ready")
    assert (browser.each(HOSTS), len(browser.each("#nothing"))) == ([], 1)


def test_one_host_can_be_picked_exactly(page):
    browser = page()
    browser.type("#search", READY)
    assert set(browser.each(HOSTS)) == {READY, BLOCKED, DOWN}
    browser.click(f'#gpus [data-host="{READY}"] a')
    assert browser.each(HOSTS) == [READY]
    browser.click("#clear")
    browser.type("#search", f'"{READY}"')
    assert browser.each(HOSTS) == [READY]
    assert page("#host=a%3B%3D1%2B1%3Bb").each(HOSTS) == [FORMULA]


def test_after_a_limit_the_counts_agree_with_what_is_shown(page, entries):
    browser = page()
    verdicts = {host["name"]: host["verdict"] for host in reversed(entries)}
    tiles = dict(browser.each(".tile", "[e.dataset.state, Number(e.firstChild.textContent)]"))
    assert (tiles, len(verdicts)) == (Counter(verdicts.values()), 1000)
    assert dict(browser.each("#gpus tbody tr", "[e.dataset.host, e.cells[1].innerText]")) == verdicts
    by_cause = {finding["id"]: len(having(entries, finding["id"])) for _name, finding in findings(entries)}
    assert counts_by_cause(browser) == {**by_cause, "unreachable": tiles["unreachable"]}
    browser.click(".tile.blocked")
    shown = set(browser.each(HOSTS))
    assert len(shown) == tiles["blocked"]
    assert browser.each("#shown")[0].startswith(f"{len(shown)} of 1000 hosts")
    assert counts_by_cause(browser)["tensile_missing"] == len(shown & having(entries, "tensile_missing"))


def test_numbers_sort_as_numbers_and_empty_cells_come_last(page):
    browser, speeds = page(), [str(speed) for speed in sorted(SPEEDS)]
    assert column(browser, "GFLOP/s")[:7] == [*speeds, ""]
    assert column(browser, "GFLOP/s")[:7] == [*reversed(speeds), ""]
    assert list(dict.fromkeys(column(browser, "gfx")))[:3] == ["gfx803", "gfx90c", "gfx1010"]
    assert list(dict.fromkeys(column(browser, "Verdict"))) == ["unreachable", "blocked", "degraded", "ready"]


def test_back_shows_the_filter_that_is_applied(page):
    browser = page()

    def state():
        return browser.each("#search, #state, #host", "e.value"), browser.each(HOSTS)

    browser.click(".tile.blocked")
    browser.type("#search", "ws-")
    browser.visit("about:blank")
    browser.back()
    assert state() == (["ws-", "blocked", ""], [BLOCKED])
    browser.click(f'#gpus [data-host="{BLOCKED}"] a')
    assert state() == (["", "", BLOCKED], [BLOCKED])
    browser.back()
    assert state() == (["ws-", "blocked", ""], [BLOCKED])
    browser.back()
    assert (state()[0], len(set(state()[1]))) == (["", "", ""], 1000)


def test_print_has_all_rows_with_their_verdicts_and_all_fixes(page, entries):
    browser = page()
    rows = browser.each("#gpus tbody tr", "[e.dataset.host, e.dataset.state]")
    printed = browser.printed().replace("\f", "\n")
    on_paper = Counter(re.findall(r"^(node-\d+)\s+(?:[\w\s]{1,20}?ago\s+)?([a-z]+)", printed, re.MULTILINE))
    assert Counter((host, verdict) for host, verdict in rows if host.startswith("node-")) - on_paper == {}
    fixes = {re.sub(r"[\s`]", "", finding["fix"]) for _name, finding in findings(entries)}
    assert {fix in re.sub(r"\s", "", printed) for fix in fixes} == {True}
    assert page(width=718, media="print").value("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("width", [320, 390, 768, 1280])
def test_a_host_and_its_verdict_are_seen_together(page, width):
    together = """{
        const [host, verdict] = [e.querySelector("a"), e.cells[1].firstChild].map(each => each.getBoundingClientRect());
        return host.left >= 0 && host.right <= verdict.left && verdict.right <= innerWidth && verdict.top < host.bottom;
    }"""
    browser = page("#search=university", width=width)
    browser.value(OPEN_ALL)
    assert browser.each(HOSTS) == [LONG]
    assert browser.value("document.documentElement.scrollWidth") <= width
    assert set(browser.each(".scroll", "e.scrollWidth - e.clientWidth")) == {0}
    browser.click("#clear")
    assert set(browser.each("#gpus tbody tr", together)) == {True}


@pytest.mark.parametrize(("scheme", "media"), [("light", ""), ("dark", ""), ("dark", "print")])
def test_all_text_has_enough_contrast(page, scheme, media):
    browser = page("#search=ws-", scheme=scheme, media=media)
    browser.value(OPEN_ALL)
    ratio, element = browser.value(LOWEST_CONTRAST)
    assert ratio >= 4.5, element


def test_commands_are_code_and_the_top_finding_is_in_words(page):
    browser = page(f"#host={BLOCKED}")
    assert any(code.startswith("ansible-playbook ") for code in browser.each("#hosts p code"))
    assert "has no Tensile files" in browser.each("#gpus td:last-child")[0]
    assert (
        browser.value("[...document.querySelectorAll('p, li, td')].filter(e => e.textContent.includes('`')).length")
        == 0
    )


def formulas_in(sheet, separators, scratch):
    """Those that LibreOffice makes of it, with spaces trimmed and formulas allowed, and its number of rows."""
    options = f"{'/'.join(str(ord(each)) for each in separators)},34,76,1,,0,false,true,false,false,true,0,true"
    profile = f"-env:UserInstallation={(scratch / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        f"--infilter=CSV:{options}",
        "--convert-to",
        "fods",
        "--outdir",
        scratch,
    ]
    subprocess.run([*command, sheet], check=True, capture_output=True, timeout=300)
    table = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
    document = ElementTree.parse(scratch / f"{sheet.stem}.fods")
    formulas = [cell.get(f"{table}formula") for cell in document.iter(f"{table}table-cell")]
    return list(filter(None, formulas)), len(list(document.iter(f"{table}table-row")))


@pytest.mark.parametrize("separators", [",", ";", ",;\t", " "], ids=["comma", "semicolon", "all three", "space"])
def test_libreoffice_computes_nothing(folder, tmp_path, separators):
    (tmp_path / "control.csv").write_text(f"a{separators[0]}=1+1\n")
    assert formulas_in(tmp_path / "control.csv", separators, tmp_path)[0] == ["of:=1+1"]
    assert "=2+2" in (folder / "report.csv").read_text()
    formulas, rows = formulas_in(folder / "report.csv", separators, tmp_path)
    assert (formulas, rows > 1000) == ([], True)
