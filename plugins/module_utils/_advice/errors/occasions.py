"""The time at which a program failed, and what the kernel's log has for that time."""

from __future__ import annotations

from typing import Collection, NamedTuple, Sequence

from ..._formats import times
from ..._model.facts import Facts
from ..._model.health.incidents import KEPT_DAYS, Incident, Moment

_DAY = 86400
_SECONDS_AROUND = 120  # a ring's timeout comes up to a minute after the hang, and a job may write on as it ends
_LONGEST_SURE_SPAN = 600


class Occasion(NamedTuple):
    when: str = "at that time"
    incidents: Sequence[Incident] = ()  # of that time, the oldest first
    suspects: Sequence[Incident] = ()  # those that may be
    why_not_known: str | None = "it was not read"  # None where the log covers that time
    ended: Moment = Moment()  # what began later is no cause
    cards: Collection[str | None] = ()  # those that the program used, where that is known
    pids: Collection[int] | None = None  # its processes, likewise


UNREAD = Occasion()


def between(facts: Facts, began: Moment, ended: Moment) -> Occasion:
    found = [
        incident
        for incident in facts.incidents or []
        if not (began.is_after(incident.ended) or incident.began.is_after(ended))
        if incident.began.time or incident.began.uptime is not None
    ]
    return Occasion(incidents=found, why_not_known=_why_not_known(facts, began, ended), ended=ended)


def of_a_run(before: Facts, after: Facts, began: Moment, ended: Moment) -> Occasion:
    """What is new in the log. Its clock drifts by minutes in some months, so times are used only for root's summary."""
    if _is_read_itself(before) and _is_read_itself(after):
        earlier = set(map(_identity, before.incidents or []))
        new = [each for each in after.incidents or [] if each.this_boot and _identity(each) not in earlier]
        return Occasion("while it ran", new, why_not_known=None)
    return between(after, began, ended)._replace(when="while it ran", ended=Moment())


def of_an_error(facts: Facts, earliest: float, latest: float, now: float, booted: float | None) -> Occasion:
    """For an error between two times, which may be the same. All four are in seconds since 1970."""
    began, ended = _moment(earliest - _SECONDS_AROUND), _moment(latest + _SECONDS_AROUND)
    close = between(facts, began, ended)
    is_rebooted = booted is not None and booted > latest
    unmended = [
        incident
        for incident in facts.incidents or []
        if incident.outcome == "not_recovered" and began.is_after(incident.ended) and incident.this_boot != is_rebooted
    ]
    why_not = _why_not_known(facts, _moment(earliest), _moment(latest))
    if now - earliest > KEPT_DAYS * _DAY:
        why_not = why_not or f"incidents are kept for {KEPT_DAYS} days"
    if latest - earliest <= _LONGEST_SURE_SPAN:
        return close._replace(when=f"around {times.written(latest)}", suspects=unmended, why_not_known=why_not)
    when = f"from {times.written(earliest)} to {times.written(latest)}"
    return Occasion(when, (), [*unmended, *close.incidents], why_not, ended)


def of_an_undated_error(facts: Facts, now: float) -> Occasion:
    recent = between(facts, _moment(now - _DAY), Moment()).incidents
    return Occasion("in the last day", (), recent, _why_not_known(facts, _moment(now), _moment(now)))


def _why_not_known(facts: Facts, began: Moment, ended: Moment) -> str | None:
    log = facts.kernel_log
    if not (log and log.sources):
        return "no log is open to you"
    if log.as_of and not Moment(log.as_of).is_after(ended):
        return f"the log is closed to you, and root's summary of it ends at {log.as_of}"
    if Moment(log.since).is_after(began):
        return f"the log is whole only from {log.since} on"
    return None


def _is_read_itself(facts: Facts) -> bool:
    return bool(facts.kernel_log and facts.kernel_log.sources and not facts.kernel_log.as_of)


def _identity(incident: Incident) -> tuple[object, ...]:
    """It changes as an incident goes on. A time that is counted back from now may differ between two readings."""
    end = incident.ended
    return incident.pci, incident.kind, incident.pid, end.time if end.uptime is None else end.uptime


def _moment(seconds: float) -> Moment:
    return Moment(times.written(seconds))
