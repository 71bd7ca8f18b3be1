"""Whether an ordinary account could put its own code into what someone else loads."""

from __future__ import annotations

import os
import stat
from itertools import chain
from typing import Container, Iterable, Iterator, Mapping

from . import rights
from .host import Host
from .rights import ROOT_ALONE, Writers

_HOLD_NO_PROGRAMS = ("include", "cmake", "share")
_NEVER_LOADED = (".lock",)  # uv leaves it open to all


def first_unprotected(host: Host, paths: Iterable[str], trees: Iterable[str] = ()) -> str | None:
    """The first of these paths, or of the programs and libraries in these trees, that someone besides root can alter.

    Whoever asks is trusted too, so that a user's look at their own install finds no fault with it.
    """
    suspects = (path for path, _status in _suspects(host, trees, _HOLD_NO_PROGRAMS))
    return next((path for path in chain(paths, suspects) if _outsiders(host, path)), None)


def first_alterable(host: Host, trees: Iterable[str], trusted: Writers = ROOT_ALONE) -> str | None:
    """The same for all that lies in these trees, or will be made there. It is for the moment before they are run."""
    for path, status in _suspects(host, trees, _NEVER_LOADED, every_folder=True):
        if _outsiders(host, path) - trusted or (status and rights.opens_new_files(host.local(path), status)):
            return path
    return None


def without_alterable_paths(host: Host, variables: Mapping[str, str]) -> dict[str, str]:
    """Variables for a program that root runs: none of them names a file or a folder that others can alter."""
    kept = {}
    for name, value in variables.items():
        parts = [part for part in value.split(":") if not (part.startswith("/") and _outsiders(host, part))]
        if parts:
            kept[name] = ":".join(parts)
    return kept


def _outsiders(host: Host, path: str) -> Writers:
    with host.guard(path):
        return host.writers(path) - rights.account(host.reading_uid)
    return rights.ANYONE  # it changed while it was looked at


def _suspects(
    host: Host, trees: Iterable[str], skipped: Container[str], every_folder: bool = False
) -> Iterator[tuple[str, os.stat_result | None]]:
    """The trees, their links, and what is not plainly root's; a folder comes with its status. Links are entered."""
    pending, seen = list(trees)[::-1], set()
    yield from ((tree, None) for tree in reversed(pending))
    while pending:
        folder = pending.pop()
        own = host.stat(folder)
        if own is None or not stat.S_ISDIR(own.st_mode) or (own.st_dev, own.st_ino) in seen:
            continue
        seen.add((own.st_dev, own.st_ino))
        if every_folder:
            yield folder, own
        with host.guard(folder):
            for entry in (entry for entry in host.entries(folder) if entry.name not in skipped):
                status, path = entry.stat(follow_symlinks=False), f"{folder}/{entry.name}"
                if status.st_uid or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                    yield path, None
                if stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    pending.append(path)
