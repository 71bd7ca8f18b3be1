"""Whether an install can be removed while others stay."""

from __future__ import annotations

import re
from typing import Collection, Iterable, Iterator

from ..._formats.errors import Refused
from ..._model.facts import Facts
from ..._model.installs import CrossLink, Install, Package


def links_into(facts: Facts, install: Install) -> list[CrossLink]:
    return [link for each in facts.installs for link in each.links if link.into == install.path and link.works]


def is_leftover(facts: Facts, install: Install) -> bool:
    """It has no HIP or rocBLAS, and nothing is known to link into it or may do so."""
    others = (each for each in facts.installs if each is not install)
    return not (install.usable or links_into(facts, install) or any(each.unsearched for each in others))


def why_it_has_to_stay(facts: Facts, install: Install) -> str | None:
    """While all the others do."""
    return next(_obstacles(facts, {install.path}, [each for each in facts.installs if each is not install]), None)


def require_removable(facts: Facts, removing: Collection[str], asked_by: str) -> None:
    """Refuses to take packages out of an install that another one needs."""
    going = {home_of(facts, each) for each in facts.packages or [] if each.name in removing}
    kept = {home_of(facts, each) for each in facts.packages or [] if each.name not in removing}
    losing, staying = {path for path in going if path}, []
    for install in facts.installs:
        names = {install.path, *install.aliases}
        lost, left = sorted(filter(None, names & going)), sorted(filter(None, (names & kept) - going))
        if lost and left:
            raise _refusal(asked_by, f"{lost[0]} and {left[0]} are one folder, so both would lose their files.")
        if lost:
            losing.add(install.path)
        if not lost or names & kept:
            staying.append(install)
    for why in _obstacles(facts, losing, staying):
        raise _refusal(asked_by, why)


def home_of(facts: Facts, package: Package) -> str | None:
    """The folder that a package has its files in. AMD's name the release in their name, or else in their version."""
    if package.vendor == "distro":
        return next((each.path for each in facts.installs if each.layout == "distro"), None)
    if package.vendor is None:
        return None
    if series := re.fullmatch(r"amdrocm.*?([0-9]+\.[0-9]+)(-gfx\w+)?", package.name):
        return f"/opt/rocm/core-{series[1]}"
    named = re.search(r"([0-9])\.([0-9]+)\.([0-9]+)$", package.name)
    release = named or re.search(r"\.([3-9])0([0-9])0([0-9])-", package.version)
    return "/opt/rocm-" + ".".join(release.groups()) if release else None


def _refusal(asked_by: str, why: str) -> Refused:
    return Refused(f"{asked_by} would remove packages that have to stay. {why} Nothing was changed.")


def _obstacles(facts: Facts, losing: Collection[str], staying: list[Install]) -> Iterator[str]:
    going = [each for each in facts.installs if each.path in losing]
    for install, link in _working_links(staying):
        if link.into in losing:
            yield (
                f"{link.into} is in use: {install.path} links into it, at {link.path}. "
                "Put files of its own in the place of each such link."
            )
    for install, link in _working_links(going):
        # The package manager deletes by name, and follows a link to a folder.
        if link.kind == "folder" and any(each.path == link.into for each in staying):
            yield (
                f"Removing {install.path} can delete files of {link.into}, through the link {link.path}. "
                "Delete each such link to a folder."
            )
    for install in (*staying, *going):
        others = [each.path for each in staying] if install in going else sorted(losing)
        other = next((path for path in others if path != install.path), None)
        if install.unsearched and other:
            yield (
                f"Whether {install.path} links into {other} is not known, since it could not be searched "
                f"({install.unsearched}). Fix that, or check its links and remove the packages by hand."
            )


def _working_links(installs: Iterable[Install]) -> Iterator[tuple[Install, CrossLink]]:
    return ((install, link) for install in installs for link in install.links if link.works)
