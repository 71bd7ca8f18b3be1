"""Timing, and printing a figure beside its target."""

from __future__ import annotations

import math
import signal
import statistics
import time
from collections.abc import Callable


class _Stopped(BaseException):
    """No handler in the code that is measured may catch it."""


def medians(rounds: int, *actions: Callable[[], object]) -> list[float]:
    """The actions take turns, so that a busy spell hits them alike. The first round only warms up."""
    seconds: list[list[float]] = [[] for _action in actions]
    for _round in range(rounds + 1):
        for action, taken in zip(actions, seconds, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[1:]) for taken in seconds]


def cpu_seconds(rounds: int, action: Callable[[], object], at_most: float) -> float:
    """The least of several rounds, since other work only ever adds to it. Infinite if one had to be stopped."""

    def stop(_signal: int, _frame: object) -> None:
        raise _Stopped

    before = signal.signal(signal.SIGPROF, stop)
    taken = []
    try:
        for _round in range(rounds):
            signal.setitimer(signal.ITIMER_PROF, at_most)
            started = time.thread_time()  # while the timer is set, the process's own clock moves only in ticks
            action()
            taken.append(time.thread_time() - started)
    except _Stopped:
        return math.inf
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    return min(taken)


def show(measure: str, value: float, limit: float | None, detail: str = "") -> None:
    target = "" if limit is None else f"{'met' if value <= limit else 'MISSED'}: at most {limit:g}"
    print(f"{measure:<62} {value:>7.2f}  {target:<22} {detail}", flush=True)


def ratio(measure: str, ours: float, theirs: float, limit: float | None) -> None:
    show(measure, ours / theirs, limit, f"{ours:.3f} s / {theirs:.3f} s")
