"""Lists in messages."""

from __future__ import annotations

from typing import Sequence


def some(names: Sequence[str], most: int) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")
