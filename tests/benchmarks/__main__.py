"""Prints the collection's speed and memory figures. Usage: python -m benchmarks [host|commands|converged|fleet|run|report|parsers]..."""

from __future__ import annotations

import sys

from lab.hardware import Card
from lab.hosts import Lab, Machine

from . import fleet, on_host, parsers

_IN_THE_LAB = ["host", "commands", "converged", "fleet", "run", "report"]


def main(parts: list[str]) -> None:
    if "parsers" in parts:
        parsers.alone()
        parsers.through_the_facts()
    if set(parts) & set(_IN_THE_LAB):
        in_the_lab(parts)


def in_the_lab(parts: list[str]) -> None:
    lab = Lab("bench")
    lab.down()
    try:
        first = lab.start(Machine("node1", "forky-sdk", [Card("gfx1031")]))
        if "host" in parts:
            on_host.modules(lab, first)
            on_host.growth()
            on_host.programs()
        if "commands" in parts:
            fleet.ad_hoc(lab, first)
        if "converged" in parts:
            fleet.tasks_shown(lab, first)
            fleet.converged(lab, first)
        if "fleet" in parts:
            for index in range(2, 6):
                lab.start(Machine(f"node{index}", "forky-sdk", [Card("gfx1031")]))
            fleet.many_hosts(lab)
        if "run" in parts:
            on_host.command(lab)
        if "report" in parts:
            fleet.large_report()
    finally:
        lab.down()


if __name__ == "__main__":
    main(sys.argv[1:] or [*_IN_THE_LAB, "parsers"])
