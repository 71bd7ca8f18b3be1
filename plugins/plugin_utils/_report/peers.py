"""Names a GPU that is much slower than like cards. No host can see that alone."""

from __future__ import annotations

import statistics
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._advice import verdicts
from ...module_utils._advice.programs import trials
from ...module_utils._advice.rules.health.last_tests import SLOWING_CAUSES
from ...module_utils._model.facts import Facts
from ...module_utils._model.findings import SEVERITIES, Finding, Subject, by_site, finding
from ...module_utils._model.health.last_test import is_much_slower
from .._outcome import Outcome
from . import history
from .fleet import Host, Report, summary

SLOWER = "gpu_slower_than_peers"
MEANING = "The smoke test measured less than half of what like cards in the fleet reach. Only the report has it."
_FIX = by_site(
    f"{SLOWING_CAUSES}; the next smoke test measures it again. "
    f"If it is meant to be slower, list {SLOWER} in the host's rocm_ignore_findings."
)


class _Kind(NamedTuple):
    """Like cards agree in these."""

    gfx: str
    compute_units: int
    kernels: str


class _Card(NamedTuple):
    pci: str
    kind: _Kind
    gflops: float
    sustained: float  # no more than its usual speed, so that its one lucky test accuses no other card


def compared(report: Report, past: Sequence[Host] = (), ignoring: Container[str] = ()) -> Report:
    """Hosts that only an earlier run saw count as peers, so that --limit changes no verdict."""
    known = history.latest([*report.hosts, *past]).values()
    norms = _norms(card for host in known if host.with_facts for card in _cards(host.with_facts.rocm))
    hosts = [
        host if host.name in ignoring else with_findings(host, list(_slower(_cards(host.rocm), norms)))
        for host in report.hosts
    ]
    return report._replace(hosts=hosts, summary=summary(hosts))


def _cards(facts: Facts | None) -> Iterator[_Card]:
    """An integrated GPU is left out: its speed is that of its computer's memory and power budget."""
    for gpu in facts.compute_gpus if facts else []:
        test = gpu.last_test
        if test and test.gflops and test.kernels and gpu.gfx and gpu.compute_units and not gpu.integrated:
            kind = _Kind(gpu.gfx, gpu.compute_units, test.kernels)
            yield _Card(gpu.pci, kind, test.gflops, min(test.gflops, test.usual_gflops or test.gflops))


def _norms(cards: Iterable[_Card]) -> dict[_Kind, float]:
    """Of two cards the norm is the faster one. Of more, no single card sets it."""
    speeds: dict[_Kind, list[float]] = {}
    for card in cards:
        speeds.setdefault(card.kind, []).append(card.sustained)
    return {kind: statistics.median_high(found) for kind, found in speeds.items()}


def _slower(cards: Iterable[_Card], norms: dict[_Kind, float]) -> Iterator[Finding]:
    for card in cards:
        norm = norms[card.kind]
        if is_much_slower(card.gflops, norm):
            message = (
                f"{card.pci} ({card.kind.gfx}) multiplied at {card.gflops:.0f} GFLOP/s. "
                f"Other cards with its chip, compute units and kernels reach {norm:.0f}."
            )
            yield finding(SLOWER, "warning", Subject("gpu", card.pci), message, _FIX)


def with_findings(host: Host, found: list[Finding]) -> Host:
    if not (found and host.rocm and host.status == "ok"):
        return host
    findings = sorted([*host.rocm.findings, *found], key=lambda each: SEVERITIES.index(each.severity))
    facts = verdicts.with_verdicts(host.rocm, findings, "ready")
    outcome = Outcome(trials.with_bases(facts), host.smoke)
    return host._replace(rocm=outcome.facts, verdict=outcome.verdict, basis=outcome.basis)
