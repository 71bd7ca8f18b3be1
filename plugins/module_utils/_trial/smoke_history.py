"""Keeps what a host looked like when its smoke test last passed as a whole, and names what differs when it fails."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Mapping, NamedTuple, Sequence

from .. import _history, _inspection
from .._advice.history import hiding
from .._change import files
from .._change.changes import Changes
from .._model.facts import Facts
from .._model.history.snapshots import OF_A_PROGRAM, Listing, Passed, Snapshot
from .._model.managed import PASSED_FILE
from .._probe import trials
from .._probe.asked import Asked
from .._probe.fs.host import Host
from .._probe.health import clock
from .._probe.history import record
from .._probe.places.accounts import User

_MOST_OF_A_PROGRAM = 16 << 10  # characters. An account chooses them, and must not be able to fill the record


class Answer(NamedTuple):
    """For the test's result."""

    last_passed: str | None = None
    recent_changes: object = None
    suspects: Sequence[str] = ()
    is_news: bool = False  # whether facts from before it list changes that now are none


class Memory:
    """The host as it was before the test, and each program as it was before its run."""

    def __init__(self, changes: Changes, facts: Facts, tester: User, variables: Mapping[str, str]) -> None:
        self._changes, self._facts = changes, facts
        self._listings: dict[tuple[str, str], tuple[Listing, User]] = {}
        self._add(_history.take(changes.host, facts, variables), tester)

    def add_program(self, listings: Sequence[Listing], account: User) -> None:
        """They come from a process of that account's."""
        if len(str(listings)) <= _MOST_OF_A_PROGRAM:
            self._add([listing for listing in listings if listing.kind in OF_A_PROGRAM], account)

    def keep(self, may_drop_programs: bool) -> Answer:
        """As with a log, writing counts as no change. A test of fewer programs than the record has leaves it alone."""
        changes, host = self._changes, Host(self._changes.host.root)
        if changes.check_mode or not changes.may_record:
            return Answer()
        passed = Passed(clock.now(host).time or "", self._for_everyone(host))
        with changes.exclusive():
            before = record.read(host)
            if before and not may_drop_programs and _programs(before) - _programs(passed):
                return Answer()
            files.write(changes.local(PASSED_FILE), record.to_bytes(passed), mode=0o644)
        return Answer(passed.time, is_news=before is None or before.listings != passed.listings)

    def suspects(self, signs: Sequence[str]) -> Answer:
        host, facts = Host(self._changes.host.root), self._facts
        now = [listing for listing, _account in self._listings.values()]
        recent = _history.since(host, facts, _history.of_the_host(host), now, signs)
        environments = sorted({change.of for change in recent.changes or () if change.kind == "python"})
        if environments:  # to tell which pip to run, and as whom
            asked = Asked(users=[], workloads=environments, discover=False, with_trials=False, with_health=False)
            facts = replace(facts, python=_inspection.inspect_to_report(host, asked).python)
        found = _history.suspects(host, facts, recent)
        return Answer(recent.last_passed, found.as_data(), found.lines())

    def _add(self, listings: Snapshot, account: User) -> None:
        self._listings.update(((listing.kind, listing.of), (listing, account)) for listing in listings)

    def _for_everyone(self, host: Host) -> list[Listing]:
        def hidden(listing: Listing, account: User) -> Listing:
            return hiding.for_everyone(listing, lambda path: trials.is_public(host, path, account))

        return [hidden(*pair) for pair in self._listings.values()]


def remove(changes: Changes) -> None:
    if changes.may_record and changes.host.exists(PASSED_FILE) and changes.describe(PASSED_FILE, "is removed"):
        os.unlink(changes.local(PASSED_FILE))


def _programs(passed: Passed) -> set[str]:
    return {listing.of for listing in passed.listings if listing.kind in OF_A_PROGRAM}
