"""Who can alter a file."""

from __future__ import annotations

from typing import NamedTuple


class Writer(NamedTuple):
    """One account, or any member of one group, or with neither, anyone."""

    uid: int | None = None
    gid: int | None = None
