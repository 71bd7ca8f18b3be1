"""Which install /opt/rocm should lead to."""

from __future__ import annotations

from ..._model.facts import Facts
from ..._model.installs import Install
from .releases import CLASSIC, Release


def path_of(release: Release) -> str | None:
    if release.scheme is None:
        return None
    if release.scheme == CLASSIC:
        return f"/opt/rocm-{release.version}"
    return f"/opt/rocm/core-{release.series}"


def blocks(facts: Facts, release: Release) -> bool:
    """TheRock's packages would unpack through a classic /opt/rocm link."""
    is_link = any(each.kind == "link" and each.source == "/opt/rocm" for each in facts.references)
    return is_link and release.is_therock


def target(facts: Facts, release: Release, is_named: bool, installing: bool) -> str | None:
    """None leaves the link alone. One that works moves only for a release that was named or is new."""
    path = path_of(release)
    if path and release.is_therock and facts.active and facts.active.path == path and _lacks_links(facts, facts.active):
        return path
    is_kept = not is_named and facts.active is not None and facts.active.path == path
    if path is None or (is_kept and present_target(facts)):
        return repair(facts)
    return _unless_in_place(facts, path, installing)


def despite_extras(facts: Facts, release: Release) -> str | None:
    """Where the link has to lead after an install of other releases, whose packages would take it."""
    path = present_target(facts) or path_of(release)
    return path and _unless_in_place(facts, path, installing=True)


def present_target(facts: Facts) -> str | None:
    return next((each.path for each in facts.installs if each.usable and _is_linked(each)), None)


def repair(facts: Facts) -> str | None:
    """A link that is missing or dangles goes to the active install."""
    install = facts.active
    is_broken = any(each.id in ("link_dangling", "link_missing") for each in facts.findings)
    if is_broken and install and install.protected and install.path.startswith("/opt/rocm-"):
        return _unless_in_place(facts, install.path, installing=False)
    return None


def _lacks_links(facts: Facts, install: Install) -> bool:
    """Removing one target's package of TheRock can take the links of its whole release along."""
    needed = {"/opt/rocm/core", "/opt/rocm/lib", *(["/opt/rocm/bin"] if install.compiler else [])}
    return not needed <= {each.source for each in facts.references if each.kind == "link" and each.resolved}


def _is_linked(install: Install) -> bool:
    return bool({"/opt/rocm", "/opt/rocm/core"} & set(install.aliases))


def _unless_in_place(facts: Facts, path: str, installing: bool) -> str | None:
    if any(each.path == "/opt/rocm" for each in facts.installs):
        return None  # a real folder, which is someone else's
    in_place = any(each.path == path and _is_linked(each) for each in facts.installs)
    return path if installing or not in_place else None
