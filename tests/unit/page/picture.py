"""Draws docs/report.png: the report page for a few made-up hosts, in Chromium.

Run it with `PYTHONPATH=tests:collections .venv/bin/python -m unit.page.picture`.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, render, rows

from lab.browser import chromium
from lab.hardware import DEVICE_IDS, Card
from lab.podman import PROJECT
from unit.machine import Machine


def made_up_hosts(folder: Path) -> dict[str, Outcome]:
    def with_card(name: str, gfx: str, card: str) -> Machine:
        names = f"1.0.0\n{DEVICE_IDS[gfx]:04X},\tC1,\tAMD Radeon {card}\n"
        return Machine(folder / name).gpus(Card(gfx, revision=0xC1)).file("/usr/share/libdrm/amdgpu.ids", names)

    machines = {
        "ws-01": with_card("1", "gfx1030", "RX 6800").rocm(),
        "ws-02": with_card("2", "gfx1031", "RX 6700 XT").rocm().env(HSA_OVERRIDE_GFX_VERSION="10.3.0"),
        "ws-03": with_card("3", "gfx1031", "RX 6700 XT").rocm(),
        "ws-04": with_card("4", "gfx803", "RX 580").trixie(),
    }
    down = Outcome(None, failure=Failure("ssh: connect to host ws-05 port 22: No route to host", "unreachable"))
    return {**{name: Outcome(machine.facts()) for name, machine in machines.items()}, "ws-05": down}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report = fleet.report([fleet.host_entry(*host) for host in made_up_hosts(folder).items()])
        (folder / "report.html").write_text(render.page(report, rows.of_report(report)))
        with chromium(folder / "profile") as browser:
            browser.call("Emulation.setScrollbarsHidden", hidden=True)
            browser.open(folder / "report.html")
            (PROJECT / "docs/report.png").write_bytes(browser.picture())


if __name__ == "__main__":
    main()
