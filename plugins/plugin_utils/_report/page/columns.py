"""The columns of the page's table, and the order of each. The page sorts by rank, and never by a cell's text."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ....module_utils._formats import gfx
from ....module_utils._formats.versions import natural_key
from ....module_utils._model.findings import SEVERITIES
from .. import headlines
from ..rows import Row

# Empty for a row that has no value.
Key = Sequence[tuple[float, str]]
_WORST_FIRST = ("failed", "unreachable", "blocked", "left", "deferred", "degraded", "ready", "no_gpu", "uninstalled")


def _text(text: str) -> Key:
    return natural_key(text.casefold()) if text else ()


def _number(number: float | str | None) -> Key:
    return [(float(number), "")] if number else ()


def _target(row: Row) -> Key:
    return [gfx.sort_key(row.gfx)] if row.gfx.startswith("gfx") else ()


def _top_finding(row: Row) -> Key:
    if row.top:
        return [(SEVERITIES.index(row.top.severity), headlines.of(row.top))]
    return [(len(SEVERITIES), row.note)] if row.note else ()


KEYS: dict[str, Callable[[Row], Key]] = {
    "Host": lambda row: _text(row.host),
    "Verdict": lambda row: _number(_WORST_FIRST.index(row.verdict) + 1),
    "Basis": lambda row: _text(row.basis),
    "Card": lambda row: _text(row.card),
    "gfx": _target,
    "Memory": lambda row: _number(row.memory_bytes),
    "ROCm": lambda row: _text(row.rocm.strip("?")),
    "Route": lambda row: _text(f"{row.route} not applied" if row.awaits_route else row.route),
    "Override": lambda row: _text(row.override),
    "Smoke test": lambda row: _text(row.smoke),
    "GFLOP/s": lambda row: _number(row.gflops),
    "Top finding": _top_finding,
}


def ranks(rows: Sequence[Row]) -> list[tuple[int, ...]]:
    """For each row, its rank in each column, from 1. Equal values share one, and 0 is for no value."""
    columns = []
    for key in KEYS.values():
        keys = [tuple(key(row)) for row in rows]
        rank_of = {value: rank for rank, value in enumerate(sorted({(), *keys}))}
        columns.append([rank_of[value] for value in keys])
    return list(zip(*columns, strict=True))
