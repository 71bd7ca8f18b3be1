"""Puts back the alternatives of TheRock's releases. Removing one target's package can drop those of its whole release."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Iterator, NamedTuple

from ..._formats.versions import version_tuple
from ..._probe.fs import protection
from ..._probe.sdk import packages
from ..changes import Changes

_HUB = "/opt/rocm"
_FOLDERS = ("bin", "lib", "include", "llvm", "amdgcn", "libexec", "share")
_PROGRAMS = ("hipcc", "hipconfig", "amdclang", "amdclang++", "rocminfo", "rocm_agent_enumerator", "rocm-smi", "amd-smi")
_VITAL = ("core", "rocm-bin", "rocm-lib")


class _Alternative(NamedTuple):
    link: str
    group: str
    target: str


def registry(changes: Changes, group: str | None) -> list[str]:
    """The lines that describe an alternatives group. The first is its mode."""
    path = (
        changes.host.first(f"/var/lib/dpkg/alternatives/{group}", f"/var/lib/alternatives/{group}") if group else None
    )
    return (changes.host.read(path) or "").splitlines() if path else []


def mend(changes: Changes) -> None:
    names = (
        re.match(r"amdrocm(?:-core)?([0-9]+\.[0-9]+)(?:-gfx|$)", each.name)
        for each in packages.probe(changes.host) or []
    )
    for series in sorted({match[1] for match in names if match}):
        _register(changes, series)
    _drop_the_gone(changes)


def _alternatives(series: str) -> Iterator[_Alternative]:
    """By the names that AMD's packages use, so that those take them over again."""
    top, major = f"{_HUB}/core-{series}", series.partition(".")[0]
    yield from (_Alternative(f"{_HUB}/{name}", name, top) for name in ("core", f"core-{major}"))
    yield from (_Alternative(f"{_HUB}/{name}", f"rocm-{name}", f"{top}/{name}") for name in _FOLDERS)
    yield from (_Alternative(f"/usr/bin/{name}", name, f"{top}/bin/{name}") for name in _PROGRAMS)


def _register(changes: Changes, series: str) -> None:
    host = changes.host
    lost = [
        each
        for each in _alternatives(series)
        if host.exists(each.target)
        and not _is_someones(changes, each.link)
        and not (host.exists(each.link) and each.target in registry(changes, each.group))
    ]
    if any(each.group in _VITAL for each in lost) and not protection.first_unprotected(
        host, [each.target for each in lost]
    ):
        for each in lost:
            changes.command("update-alternatives", "--install", *each, str(_priority(series)))


def _is_someones(changes: Changes, link: str) -> bool:
    return changes.host.exists(link) and not (changes.host.link_target(link) or "").startswith("/etc/alternatives/")


def _priority(series: str) -> int:
    """On AMD's scale, so that the newest release goes on winning."""
    major, minor = version_tuple(series)
    return min(((major - 3) * 14 + minor) * 14_000_000, 2**31 - 1)


def _drop_the_gone(changes: Changes) -> None:
    """A release's last package may not know of every link that was put back."""
    known = (
        re.fullmatch(rf"{_HUB}/core-([0-9]+\.[0-9]+)(?:/\w+)?", line)
        for group in _hub_groups(changes)
        for line in registry(changes, group)
    )
    for series in sorted({match[1] for match in known if match}):
        for each in _alternatives(series):
            if not changes.host.exists(each.target) and each.target in registry(changes, each.group):
                changes.command("update-alternatives", "--remove", each.group, each.target)
    if changes.changed and not changes.check_mode:
        with suppress(OSError), changes.inside(changes.host.way(_HUB)) as hub:  # unless it is not empty
            os.rmdir(hub)


def _hub_groups(changes: Changes) -> list[str]:
    targets = (changes.host.link_target(f"{_HUB}/{name}") or "" for name in changes.host.names(_HUB))
    return [target.rpartition("/")[2] for target in targets if target.startswith("/etc/alternatives/")]
