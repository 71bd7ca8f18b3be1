"""The report page with 1,000 hosts, in a real browser. test_page_of_a_run.py has the rest."""

import pytest
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, render, rows

from lab.browser import chromium
from unit.fleets import made_up_fleet

pytestmark = pytest.mark.everyday


def test_it_sorts_and_filters(tmp_path):
    hosts = made_up_fleet(tmp_path, 999)
    report = fleet.report([*hosts, fleet.host_entry("a", Outcome(None, failure=Failure("<img src=x> `<img src=y>`")))])
    (tmp_path / "page.html").write_text(render.page(report, rows.of_report(report)))
    with_the_card = [host.name for host in hosts if host.rocm and host.rocm.gpus[0].gfx == "gfx1031"]
    matching = [name for name in with_the_card if "node-99" in name]
    with chromium(tmp_path / "profile") as browser:
        browser.open(tmp_path / "page.html")
        assert len(set(browser.each("#gpus a"))) == 1000
        assert browser.each("#rows", "e.scrollWidth - e.clientWidth") == [0]
        assert browser.value("[document.images.length, performance.getEntriesByType('resource').length]") == [0, 0]
        browser.type("#search", "GFX1031, node-99")
        browser.click("#gpus th")
        browser.click("#gpus th")
        assert browser.each("#gpus a") == matching[::-1] != []
        assert browser.each("#hosts > details", "e.dataset.host") == matching
        browser.click(".tile.unreachable")
        assert len(browser.each("#gpus a")) == report.summary["unreachable"]
