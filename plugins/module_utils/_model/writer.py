"""Who can alter a file."""

from __future__ import annotations

from typing import NamedTuple, Optional


class Writer(NamedTuple):
    """One account, or any member of one group, or with neither, anyone."""

    uid: Optional[int] = None
    gid: Optional[int] = None
