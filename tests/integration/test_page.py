"""The report page with 1,000 hosts, in a real browser."""

import html
import json
import os
import re
import subprocess

from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, render, rows

from unit.fleets import made_up_fleet

USE_THE_PAGE = """<script>
const hosts = () => [...document.querySelectorAll("#gpus tbody tr")].filter(row => row.offsetHeight).map(row => row.cells[0].textContent);
const type = text => { search.value = text; search.dispatchEvent(new Event("input")); };
const seen = {all: new Set(hosts()).size};
seen.fits = document.querySelector(".scroll").scrollWidth <= document.querySelector(".scroll").clientWidth;
headings[0].click(); headings[0].click();
seen.descending = hosts()[0];
type("GFX1031 node-99");
seen.filtered = hosts();
seen.programs = [...document.querySelectorAll("#programs > details")].filter(each => each.offsetHeight).map(each => each.dataset.host);
type("");
document.querySelector(".tile.unreachable").click();
seen.unreachable = hosts().length;
seen.injected = document.querySelectorAll("img").length;
seen.requests = performance.getEntriesByType("resource").length;
document.body.innerHTML = "<pre></pre>";
document.querySelector("pre").textContent = JSON.stringify(seen);
</script>"""
CHROMIUM = [
    "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", *(["--no-sandbox"] if os.geteuid() == 0 else []),
]  # fmt: skip


def test_it_sorts_and_filters(tmp_path):
    hosts = made_up_fleet(tmp_path, 999)
    report = fleet.report([*hosts, fleet.host_entry("a", Outcome(None, failure=Failure("<img src=x>")))])
    (tmp_path / "page.html").write_text(render.page(report, rows.of_report(report)) + USE_THE_PAGE)
    command = [
        *CHROMIUM,
        f"--user-data-dir={tmp_path}/profile",
        "--window-size=1280,900",
        "--dump-dom",
        (tmp_path / "page.html").as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    matching = [
        host.name
        for host in hosts
        if "node-99" in host.name and host.rocm and "gfx1031" in [gpu.gfx for gpu in host.rocm.gpus]
    ]
    assert json.loads(html.unescape(re.search("<pre>(.*)</pre>", page)[1])) == {
        "all": 1000, "descending": "node-999", "filtered": matching[::-1], "programs": matching,
        "unreachable": report.summary["unreachable"], "fits": True, "injected": 0, "requests": 0,
    }  # fmt: skip
    assert matching
