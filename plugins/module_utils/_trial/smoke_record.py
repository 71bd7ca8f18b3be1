"""Keeps the latest outcome of each trial, and each card's last pass and speed, where every account can read them."""

from __future__ import annotations

import json
import os
import time
from typing import Mapping, NamedTuple, Sequence

from .._advice import smoke_cards
from .._advice.smoke_cards import CardTest
from .._change import files
from .._change.changes import Changes
from .._formats import times
from .._model.health.last_test import LastTest, TestedCard
from .._model.managed import SMOKE_CACHE, TRIALS_FILE, TRIALS_SCHEMA
from .._model.plain import plain
from .._model.programs import Trial
from .._model.state import Smoke
from .._probe import trials
from .._probe.health import last_tests


class Recorded(NamedTuple):
    trials: Sequence[Trial] = ()
    last_tests: Mapping[str, LastTest | None] = {}  # by address
    is_news: bool = False  # whether facts from before it are out of date, in more than times and speeds


def _now() -> str:
    return times.written(time.time())


def stamped(found: Sequence[Trial]) -> list[Trial]:
    ended = _now()
    return [trial._replace(time=ended) for trial in found]


def add(
    changes: Changes, found: Sequence[Trial], tests: Sequence[CardTest], keeps_others: bool, accept_speed: bool
) -> Recorded:
    """An account that may not write the record learns what it would hold."""
    if changes.check_mode:
        return Recorded()
    latest, cards, is_news = stamped(found), [], False
    with changes.exclusive():
        stored = last_tests.read(changes.host)
        for test in tests:
            before = last_tests.card_for(test.gpu, stored.cards)
            cards.append(smoke_cards.after(test, before, latest, _now(), accept_speed))
            then = last_tests.of_card(before, stored.trials)
            is_news |= smoke_cards.changes_findings(then, last_tests.of_card(cards[-1], latest))
        is_news = changes.may_record and (keep(changes, latest, keeps_others, cards) or is_news)
    return Recorded(latest, {card.pci: last_tests.of_card(card, latest) for card in cards}, is_news)


def keep(changes: Changes, latest: Sequence[Trial], keeps_others: bool, cards: Sequence[TestedCard] = ()) -> bool:
    """Returns whether the trials differ in more than their times. As with a log, writing counts as no change."""
    with changes.exclusive():
        before, replaced = trials.read(changes.host), {trial.identity for trial in latest}
        # A card's failure outlasts a test that skips the card.
        skipped = {card.pci for card in cards} - {trial.key for trial in latest}
        kept = [trial for trial in before if keeps_others or (trial.passed is False and trial.key in skipped)]
        after = [*(trial for trial in kept if trial.identity not in replaced), *latest]
        by_slot = {card.pci: card for card in (*last_tests.read(changes.host).cards, *cards)}
        if after or by_slot:
            with changes.recording() as state:  # by which uninstall knows that there is something to remove
                state.smoke = state.smoke or Smoke(SMOKE_CACHE)
            files.write(changes.local(TRIALS_FILE), _to_bytes(after, list(by_slot.values())), mode=0o644)
        elif changes.host.exists(TRIALS_FILE):
            os.unlink(changes.local(TRIALS_FILE))
    return _timeless(before) != _timeless(after)


def remove(changes: Changes) -> None:
    if changes.may_record and changes.host.exists(TRIALS_FILE) and changes.describe(TRIALS_FILE, "is removed"):
        os.unlink(changes.local(TRIALS_FILE))


def _to_bytes(kept: list[Trial], cards: list[TestedCard]) -> bytes:
    entries = [{name: value for name, value in entry.items() if name != "counts"} for entry in plain(kept)]
    return json.dumps({"schema": TRIALS_SCHEMA, "trials": entries, "cards": plain(cards)}, indent=1).encode() + b"\n"


def _timeless(kept: list[Trial]) -> list[str]:
    return sorted(json.dumps(plain(trial._replace(time=""))) for trial in kept)
