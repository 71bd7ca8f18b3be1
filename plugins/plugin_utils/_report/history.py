"""What a report keeps of earlier runs, and what has changed since."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...module_utils._model.facts import Facts
from .fleet import Change, Host, Report, active_version


@dataclass
class Latest:
    """A host's newest entry, its newest with facts, and its newest with a smoke test that ran. They may be one."""

    entry: Host
    with_facts: Host | None = None
    with_smoke: Host | None = None


def latest(entries: Iterable[Host]) -> dict[str, Latest]:
    """`entries` has the newest first. A smoke test of other cards than the host has now does not count.

    Nor does anything from before an uninstall.
    """
    found: dict[str, Latest] = {}
    has_other_cards, uninstalled = set(), set()
    for entry in entries:
        known = found.setdefault(entry.name, Latest(entry))
        if entry.verdict == "uninstalled":
            uninstalled.add(entry.name)
        if entry.name in uninstalled:
            continue
        if entry.rocm and known.with_facts is None:
            known.with_facts = entry
        elif entry.rocm and known.with_facts and _differ_in_cards(entry.rocm, known.with_facts.rocm):
            has_other_cards.add(entry.name)
        if entry.smoke and entry.smoke.result != "skipped" and entry.name not in has_other_cards:
            known.with_smoke = known.with_smoke or entry
    return found


def remembered(previous: Report, forget: Sequence[str] = ()) -> list[Host]:
    """The newest first."""
    past = [*(each._replace(seen=previous.generated) for each in previous.hosts), *previous.earlier]
    return [each for each in past if not any(_is_named(each.name, typed) for typed in forget)]


def with_history(report: Report, past: list[Host]) -> Report:
    before, now = latest(past), latest([*report.hosts, *past])
    changes = [change for host in report.hosts for change in _changes(host, before.get(host.name))]
    return report._replace(earlier=list(_still_needed(past, now)), changes=changes)


def _still_needed(past: list[Host], now: dict[str, Latest]) -> Iterator[Host]:
    """An entry loses its facts where there are newer ones."""
    for entry in past:
        known = now[entry.name]
        if entry is known.with_facts:
            yield entry
        elif entry is known.entry or entry is known.with_smoke:
            yield entry._replace(rocm=None)


def _is_named(name: str, typed: str) -> bool:
    return name == typed or fnmatch.fnmatchcase(name, typed)


def _differ_in_cards(*seen: Facts | None) -> bool:
    known = (facts for facts in seen if facts and facts.knows("gpus"))
    return len({tuple((gpu.pci, gpu.device_id) for gpu in facts.gpus) for facts in known}) > 1


def _changes(host: Host, before: Latest | None) -> Iterator[Change]:
    """Only what both runs saw is compared, so an unreachable host has not lost its findings."""
    old: dict[str, str] = {"verdict": before.entry.verdict} if before else {}
    new: dict[str, str] = {"verdict": host.verdict}
    earlier = before.with_facts.rocm if before and before.with_facts else None
    if earlier and host.rocm and not (earlier.not_known or host.rocm.not_known):
        old.update(_features(earlier))
        new.update(_features(host.rocm))
    if before and before.with_smoke and before.with_smoke.smoke and host.smoke and host.smoke.result != "skipped":
        old["smoke test"], new["smoke test"] = before.with_smoke.smoke.result, host.smoke.result
    for what in dict.fromkeys([*new, *old]):
        if old.get(what) != new.get(what):
            yield Change(host.name, what, old.get(what), new.get(what))


def _features(facts: Facts) -> dict[str, str]:
    features = {"ROCm": active_version(facts), "kernel": facts.system.kernel or ""}
    for gpu in facts.gpus:
        features[f"GPU {gpu.pci}"] = gpu.gfx or "unknown"
        features[f"route of {gpu.pci}"] = (gpu.route or "") if gpu.route_applied else ""
    for finding in reversed(facts.findings):  # so that the worst of each id stays
        if finding.severity != "info":
            features[f"finding {finding.id}"] = finding.severity
    return {what: value for what, value in features.items() if value}


def in_words(change: Change) -> str:
    if change.before is None:
        return f"{change.what} is new: {change.after}"
    if change.after is None:
        return f"{change.what} is gone"
    return f"{change.what} was {change.before}, and is now {change.after}"


def by_kind(changes: Iterable[Change]) -> dict[str, list[str]]:
    """Each in words, with its hosts."""
    kinds: dict[str, list[str]] = {}
    for change in changes:
        kinds.setdefault(in_words(change), []).append(change.host)
    return kinds
