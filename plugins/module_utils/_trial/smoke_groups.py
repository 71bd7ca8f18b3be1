"""The smoke test's part for groups that are given the GPUs: whether a member could open the devices."""

from __future__ import annotations

import errno
import os
from typing import Iterator, Sequence

from .._advice.smoke import Stage
from .._formats.text import commands
from .._model.facts import Facts
from .._model.findings import Cause
from .._model.places import Group
from .._probe.fs import bounded, rights
from .._probe.fs.host import Host
from .._probe.places import accounts
from .._probe.places.accounts import User

DENIED = "device_access_denied"


def try_one(host: Host, facts: Facts, group: Group, seconds: int, check_mode: bool) -> Stage:
    """Opens the devices as nobody, with that group's id and no other. So it needs no member, and runs no one's login."""
    paths = [device.path for device in facts.devices if device.present]
    why_not = _why_not(group, paths, check_mode)
    if why_not or group.gid is None:
        return Stage("skipped", why_not)
    gid = group.gid
    outcome = bounded.within(seconds, lambda: _failures([(path, host.local(path)) for path in paths], gid))
    if not outcome.is_complete:
        return Stage("failed", f"A process with only the id {gid} gave no answer on opening the devices.", "hang")
    if not outcome.lines:
        return Stage("correct", f"A process with only the id {gid} opened {', '.join(paths)}.")
    known = next((each for each in facts.findings if (each.id, each.subject) == (DENIED, group.name)), None)
    return Stage(
        "failed",
        f"A process with only the id {gid} cannot open {', '.join(outcome.lines)}.",
        "no_device",
        finding=Cause(known.id, known.message, known.fix) if known else None,
        command=_by_hand(gid, paths),
    )


def to_lend(host: Host, facts: Facts, user: User) -> Group | None:
    """The group that an account takes on for the test alone, where it may not open the devices without one."""
    paths = [device.path for device in facts.devices]
    if os.geteuid() != 0 or not accounts.denied(host, paths, user):
        return None
    return next((group for group in facts.groups if group.gid is not None and not group.denied), None)


def _why_not(group: Group, paths: Sequence[str], check_mode: bool) -> str:
    if check_mode:
        return "Check mode: nothing is run."
    if group.gid is None:
        return f"The group {group.name} cannot be found."
    if not paths:
        return "There are no devices to open."
    return "" if os.geteuid() == 0 else "Taking on a group's id needs root (rocm_become: true)."


def _failures(devices: Sequence[tuple[str, str]], gid: int) -> Iterator[str]:
    """It runs in a child, which gives up root for good. Each device comes with its path on this machine."""
    os.setgroups([gid])
    os.setresgid(gid, gid, gid)
    os.setresuid(rights.NOBODY, rights.NOBODY, rights.NOBODY)
    for path, local in devices:
        try:
            os.close(os.open(local, os.O_RDWR))
        except OSError as error:
            yield f"{path} ({errno.errorcode.get(error.errno or 0, error.errno)})"


def _by_hand(gid: int, paths: Sequence[str]) -> str:
    become = commands.line("sudo", "setpriv", f"--reuid={rights.NOBODY}", f"--regid={gid}", "--clear-groups")
    return f"{become} {commands.line('sh', '-c', 'for each; do : <>$each; done', 'sh', *paths)}"
