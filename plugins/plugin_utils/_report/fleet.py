"""The fleet's report as data. The field names are the keys of report.json."""

from __future__ import annotations

import datetime
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from ...module_utils._formats import times
from ...module_utils._model.facts import Facts
from ...module_utils._model.gpus import Basis
from .._outcome import HostVerdict, Outcome, Removal, SmokeTest, Stop
from .._standing import Told

SCHEMA = 1
Status = Literal["ok", Stop]


class Host(NamedTuple):
    name: str
    status: Status
    error: str | None
    rocm: Facts | None
    smoke: SmokeTest | None
    verdict: HostVerdict
    seen: str | None = None  # of an earlier run's entry: when that was
    basis: Basis | None = None  # of the verdict
    upgrade: Told | None = None  # None: the run was no upgrade
    removal: Removal | None = None  # None: the run was no uninstall
    login_required: bool = False  # this run changed what a login gets

    @property
    def reboot_required(self) -> bool:
        state = self.rocm or self.removal
        return bool(state and state.reboot_required)


class Change(NamedTuple):
    """A difference from the last time that a host was seen. None: it was not there, or no longer is."""

    host: str
    what: str
    before: str | None
    after: str | None


class Difference(NamedTuple):
    """None: that host lacks it."""

    what: str
    failing: str | None
    passing: str | None


class Comparison(NamedTuple):
    """How hosts that fail differ from those most like them that pass."""

    failing: list[str]
    passing: list[str]
    card: str
    program: str | None  # what fails. None: the card's own test
    same_test: bool  # False: the passing hosts have not tried that program
    differences: list[Difference]  # the likeliest cause first
    seen: str | None  # None: the passing hosts are of this run. Else, when they were seen


class Report(NamedTuple):
    schema: int
    generated: str
    summary: dict[str, int]
    hosts: list[Host]
    earlier: Sequence[Host] = ()  # what earlier runs saw and this one did not, the newest first
    changes: Sequence[Change] = ()
    comparisons: Sequence[Comparison] = ()

    def seconds_since(self, time: str | None) -> int:
        return max(0, int(timestamp(self.generated) - timestamp(time or self.generated)))

    def age(self, time: str | None) -> str:
        """In words, and empty for this run."""
        if time is None:
            return ""
        seconds = self.seconds_since(time)
        for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
            if seconds >= length:
                return f"{counted(seconds // length, unit)} ago"
        return "under a minute ago"


def host_entry(name: str, outcome: Outcome) -> Host:
    """What is remembered of an unreachable host is not reported as its state."""
    facts, smoke, failure = outcome
    if failure:
        seen = None if failure.kind == "unreachable" else facts
        return Host(name, failure.kind, failure.msg, seen, smoke, outcome.verdict, basis=outcome.basis)
    if facts is None:
        return Host(name, "failed", "No facts were gathered.", None, smoke, outcome.verdict)
    return Host(name, "ok", None, facts, smoke, outcome.verdict, basis=outcome.basis)


def after_removal(host: Host, removal: Removal) -> Host:
    """A host that was given up is not judged, so it keeps no facts."""
    if removal.is_whole and host.status == "ok":
        return Host(host.name, "ok", None, None, None, "uninstalled", removal=removal)
    return host._replace(removal=removal)


def report(hosts: list[Host]) -> Report:
    return Report(SCHEMA, times.written(datetime.datetime.now(datetime.UTC).timestamp()), summary(hosts), hosts)


def summary(hosts: list[Host]) -> dict[str, int]:
    counts = Counter(host.verdict for host in hosts)
    return {name: counts[name] for name in get_args(HostVerdict) if counts[name]}


def timestamp(time: str) -> float:
    return datetime.datetime.fromisoformat(time).timestamp()


def is_time(text: str) -> bool:
    try:
        return timestamp(text) > 0
    except (ValueError, OverflowError):
        return False


def active_version(facts: Facts) -> str:
    if facts.active:
        return facts.active.version or "?"
    return "" if facts.knows("installs") else "?"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
