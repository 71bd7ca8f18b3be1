"""Bookkeeping around the package manager: which packages are ours, which are held, and what may be removed."""

from __future__ import annotations

import os
from typing import Any, Sequence

from .._formats.errors import Refused
from .._probe import packages as probe
from .._probe.managed import MARK
from . import files
from .changes import Changes

PACKAGE_CACHE = f"/var/cache/{MARK}/packages"
_DRY_REMOVAL = {"apt": ["dpkg", "--no-act", "--force-hold", "--remove"], "pacman": ["pacman", "--remove", "--print"]}
_HOLD = {
    "apt": ["apt-mark", "hold"],
    "dnf": ["dnf", "versionlock", "add"],
    "zypper": ["zypper", "--non-interactive", "addlock"],
}
_RELEASE = {
    "apt": ["apt-mark", "unhold"],
    "dnf": ["dnf", "versionlock", "delete"],
    "zypper": ["zypper", "--non-interactive", "removelock"],
}


def begin(
    changes: Changes, owner: str, manager: str, removing: Sequence[str], installing: Sequence[str]
) -> dict[str, Any]:
    """Note what is there, so that whatever ROCm package appears from now on is known to be ours."""
    if removing:
        try:
            changes.run(*_DRY_REMOVAL.get(manager, ["rpm", "--erase", "--test"]), *removing)
        except Refused as error:
            raise Refused(f"Other packages depend on ones that were to be removed, so none was. {error}") from None
    if changes.check_mode and (removing or installing):
        changes.note("packages", *("".join(f"{name}\n" for name in names) for names in (removing, installing)))
    entry = changes.recorded("packages").get(owner, {})
    if "before" not in entry:  # else an interrupted run has noted it already
        changes.record("packages", owner, {"added": entry.get("added", []), "before": _installed(changes)})
    return changes.result()


def finish(changes: Changes, owner: str) -> dict[str, Any]:
    entry, now = changes.recorded("packages").get(owner, {}), _installed(changes)
    added = [name for name in now if name in entry.get("added", []) or name not in entry.get("before", now)]
    changes.record("packages", owner, {"added": added} if added else None)
    changes.changed = bool(entry)
    return changes.result(added=added)


def hold(changes: Changes, manager: str, paths: Sequence[str]) -> dict[str, Any]:
    """Hold each package file's package if that very version is installed, and release our other holds."""
    wanted = dict(_identity(changes, manager, path) for path in paths)
    absent = [path for path, name in zip(paths, wanted) if wanted[name] not in _versions(changes, manager, name)]
    to_hold = {name: version for (name, version), path in zip(wanted.items(), paths) if path not in absent}
    held = changes.recorded("holds")
    for name in [name for name in held if held[name] != to_hold.get(name)]:
        if changes.note("held packages", f"{name}\n", "") and _versions(changes, manager, name):
            changes.run(*_RELEASE[manager], name)
        changes.record("holds", name, None)
    in_force = changes.run("apt-mark", "showhold").split() if manager == "apt" else held
    for name, version in to_hold.items():
        if (held.get(name) != version or name not in in_force) and changes.note("held packages", "", f"{name}\n"):
            changes.record("holds", name, version)
            try:
                changes.run(*_HOLD[manager], name)
            except Refused:
                changes.record("holds", name, None)
                raise
    cache = changes.local(PACKAGE_CACHE)
    for path in changes.host.glob(f"{PACKAGE_CACHE}/*"):
        if path not in paths and changes.note(path, "a copied package file\n", ""):
            os.unlink(changes.local(path))
            files.prune(cache, changes.local("/var/cache"))
    return changes.result(absent=absent)


def _installed(changes: Changes) -> list[str]:
    found = probe.probe(changes.host)
    if found is None:
        raise Refused("The package database cannot be read.")
    return sorted({each.name for each in found if each.vendor or each.name.startswith("amdgpu-dkms")})


def _identity(changes: Changes, manager: str, path: str) -> tuple[str, str]:
    if manager == "apt":
        output = changes.run("dpkg-deb", "--show", "--showformat=${Package} ${Version}", path)
    else:
        output = changes.run("rpm", "-qp", "--nosignature", "--qf", "%{NAME} %{VERSION}-%{RELEASE}", path)
    name, version = output.split()[-2:]
    return name, version


def _versions(changes: Changes, manager: str, name: str) -> list[str]:
    try:
        if manager == "apt":
            rows = changes.run("dpkg-query", "--show", r"--showformat=${db:Status-Status} ${Version}\n", name)
            return [row.split()[1] for row in rows.splitlines() if row.startswith("installed ")]
        return changes.run("rpm", "-q", "--qf", r"%{VERSION}-%{RELEASE}\n", name).split()
    except Refused:
        return []
