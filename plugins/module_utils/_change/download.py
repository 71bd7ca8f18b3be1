"""Has the package manager fetch all of an install before the packages in its way are removed."""

from __future__ import annotations

from typing import Sequence

from .._formats.errors import Refused
from .._formats.families import Manager
from .._probe.packages import dpkg_status
from . import packages, repository, scratch
from .changes import Changes, Result


def fetch(
    changes: Changes, manager: Manager, installing: Sequence[str], removing: Sequence[str], new_repository: str | None
) -> Result:
    """If it cannot be done, the repository that was added for it goes again: its priority would mix the sources."""
    try:
        packages.check_removal(changes, manager, removing)
        _download(changes, manager, installing, removing)
    except Refused:
        if new_repository:
            repository.remove(changes, new_repository)
        raise
    return changes.result()


def _download(changes: Changes, manager: Manager, installing: Sequence[str], removing: Sequence[str]) -> None:
    try:
        if manager == "apt":
            _apt(changes, installing, removing)
        elif manager == "dnf":
            options = ("--assumeyes", "--downloadonly", "--allowerasing", "--setopt=install_weak_deps=False")
            changes.run("dnf", "install", *options, *installing)
        elif manager == "zypper":
            going = (f"-{name}" for name in removing if name not in installing)
            options = ("--download-only", "--no-recommends", "--auto-agree-with-licenses", "--")
            changes.run("zypper", "--non-interactive", "install", *options, *installing, *going)
        else:
            changes.run("pacman", "--sync", "--downloadonly", "--noconfirm", *installing)
    except Refused as error:
        raise Refused(f"The new packages cannot all be fetched, so none of the old ones was removed. {error}") from None


def _apt(changes: Changes, installing: Sequence[str], removing: Sequence[str]) -> None:
    """apt is shown the host as it will be after the removal, since both sources use names such as hipcc."""
    going = {f"Package: {name}" for name in removing}
    staying = [each for each in dpkg_status(changes.host).split("\n\n") if each.partition("\n")[0] not in going]
    with scratch.folder(changes) as folder:
        with open(f"{folder}/status", "w", encoding="utf-8") as stream:
            stream.write("\n\n".join(staying))
        options = ("--yes", "--download-only", "--no-install-recommends", "--no-remove", "-oDir::Cache::pkgcache=")
        changes.run("apt-get", "install", *options, f"-oDir::State::status={folder}/status", *installing)
