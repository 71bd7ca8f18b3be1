"""Carries a failed smoke test over from the last report, where the host has no record of it, as after a run without root."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from ...module_utils._advice import smoke
from ...module_utils._advice.programs import trials
from ...module_utils._advice.rules.trials import GPU_FIX
from ...module_utils._model.facts import Facts
from ...module_utils._model.findings import Finding, Subject, finding
from . import history, peers
from .fleet import Host, Report, summary


def carried_over(report: Report, past: Sequence[Host], ignoring: Container[str]) -> Report:
    before = {name: known.with_facts for name, known in history.latest(past).items() if name not in ignoring}
    hosts = [peers.with_findings(host, _standing(host, before.get(host.name))) for host in report.hosts]
    return report._replace(hosts=hosts, summary=summary(hosts))


def _standing(host: Host, before: Host | None) -> list[Finding]:
    facts = host.rocm
    if not (facts and before and before.rocm):
        return []
    is_told = any(each.id in (trials.FAILED, "last_smoke_test_failed") for each in facts.findings)
    was_withdrawn = before.rocm.record.smoke and not facts.record.smoke and not facts.record_error
    if is_told or was_withdrawn or _last_trial(facts) > _last_trial(before.rocm):
        return []
    untried = _untried(host, facts, before.rocm)
    failures = {each.subject: each for each in _failures(before, before.rocm)}
    # A run with no smoke test does not tell which programs are still listed.
    return [
        each for name, each in failures.items() if name in untried or not (host.smoke or each.subject_kind == "gpu")
    ]


def _last_trial(facts: Facts) -> str:
    """By the host's own clock. A later one shows that it has been tested since, from whichever controller."""
    return max((trial.time for trial in facts.trials), default="")


def _untried(host: Host, facts: Facts, then: Facts) -> set[str]:
    """The cards that are still the same, and the programs that are still listed, where this run did not test them."""
    cards = {(gpu.pci, gpu.device_id) for gpu in then.gpus}
    same_cards = {gpu.pci for gpu in facts.compute_gpus if (gpu.pci, gpu.device_id) in cards}
    if host.smoke is None:
        return same_cards
    stages = host.smoke.stages()
    return {
        name for kind, name, stage in stages if stage.result in smoke.NOT_RUN and (kind != "gpu" or name in same_cards)
    }


def _failures(before: Host, facts: Facts) -> Iterator[Finding]:
    """Those that it carried over itself, and those of its own test."""
    yield from (each for each in facts.findings if each.id == trials.FAILED)
    for kind, name, stage in before.smoke.stages() if before.smoke else []:
        if before.smoke and before.smoke.fell_short_in(stage):
            message = f"{name} failed the smoke test of {before.seen}, and has passed none since. {stage.reason}"
            yield finding(trials.FAILED, "error", Subject(kind, name), message.strip(), GPU_FIX)
