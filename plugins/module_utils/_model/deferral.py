"""Work that waits for a later run, because the host is busy."""

from __future__ import annotations

from typing import Iterable, NamedTuple, Sequence

FIX = "Run again when that has ended. To go on regardless, set rocm_when_busy: proceed."


class Deferral(NamedTuple):
    steps: Sequence[str]
    holders: Sequence[str]

    @property
    def reason(self) -> str:
        return f"The host is busy with {', '.join(self.holders)}. Deferred: {'; '.join(self.steps)}."

    @property
    def message(self) -> str:
        return f"{self.reason} {FIX}"


def merged(deferrals: Iterable[Deferral]) -> Deferral | None:
    found = list(deferrals)
    steps = dict.fromkeys(step for deferral in found for step in deferral.steps)
    holders = dict.fromkeys(holder for deferral in found for holder in deferral.holders)
    return Deferral(list(steps), list(holders)) if found else None
