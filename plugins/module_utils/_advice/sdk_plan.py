"""What has to be added or removed for a host to have the chosen SDK."""

from __future__ import annotations

import re
from typing import Any

from .._formats.errors import Refused
from .._formats.versions import version_tuple
from .._probe.model import Facts, Install, Package
from .._probe.state import Owner
from . import ownership, package_names, repositories, sdk_choice
from .releases import CLASSIC, Release
from .sdk_choice import Choice


def transaction(facts: Facts, owner: Owner, **steps: Any) -> dict[str, Any]:
    """The arguments of rocm_common's package tasks."""
    empty: dict[str, Any] = {
        "repository": None,
        "remove": [],
        "install": [],
        "files": [],
        "new_repository": None,
        "clear_link": False,
        "drop_repositories": [],
    }
    work = _is_unsettled(facts, owner) or bool(steps.get("remove") or steps.get("install"))
    if steps.get("repository"):
        steps["repository"] = {**steps["repository"], "refresh": bool(steps.get("install"))}
        if not _is_in_use(facts, steps["repository"]["name"]):
            steps["new_repository"] = steps["repository"]["name"]
    return {
        **empty,
        **steps,
        "owner": owner,
        "manager": repositories.MANAGERS.get(facts.system.family or ""),
        "work": work,
    }


def removal(facts: Facts, owner: Owner) -> dict[str, Any]:
    entry = facts.record.packages.get(owner)
    if entry and facts.packages is None:
        raise Refused("The package database cannot be read, so the packages to remove are not known.")
    ours = ownership.owned(owner, entry, facts.packages or [])
    names = [name for name in facts.record.repositories if (name == "amdgpu") == (owner == "driver")]
    return {**transaction(facts, owner, remove=ours, drop_repositories=names), "work": bool(entry)}


def _is_unsettled(facts: Facts, owner: Owner) -> bool:
    """Whether a transaction is still open, or the record names a package that someone else could bring back."""
    entry = facts.record.packages.get(owner)
    if entry is None or facts.packages is None:
        return False
    return (
        entry.before is not None
        or not entry.added
        or list(entry.added) != ownership.owned(owner, entry, facts.packages)
    )


def _is_in_use(facts: Facts, repository: str) -> bool:
    """Whether an installed release came from a repository of ours."""
    versions = [each.version or "" for each in facts.installs if each.package and each.layout != "distro"]
    return any(repository in (version, f"amdrocm-{version.partition('.')[0]}") for version in versions)


def plan(facts: Facts, choice: Choice) -> dict[str, Any]:
    if facts.packages is None or facts.system.family not in repositories.MANAGERS:
        if sdk_choice.existing(facts):
            return {"packages": transaction(facts, "sdk"), "link": _mended_link(facts), "notes": []}
        raise Refused(
            f"{facts.system.distribution} has no package database that can be used (apt, dnf, zypper or pacman)."
        )
    _check_local_packages(facts, choice)
    release, reason = sdk_choice.choose(facts, choice)
    if release is None:
        return {"packages": transaction(facts, "sdk"), "link": _mended_link(facts), "notes": []}

    if not sdk_choice.has_profile(release, facts, choice) and not choice.allow_unsupported:
        raise Refused(
            f"rocm_sdk_profile: the distribution's ROCm {release.version} lacks MIOpen and other parts of ml. Take the "
            "blas profile or AMD's packages (rocm_sdk_source: amd); rocm_sdk_allow_unsupported: true tries regardless."
        )

    installed = {each.name: each for each in facts.packages}
    core = installed.get("rocm-core")
    unversioned = (
        core is not None and core.vendor == "amd" and version_tuple(core.version)[:3] == version_tuple(release.version)
    )
    if release.scheme:
        targets = [target for target in sdk_choice.wanted_targets(facts, choice) if release.covers(target)]
        wanted = package_names.for_amd(facts.system, choice.profile, release, targets, not unversioned)
    else:
        wanted = package_names.for_distribution(facts.system, choice.profile)
    remove = _in_the_way(facts, release, choice, unversioned)
    remove += [
        each.name
        for each in facts.packages
        if choice.remove_others and _of_another_release(each, release) and each.name not in remove
    ]
    install = [name for name in wanted if name not in installed or not installed[name].configured or name in remove]
    install += [name for name in package_names.for_cxx(facts.system, choice.profile) if name not in installed]

    ours = [name for name in facts.record.repositories if name != "amdgpu"]
    repository = (
        repositories.for_sdk(release, facts.system, choice.mirror) if release.scheme and (install or ours) else None
    )
    if repository and not install and repository["name"] not in ours:
        repository = None
    others = [name for name in ours if name != (repository or {}).get("name")]
    # The second case finishes a migration that was interrupted after its removal.
    obsolete = [
        name for name in others if choice.remove_others or remove or (choice.migrate and not _is_in_use(facts, name))
    ]
    path = _path(release)
    kept = not choice.version and facts.active is not None and facts.active.path == path
    may_move_link = not kept or not any(each.usable and _is_linked(each) for each in facts.installs)
    return {
        "packages": transaction(
            facts,
            "sdk",
            repository=repository,
            remove=remove,
            install=install,
            drop_repositories=obsolete,
            clear_link=bool(install and release.scheme) and release.scheme != CLASSIC and _is_link(facts),
        ),
        "link": _link_for(facts, path, bool(install)) if path and may_move_link else _mended_link(facts),
        "notes": [reason] if install or remove else [],
    }


def _path(release: Release) -> str | None:
    if release.scheme is None:
        return None
    return (
        f"/opt/rocm-{release.version}"
        if release.scheme == CLASSIC
        else f"/opt/rocm/core-{release.version.rpartition('.')[0]}"
    )


def _is_link(facts: Facts) -> bool:
    return any(each.kind == "link" and each.source == "/opt/rocm" for each in facts.references)


def _is_linked(install: Install) -> bool:
    return bool({"/opt/rocm", "/opt/rocm/core"} & set(install.aliases))


def _link_for(facts: Facts, path: str, installing: bool) -> str | None:
    if any(each.path == "/opt/rocm" for each in facts.installs):
        return None  # a real folder, which is someone else's
    in_place = any(each.path == path and _is_linked(each) for each in facts.installs)
    return path if installing or not in_place else None


def _mended_link(facts: Facts) -> str | None:
    """For a host whose packages are left alone: a link that is missing or dangles goes to the active install."""
    broken = any(each.id in ("link_dangling", "link_missing") for each in facts.findings)
    return (
        _link_for(facts, facts.active.path, False)
        if broken and facts.active and facts.active.protected and facts.active.path.startswith("/opt/rocm-")
        else None
    )


def _in_the_way(facts: Facts, release: Release, choice: Choice, unversioned: bool) -> list[str]:
    """The packages that cannot stay beside a release. They go only with consent."""
    amd = sdk_choice.clashing(facts, "amd")
    classic, therock = ([name for name in amd if name.startswith("amdrocm") == wanted] for wanted in (False, True))
    if release.scheme is None:
        rivals, why = amd, "the distribution's packages over AMD's"
    elif sdk_choice.clashing(facts, "distro"):
        rivals, why = sdk_choice.clashing(facts, "distro"), "AMD's packages over the distribution's"
    elif release.scheme != CLASSIC:
        rivals, why = classic, "TheRock's layout over the classic /opt/rocm link"
    elif therock:
        rivals, why = therock, "a classic release over TheRock's /opt/rocm folder"
    else:
        rivals = [name for name in classic if not unversioned and not re.search(r"[0-9]\.[0-9]+\.[0-9]+$", name)]
        why = "a second release beside packages that have no version in their names"
    blocked_by_link = bool(release.scheme) and release.scheme != CLASSIC and _is_link(facts)
    if choice.migrate:
        return rivals
    active = sdk_choice.existing(facts)
    already_there = (
        active is not None
        and active.path == (_path(release) or active.path)
        and (active.layout == "distro") == (not release.scheme)
    )
    if (rivals or blocked_by_link) and not already_there:
        raise Refused(
            f"Installing ROCm {release.version} would lay {why}. rocm_sdk_migrate: true removes "
            f"{', '.join(rivals[:6]) or 'the link'}{' and more' if len(rivals) > 6 else ''} first. Nothing was changed."
        )
    return []


def _of_another_release(package: Package, release: Release) -> bool:
    match = re.search(r"([0-9]+\.[0-9]+(?:\.[0-9]+)?)(?:-gfx\w+)?$", package.name)
    return package.vendor == "amd" and match is not None and not f"{release.version}.".startswith(f"{match[1]}.")


def _check_local_packages(facts: Facts, choice: Choice) -> None:
    suffix = {"debian": ".deb", "redhat": ".rpm", "suse": ".rpm"}.get(facts.system.family or "")
    for path in choice.local_packages:
        if not suffix or not path.endswith(suffix):
            raise Refused(
                f"rocm_sdk_local_packages: {path} is not a package for {facts.system.distribution} ({suffix or 'none are supported'})."
            )
