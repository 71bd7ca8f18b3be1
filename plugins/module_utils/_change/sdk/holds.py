"""Holds packages, releases our own holds, and has them give way to a transaction.

The record names a hold before it is made and until it is released, so the next run fixes what a killed one left.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Mapping, Sequence

from ..._advice.sdk.candidates import Candidate
from ..._advice.sdk.holds import MOST_NAMED, RELEASE, Holds
from ..._advice.sdk.package_names import DKMS
from ..._formats.errors import Refused
from ..._formats.families import Manager
from ..._formats.text.lists import some
from ..._model.state import State
from ..._probe.fs.host import Host
from ..._probe.sdk import locks, packages
from ..changes import Changes
from .package_queries import Queries

_HOLD: dict[str | None, tuple[str, ...]] = {
    "apt": ("apt-mark", "hold"),
    "dnf4": ("dnf", "versionlock", "add"),
    "dnf5": ("dnf", "versionlock", "add"),
    "zypper": ("zypper", "addlock"),
}
# dnf would fetch every repository's index, and fail where one is down.
_OPTIONS = {"dnf": ["--disablerepo=*"], "zypper": ["--non-interactive"]}
_SUBJECT = "held packages"


def settle(changes: Changes, manager: Manager, sdk: bool | None, local: Mapping[str, str] | None) -> None:
    """Hold the local packages, and ROCm's if `sdk`; release our other holds. None goes by the record."""
    now = _read(changes, manager)
    is_holding = now.record.sdk_hold is not None
    wanted = now.wanted(is_holding if sdk is None else sdk, now.record.holds if local is None else local)
    ours, to_be = now.record.our_holds, State(holds=dict(wanted.local), sdk_hold=wanted.sdk).our_holds
    releasing = sorted(name for name in ours if ours[name] != to_be.get(name))
    holding = sorted(name for name in to_be if name in releasing or name not in ours or not now.is_held_plainly(name))
    set_free = [name for name in releasing if name not in to_be and now.is_held_plainly(name)]
    if set_free:  # the next upgrade would replace them
        changes.require_idle(f"releasing the hold on {some(set_free, MOST_NAMED)}")
    if releasing or holding or is_holding != (wanted.sdk is not None):
        changes.note(_SUBJECT, _line(releasing), _line(holding))
    _release(changes, now, releasing)
    with changes.recording() as state:
        state.holds, state.sdk_hold = dict(wanted.local), wanted.sdk
    if holding and not changes.check_mode:
        _hold(changes, manager, now, {name: to_be[name] for name in holding})


def foresee(changes: Changes, installing: Sequence[str]) -> None:
    """For check mode, in which they are not there to be held."""
    coming = [name for name in installing if name == DKMS or re.match(packages.ROCM, name)]
    if coming:
        changes.note(_SUBJECT, "", f"{some(coming, MOST_NAMED)}, with the packages of ROCm that come along\n")


def lift(changes: Changes, manager: Manager, candidate: Candidate) -> None:
    """Take our holds off what a transaction names. The record keeps them, and `settle` puts them back."""
    if changes.state.our_holds and not changes.check_mode:
        now = _read(changes, manager)
        _release(changes, now, now.touched_by(candidate))


def make_way(changes: Changes, manager: Manager, candidate: Candidate) -> None:
    """Lift no more than the install needs. If it only adds, all stay. A local package's stays unless it is named."""
    lift(changes, manager, candidate)
    held = changes.state.sdk_hold
    if held and Queries(changes, manager).complaint(candidate.installing, candidate.removing):
        now = _read(changes, manager)
        _release(changes, now, [each.name for each in now.packages if each.vendor and each.name in held.packages])


def name_theirs(changes: Changes, manager: Manager, complaint: str) -> None:
    """Refuses where the package manager complains of a package that someone else holds, which can be any."""
    now, words = _read(changes, manager), re.findall(r"[\w.+-]+", complaint)
    named = {word.rsplit("-", parts)[0] for word in words for parts in (0, 1, 2)}  # rpm adds a version and a release
    found = [(each.name, lock) for each in now.packages if each.name in named for lock in now.theirs_on(each.name)]
    if found:
        raise Refused(f"No package was changed: {complaint}\n{now.in_words(found)}")


def require_free(changes: Changes, manager: Manager, candidate: Candidate) -> None:
    _read(changes, manager).require_free(candidate)


def _read(changes: Changes, manager: Manager) -> Holds:
    host = Host(changes.host.root)
    installed, found = packages.probe(host, r"\S+"), locks.probe(host, manager)
    if installed is None or found is None:
        raise Refused(f"The packages and holds of {manager} cannot be read.")
    return Holds(installed, found, changes.state)


def _line(names: Sequence[str]) -> str:
    return f"{some(names, MOST_NAMED)}\n" if names else ""


def _hold(changes: Changes, manager: Manager, before: Holds, versions: Mapping[str, str]) -> None:
    """dnf ends with success where it has locked nothing."""
    if before.locks.tool is None:
        raise Refused(f"{manager} cannot hold packages on this host.")
    _run(changes, before, _HOLD[before.locks.tool], versions)
    missed = [name for name in _read(changes, manager).lapsed() if name in versions]
    if missed:
        raise Refused(f"{manager} did not hold {some(missed, MOST_NAMED)}.")


def _release(changes: Changes, now: Holds, names: Sequence[str]) -> None:
    """Those that are ours, and in force."""
    ours = now.record.our_holds
    versions = {name: ours[name] for name in names if name in ours and now.is_held_plainly(name)}
    if now.locks.tool == "dnf5":
        for name in [lock.names for lock in now.locks.found if lock.rule and not lock.bars_install]:
            if versions.pop(name, None):
                changes.warnings.append(f"{name} stays held: dnf5 would delete someone else's rule for it too.")
    if versions and not changes.check_mode:
        _run(changes, now, RELEASE[now.locks.tool], versions)


def _run(changes: Changes, now: Holds, command: Sequence[str], versions: Mapping[str, str]) -> None:
    """Given a bare name, dnf 4 would also take someone's line that bars another version."""
    program, *words = command
    names = [f"{name}-{version}" if now.locks.tool == "dnf4" else name for name, version in versions.items()]
    try:
        changes.run(program, *_OPTIONS.get(program, []), *words, *names)
    except Refused:
        if program != "apt-mark":
            raise
        with suppress(Refused):  # only the wait counts: apt-mark waits for no lock
            changes.run("apt-get", "check", "-oDPkg::Lock::Timeout=600")
        changes.run(program, *words, *names)
