"""Bookkeeping around the package manager: which packages are ours, and what may be removed."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Sequence

from ..._advice.sdk import ownership
from ..._advice.sdk.candidates import Candidate
from ..._formats.errors import Refused
from ..._formats.families import Manager
from ..._formats.text.lists import some
from ..._model.installs import Package
from ..._model.managed import HEADER, MARK
from ..._model.state import Owner, Packages, put
from ..._probe.machine import reboot
from ..._probe.sdk import dependencies
from ..._probe.sdk import packages as probe
from ..changes import Changes, Result
from . import general_packages, holds
from .package_queries import Queries

PACKAGE_CACHE = f"/var/cache/{MARK}/packages"
APT = ("apt-get", "--yes", "--quiet", "-oDPkg::Lock::Timeout=600")
# For after an interruption, when apt does nothing more.
DPKG = ("dpkg", "--force-confdef", "--force-confold")
_KEEP_CONFIGURATION = ("-oDPkg::Options::=--force-confdef", "-oDPkg::Options::=--force-confold")
INSTALL: dict[Manager, Sequence[str]] = {
    "apt": (*APT, *_KEEP_CONFIGURATION, "install", "--no-install-recommends", "--no-remove"),
    "dnf": ("dnf", "install", "--assumeyes", "--setopt=install_weak_deps=False"),
    "zypper": ("zypper", "--non-interactive", "install", "--no-recommends", "--auto-agree-with-licenses"),
    "pacman": ("pacman", "--sync", "--noconfirm"),
}
_MOST_NAMED = 4
_DRY_REMOVAL: dict[Manager, list[str]] = {
    "apt": ["dpkg", "--no-act", "--force-hold", "--remove"],
    "pacman": ["pacman", "--remove", "--print"],
}


def check_removal(changes: Changes, manager: Manager, removing: Sequence[str]) -> None:
    if removing:
        try:
            changes.run(*_DRY_REMOVAL.get(manager, ["rpm", "--erase", "--test"]), *removing)
        except Refused as error:
            raise Refused(f"Other packages depend on ones that were to be removed, so none was. {error}") from None


def spare_running_jobs(changes: Changes, manager: Manager, removing: Sequence[str], installing: Sequence[str]) -> None:
    """Ends the module where a transaction would remove or replace a package on a busy host."""
    if removing:
        changes.require_idle(f"removing {_some(removing)}")
    elif installing and changes.busy_with():
        replaced = _replaced(changes, manager, installing)
        if replaced:
            changes.require_idle(f"installing {_some(installing)}, which replaces {_some(replaced)}")


def _replaced(changes: Changes, manager: Manager, installing: Sequence[str]) -> list[str]:
    """A package file may be an older version, for which a dry run fails."""
    named = [identity(changes, manager, path)[0] for path in installing if path.startswith("/")]
    present = [name for name in named if versions(changes, manager, name)]
    try:
        return present or Queries(changes, manager).replaced_by(installing)
    except Refused:
        if changes.check_mode:  # it has added no repository, and has said that it could not verify the install
            return []
        raise


def _some(names: Sequence[str]) -> str:
    return some([os.path.basename(name) for name in names], _MOST_NAMED)


def begin(
    changes: Changes,
    owner: Owner,
    manager: Manager,
    removing: Sequence[str],
    installing: Sequence[str],
    prerequisites: Sequence[str] = (),
) -> Result:
    """Close what an interrupted run left open. Then note what is there, and what is about to be asked for.

    The `prerequisites` are general packages that are installed along with those.
    """
    check_removal(changes, manager, removing)
    spare_running_jobs(changes, manager, removing, installing)
    if changes.check_mode and (removing or installing):
        changes.note("packages", *("".join(f"{name}\n" for name in names) for names in (removing, installing)))
    asked = [identity(changes, manager, name)[0] if name.startswith("/") else name for name in installing]
    holds.lift(changes, manager, Candidate("", asked, removing))
    found = installed(changes)
    staying = sorted({each.name for each in ownership.concerning(owner, found)} - set(removing))
    bringing = []
    if manager == "apt":
        named = [*asked, *prerequisites, *_needed_by_files(changes, installing)]
        bringing = general_packages.to_bring(changes, named, changes.state.packages.get(owner))
    with changes.recording() as state:
        added = ownership.owned(owner, state.packages.get(owner), found)
        entry = Packages(added) if removing and not asked else Packages(added, staying, asked)
        state.packages[owner] = entry._replace(bringing=bringing)
    general_packages.keep(changes, owner, bringing)
    if owner == "driver" and (removing or installing):
        changes.file(reboot.DRIVER_NOTE, f"{HEADER}\n")
    return changes.result()


def _needed_by_files(changes: Changes, installing: Sequence[str]) -> list[str]:
    """Ansible asks apt for these by name. A file may be an older version, for which a dry run fails."""
    files = [name for name in installing if name.startswith("/")]
    with suppress(Refused):
        return Queries(changes, "apt").added_by_apt(files) if files else []
    return []


def finish(changes: Changes, owner: Owner) -> Result:
    general_packages.mark(changes, changes.state.packages.get(owner, Packages([])).bringing)
    with changes.recording() as state:
        entry = state.packages.get(owner)
        added = ownership.owned(owner, entry, installed(changes), finished=True)
        put(state.packages, owner, Packages(added) if added else None)
    changes.changed = entry is not None
    return changes.result(added=added)


def record_extras(changes: Changes, versions: Sequence[str]) -> Result:
    if list(changes.state.extra_versions) != list(versions):
        changes.describe("extra releases", ", ".join(versions) or "none")
        with changes.recording() as state:
            state.extra_versions = list(versions)
    return changes.result()


def forget_sdk(changes: Changes) -> Result:
    """For an SDK that stays, and of which no package is ours."""
    general_packages.let_go(changes, "sdk")
    return record_extras(changes, [])


def installed(changes: Changes) -> list[Package]:
    found = probe.probe(changes.host)
    if found is None:
        raise Refused("The package database cannot be read.")
    return dependencies.with_needs(changes.host, found)


def identity(changes: Changes, manager: Manager, path: str) -> tuple[str, str]:
    if manager == "apt":
        output = changes.run("dpkg-deb", "--show", "--showformat=${Package} ${Version}", path)
    else:
        output = changes.run("rpm", "-qp", "--nosignature", "--qf", "%{NAME} %{VERSION}-%{RELEASE}", path)
    name, version = output.split()[-2:]
    return name, version


def versions(changes: Changes, manager: Manager, name: str) -> list[str]:
    try:
        if manager == "apt":
            rows = changes.run("dpkg-query", "--show", r"--showformat=${db:Status-Status} ${Version}\n", name)
            return [row.split()[1] for row in rows.splitlines() if row.startswith("installed ")]
        return changes.run("rpm", "-q", "--qf", r"%{VERSION}-%{RELEASE}\n", name).split()
    except Refused:
        return []
