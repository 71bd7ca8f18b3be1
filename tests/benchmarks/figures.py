"""Timing, and printing a figure beside its target."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable


def medians(rounds: int, *actions: Callable[[], object]) -> list[float]:
    """The actions take turns, so that a busy spell hits them alike. The first round only warms up."""
    seconds: list[list[float]] = [[] for _action in actions]
    for _round in range(rounds + 1):
        for action, taken in zip(actions, seconds, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[1:]) for taken in seconds]


def show(measure: str, value: float, limit: float | None, detail: str = "") -> None:
    target = "" if limit is None else f"{'met' if value <= limit else 'MISSED'}: at most {limit:g}"
    print(f"{measure:<62} {value:>7.2f}  {target:<22} {detail}", flush=True)


def ratio(measure: str, ours: float, theirs: float, limit: float | None) -> None:
    show(measure, ours / theirs, limit, f"{ours:.3f} s / {theirs:.3f} s")
