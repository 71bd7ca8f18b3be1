"""Which installed packages have to go for a release."""

from __future__ import annotations

import re

from ..._formats.errors import Refused
from ..._formats.text.lists import some
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from ..._model.installs import Package
from . import in_use, releases, sdk_link, strays
from .releases import CLASSIC, Release
from .sdk_choice import Choice


def of_other_releases(facts: Facts, release: Release, choice: Choice) -> list[str]:
    """They can stay until the release is installed, and go only on request."""
    if not choice.remove_others:
        return []
    staying = _staying(release, choice)
    return [each.name for each in facts.packages or [] if all(_of_another_release(each, kept) for kept in staying)]


def _staying(release: Release, choice: Choice) -> list[Release]:
    return [release, *map(releases.like, choice.extra_versions)]


def require_unused(facts: Facts, release: Release, choice: Choice, removing: list[str]) -> None:
    """The other releases count whole, with the packages that a point upgrade left without a version in their names."""
    amds = [each for each in facts.packages or [] if each.vendor == "amd" and choice.remove_others]
    homes = [sdk_link.path_of(kept) for kept in _staying(release, choice)]
    others = [each.name for each in amds if in_use.home_of(facts, each) not in homes]
    in_use.require_removable(facts, [*removing, *others], "rocm_sdk_migrate" if removing else "rocm_sdk_remove_others")


def is_installed_unversioned(facts: Facts, release: Release) -> bool:
    """AMD's classic packages come with and without the version in their names, and the two kinds do not mix."""
    return any(
        each.name == "rocm-core"
        and each.vendor == "amd"
        and version_tuple(each.version)[:3] == version_tuple(release.version)
        for each in facts.packages or []
    )


def in_the_way(facts: Facts, release: Release, choice: Choice) -> list[str]:
    """They go only with consent."""
    names, why = rivals(facts, release)
    if choice.migrate:
        return names
    if (names or sdk_link.blocks(facts, release)) and not _is_active(facts, release):
        raise Refused(
            f"{release.title} would lay {why}. rocm_sdk_migrate: true removes "
            f"{some(names, 6) or 'the link'} first. Nothing was changed."
        )
    return []


def rivals(facts: Facts, release: Release) -> tuple[list[str], str]:
    """The packages that cannot stay beside a release, and why."""
    amd, distro = strays.sdk_packages(facts, "amd"), strays.sdk_packages(facts, "distro")
    therock = [name for name in amd if name.startswith("amdrocm")]
    classic = [name for name in amd if name not in therock]
    if release.scheme is None:
        return amd, "the distribution's packages over AMD's"
    if distro:
        return distro, "AMD's packages over the distribution's"
    if release.scheme != CLASSIC:
        return classic, "TheRock's layout over the classic /opt/rocm link"
    if therock:
        return therock, "a classic release over TheRock's /opt/rocm folder"
    unversioned = [name for name in classic if not re.search(r"[0-9]\.[0-9]+\.[0-9]+$", name)]
    why = "a second release beside packages that have no version in their names"
    return [] if is_installed_unversioned(facts, release) else unversioned, why


def _is_active(facts: Facts, release: Release) -> bool:
    active = facts.active
    if active is None:
        return False
    if release.scheme is None:
        return active.layout == "distro"
    return active.layout != "distro" and active.path == sdk_link.path_of(release)


def _of_another_release(package: Package, release: Release) -> bool:
    match = re.search(r"([0-9]+\.[0-9]+(?:\.[0-9]+)?)(?:-gfx\w+)?$", package.name)
    return package.vendor == "amd" and match is not None and not f"{release.version}.".startswith(f"{match[1]}.")
