"""What to ask the package manager for, so that a host has a release."""

from __future__ import annotations

from typing import Sequence

from ..._formats import families
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from . import package_names, repositories, sdk_choice, sdk_conflicts
from .candidates import Candidate, Limit
from .releases import Release
from .repository_files import Repository
from .sdk_choice import Choice


def candidate(facts: Facts, release: Release, choice: Choice) -> Candidate:
    family, removing = families.named(facts.system.family), sdk_conflicts.in_the_way(facts, release, choice)
    sdk_conflicts.require_unused(facts, release, choice, removing)
    installed = {each.name for each in facts.packages or []}
    rocm = lacking(facts, release, choice, removing)
    helpers = [*package_names.for_cxx(facts.system, choice.profile), *package_names.for_hooks(facts.system)]
    asks_the_index = bool(rocm) and release.scheme is None
    return Candidate(
        title=release.title,
        installing=[*rocm, *(name for name in helpers if name not in installed)],
        removing=removing,
        afterwards=[name for name in sdk_conflicts.of_other_releases(facts, release, choice) if name not in removing],
        extras=family.therock_needs if rocm and release.is_therock else (),
        version_of=family.rocblas if asks_the_index else None,
        limits=_limits(facts, release, choice) if asks_the_index else (),
        libdrm=libdrm(facts, release, choice) if rocm else None,
    )


def lacking(facts: Facts, release: Release, choice: Choice, removing: Sequence[str] = ()) -> list[str]:
    """The packages of a release and the profile that the host does not have, or will not have after a removal."""
    staying = {each.name for each in facts.packages or [] if each.configured and each.name not in removing}
    return [name for name in _names(facts, release, choice) if name not in staying]


def libdrm(facts: Facts, release: Release, choice: Choice) -> Repository | None:
    """apt must not get the driver's repository twice."""
    if facts.driver and facts.driver.dkms_release == release.driver:
        return None
    return repositories.for_libdrm(release, facts.system, choice.mirror)


def _names(facts: Facts, release: Release, choice: Choice) -> list[str]:
    if release.scheme is None:
        return package_names.for_distribution(facts.system, choice.profile)
    targets = _therock_targets(facts, release, choice) if release.is_therock else []
    if targets is None:
        return []
    versioned = not sdk_conflicts.is_installed_unversioned(facts, release)
    return package_names.for_amd(facts.system, choice.profile, release, targets, versioned)


def _therock_targets(facts: Facts, release: Release, choice: Choice) -> list[str] | None:
    """None where the release is installed and has no package for these GPUs. An empty list brings every target."""
    wanted, needed = sdk_choice.wanted_targets(facts, choice), sdk_choice.code_needed(release, facts, choice)
    present = package_names.therock_targets(each.name for each in facts.packages or []).get(release.series, [])
    # Others publish the targets that AMD does not, under AMD's names.
    found = list(dict.fromkeys([*needed, *(target for target in wanted if target in present)]))
    if found:
        return found
    return None if sdk_choice.kept(facts, choice) else wanted


def _limits(facts: Facts, release: Release, choice: Choice) -> list[Limit]:
    """A distribution's index can have moved on from the table."""
    limits, why_not_7 = [], sdk_choice.why_not_7(facts)
    if choice.version:
        major, minor = version_tuple(choice.version)[:2]
        why = f"rocm_sdk_version asks for {major}.{minor}."
        limits.append(Limit(since=f"{major}.{minor}", before=f"{major}.{minor + 1}", why=why))
    if why_not_7 and not choice.allow_unsupported and version_tuple(release.version) < (7,):
        limits.append(Limit(before="7", why=why_not_7))
    return limits
