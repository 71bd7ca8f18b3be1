"""Whether an ordinary account could put its own code into an install that everyone loads."""

from __future__ import annotations

import os
import stat
from typing import Iterable, Iterator

from .host import Host
from .rights import Writers, account

_HOLD_NO_PROGRAMS = ("include", "cmake", "share")


def first_unprotected(host: Host, paths: Iterable[str], trees: Iterable[str] = ()) -> str | None:
    """The first of these paths, or of all that lies in these trees, that someone besides root can alter.

    Whoever asks is trusted too, so that a user's look at their own install finds no fault with it.
    """
    trusted = account(os.getuid())
    suspects = (path for tree in trees for path in (tree, *_suspects(host, tree)))
    return next((path for each in (paths, suspects) for path in each if _writers(host, path) - trusted), None)


def _writers(host: Host, path: str) -> Writers:
    with host.guard(path):
        return host.writers(path)
    return frozenset()  # a loop of links, which leads to no code


def _suspects(host: Host, tree: str) -> Iterator[str]:
    """Links, and what is not plainly root's. Links to folders are judged, and not entered."""
    pending = [tree]
    while pending:
        folder = pending.pop()
        with host.guard(folder):
            for entry in host.entries(folder):
                status, path = entry.stat(follow_symlinks=False), f"{folder}/{entry.name}"
                if status.st_uid or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                    yield path
                if stat.S_ISDIR(status.st_mode) and entry.name not in _HOLD_NO_PROGRAMS:
                    pending.append(path)
