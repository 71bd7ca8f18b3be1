"""The packages besides ROCm's that a role asks apt for, such as g++. No role removes them, since others may use them.

Each is marked as automatically installed, and a file of ours keeps `apt autoremove` from it for as long as the role
needs it. A manual mark would do that too, but someone's later `apt install g++` could not be told from it.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Sequence

from ..._advice.sdk.package_names import DKMS
from ..._formats.errors import Refused
from ..._model.managed import HEADER, MARK
from ..._model.state import Owner, Packages, put
from ..._probe.fs.host import Host
from ..._probe.sdk import packages
from ..changes import Changes
from .package_queries import APT_KEEPS_NO_CACHE

KEEP_FILE = f"/etc/apt/apt.conf.d/60{MARK}-needed"
# What a role removes by itself, and a version of something that is installed.
_NOT_GENERAL = rf"{packages.ROCM}\S*|{DKMS}\S*|{packages.FOR_VENVS}|\S+=\S+"


def to_bring(changes: Changes, asked: Sequence[str], interrupted: Packages | None) -> list[str]:
    """Those that would be marked as manually installed only because we ask for them."""
    general = {name for name in asked if not re.fullmatch(_NOT_GENERAL, name)}
    present = sorted(general & _installed(changes).keys()) if general else []
    theirs = changes.run("apt-mark", *APT_KEEPS_NO_CACHE, "showmanual", *present).split() if present else []
    return sorted({*general.difference(theirs), *_left_by(changes, interrupted)})


def _left_by(changes: Changes, interrupted: Packages | None) -> Sequence[str]:
    """Unless the other packages show that our install ran, someone else may have installed these since."""
    if not (interrupted and interrupted.bringing):
        return ()
    asked, installed = {*(interrupted.installing or ()), *interrupted.bringing}, _installed(changes)
    was_cut_short = any(installed.get(name) is False for name in asked)
    has_ended = asked != set(interrupted.bringing) and asked <= installed.keys()
    return interrupted.bringing if was_cut_short or has_ended else ()


def keep(changes: Changes, owner: Owner, names: Sequence[str]) -> None:
    if names:
        with changes.recording() as state:
            state.general_packages[owner] = sorted({*state.general_packages.get(owner, ()), *names})
        _write(changes, {name for kept in state.general_packages.values() for name in kept})


def let_go(changes: Changes, owner: Owner) -> None:
    kept = changes.state.general_packages
    if owner in kept:
        _write(changes, {name for other, names in kept.items() if other != owner for name in names})
        with changes.recording() as state:
            put(state.general_packages, owner, None)


def mark(changes: Changes, names: Sequence[str]) -> None:
    present = [name for name in names if name in _installed(changes)]
    if present and not changes.check_mode:
        with suppress(Refused):  # only the wait counts: apt-mark waits for no lock
            changes.run("apt-get", "check", "-oDPkg::Lock::Timeout=600")
        changes.run("apt-mark", "auto", *present)


def _installed(changes: Changes) -> dict[str, bool]:
    """By name, whether each is configured."""
    return {each.name: each.configured for each in packages.probe(Host(changes.host.root), r"\S+") or []}


def _write(changes: Changes, names: set[str]) -> None:
    patterns = (re.sub(r"[+.]", r"[\g<0>]", name) for name in sorted(names))
    lines = [HEADER, *(f'APT::NeverAutoRemove:: "^{pattern}$";' for pattern in patterns)]
    shown = f"keeps {', '.join(sorted(names))} from being autoremoved" if names else "is removed"
    changes.file(KEEP_FILE, "".join(f"{line}\n" for line in lines) if names else None, shown)
