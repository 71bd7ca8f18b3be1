"""Gives groups the GPUs: by an ACL now, and by a udev rule whenever the devices are made anew."""

from __future__ import annotations

import errno
import inspect
from typing import Mapping, Sequence

from ..._formats.errors import Refused
from ..._model.managed import HEADER, MARK, OWN_FOLDER
from ..._model.state import Admitted
from ..._probe.machine import gpus
from ..._probe.places import accounts
from .. import own_files
from ..changes import Changes
from ..interpreter import NO_PYTHON, system_python
from ..own_files import File
from . import acl

RULES = f"/etc/udev/rules.d/99-{MARK}.rules"
SCRIPT = f"{OWN_FOLDER}/admit.py"
# A partition's render node belongs to a device of its own.
_DEVICES = (
    'SUBSYSTEM=="kfd", KERNEL=="kfd"',
    'SUBSYSTEM=="drm", KERNEL=="renderD*", DRIVERS=="amdgpu"',
    'SUBSYSTEM=="drm", KERNEL=="renderD*", KERNELS=="amdgpu_xcp*"',
)


def decide(changes: Changes, names: Sequence[str], exclusive: bool) -> dict[str, Admitted]:
    """The groups that are to have the devices. It changes nothing."""
    before = changes.state.admitted
    wanted = {} if exclusive else dict(before)
    for name in names:
        gid = accounts.find_group(changes.host, name)
        if gid is None and name not in before:
            raise Refused(f"There is no group {name!r}. Nothing was changed.")
        if gid is None:
            changes.warnings.append(f"The group {name} cannot be found, and keeps its access as {before[name].gid}.")
        wanted[name] = before[name] if gid is None else _as_found(changes, gid, before)
    if wanted and not system_python(changes.host):
        raise Refused(f"udev cannot give groups the devices after a reboot: {NO_PYTHON}. Nothing was changed.")
    return wanted


def ensure(changes: Changes, wanted: dict[str, Admitted]) -> None:
    """A name that now has another number loses the old one, which may be another group's by then."""
    before, gids = changes.state.admitted, sorted({each.gid for each in wanted.values()})
    for name, each in before.items():
        if each.gid not in gids:
            _withdraw(changes, name, each)
    with changes.recording() as state:
        state.admitted = {**before, **wanted}
    own_files.ensure(changes, _files(changes, gids))
    for path in _devices(changes):
        lacking = [gid for gid in gids if acl.given_to(changes.local(path), gid) != acl.READ_WRITE]
        if lacking and changes.note(f"ACL of {path}", "", "".join(f"group:{gid}:rw-\n" for gid in lacking)):
            acl.admit(changes.local(path), lacking)
    with changes.recording() as state:
        state.admitted = wanted


def _devices(changes: Changes) -> list[str]:
    """Every AMD GPU's, since one that is closed hides them all."""
    return [path for path in accounts.device_paths(gpus.probe(changes.host)[0]) if changes.host.exists(path)]


def _as_found(changes: Changes, gid: int, before: Mapping[str, Admitted]) -> Admitted:
    if not 0 <= gid < 2**32 - 1:
        raise Refused(f"{gid} is not the number of a group. Nothing was changed.")
    try:
        had = {path: acl.given_to(changes.local(path), gid) for path in _devices(changes)}
    except OSError as error:
        if error.errno == errno.EOPNOTSUPP:
            raise Refused("This host's /dev has no ACLs, so groups cannot be given the devices.") from None
        raise
    new = Admitted(gid, {path: bits for path, bits in had.items() if bits is not None})
    return next((each for each in before.values() if each.gid == gid), new)


def _withdraw(changes: Changes, name: str, admitted: Admitted) -> None:
    for path in _devices(changes):
        had, local = admitted.had.get(path), changes.local(path)
        is_ours = acl.given_to(local, admitted.gid) not in (None, had)
        if is_ours and changes.note(f"ACL of {path}", f"group:{admitted.gid}:rw- ({name})\n", ""):
            acl.restore(local, admitted.gid, had)


def _files(changes: Changes, gids: list[int]) -> dict[str, File | None]:
    """The rule holds numbers, since no directory answers that early in a boot."""
    if not gids:
        return {RULES: None, SCRIPT: None}
    command = " ".join([system_python(changes.host) or "", "-IS", SCRIPT, "$devnode", *map(str, gids)])
    return {
        SCRIPT: File(f"{HEADER}\n{inspect.getsource(acl)}", shown="the script by which udev sets a device's ACL"),
        RULES: own_files.text(f'ACTION!="remove", {each}, RUN+="{command}"' for each in _DEVICES),
    }
