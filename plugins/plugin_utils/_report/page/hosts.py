"""Each host once, as the page shows and counts it: by its newest verdict, with the last facts that are known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ....module_utils._model.findings import Finding
from .. import fleet, history, problems
from ..fleet import Host, Report
from ..rows import Row


class Shown(NamedTuple):
    newest: Host
    remembered: Host | None  # the last entry with facts, where the newest has none
    rows: list[Row]

    @property
    def entries(self) -> list[Host]:
        return [self.newest, self.remembered] if self.remembered else [self.newest]

    @property
    def findings(self) -> list[tuple[Finding, str | None]]:
        """Each with the time of the earlier run that it is from."""
        return [(finding, entry.seen) for entry in self.entries for finding in problems.of(entry)]


def of_report(report: Report, rows: Iterable[Row]) -> list[Shown]:
    by_host: dict[str, list[Row]] = {}
    for row in rows:
        by_host.setdefault(row.host, []).append(row)
    known = history.latest([*report.hosts, *report.earlier])
    return [_shown(known[name], own) for name, own in by_host.items()]


def summary(shown: Sequence[Shown]) -> dict[str, int]:
    return fleet.summary([host.newest for host in shown])


def from_earlier_runs(shown: Sequence[Shown]) -> Counter[str]:
    """By verdict."""
    return Counter(host.newest.verdict for host in shown if host.newest.seen)


def count_gpus(shown: Sequence[Shown]) -> int:
    return sum(bool(row.pci) and row.route != "missing" for host in shown for row in host.rows)


def _shown(known: history.Latest, rows: list[Row]) -> Shown:
    """A host that is down keeps the rows of its cards, under the verdict and the cause that it has now."""
    if known.with_facts is None or known.with_facts is known.entry:
        return Shown(known.entry, None, rows)
    now, *cards = rows
    merged = [
        card._replace(verdict=now.verdict, basis=now.basis, problems=now.problems, note=now.note) for card in cards
    ]
    return Shown(known.entry, known.with_facts, merged or [now])
