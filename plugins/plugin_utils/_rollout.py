"""Whether the batches so far stop the next one."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..module_utils._formats.errors import Refused
from ..module_utils._formats.text.lists import some
from ._ledger import Entry

_MOST_NAMED = 5


def why_stopped(entries: Sequence[Entry], batch: str, typed_limit: object, fleet_size: int) -> str | None:
    """`batch` is the one that asks. Its own failures stop only the later ones."""
    limit = parse_limit(typed_limit, fleet_size)
    earlier = [entry for entry in entries if entry.batch != batch]
    failed = [entry for entry in earlier if entry.has_failed]
    if limit is not None:
        if len(failed) <= limit:
            return None
        return f"more hosts have failed than rocm_max_failures ({limit}) allows: {_names(failed)}"
    for first in {entry.batch: entry for entry in failed}.values():
        if len({entry.host for entry in earlier if entry.batch == first.batch}) == first.batch_size:
            return f"no host of an earlier batch succeeded, and {_names(_of_batch(failed, first.batch))} failed"
    return None


def parse_limit(typed: object, fleet_size: int) -> int | None:
    if typed is None or not str(typed).strip():
        return None
    found = re.fullmatch(r"([0-9]+) *(%?)", str(typed).strip().strip("'\""))
    if not found:
        raise Refused(f"rocm_max_failures: {typed!r} is not a number of hosts, such as 2, or a share, such as 10%.")
    return int(found[1]) * fleet_size // 100 if found[2] else int(found[1])


def _of_batch(entries: Sequence[Entry], batch: str) -> list[Entry]:
    return [entry for entry in entries if entry.batch == batch]


def _names(entries: Sequence[Entry]) -> str:
    return some([entry.host for entry in entries], _MOST_NAMED)
