"""Which ROCm an upgrade takes a host to."""

from __future__ import annotations

from collections.abc import Mapping

from ....module_utils._advice.sdk import available_releases, releases, sdk_choice, sdk_request
from ....module_utils._advice.sdk.releases import Release
from ....module_utils._formats import families
from ....module_utils._formats.errors import Refused
from ....module_utils._formats.families import Vendor
from ....module_utils._formats.versions import release, version_tuple
from ....module_utils._model.facts import Facts
from ....module_utils._model.state import Upgrade
from ..._standing import Target
from .. import sdk


def why_passed_over(facts: Facts, variables: sdk.Variables) -> str | None:
    active, is_resumed = facts.active, facts.record.upgrade is not None
    reasons = (
        (facts.windows, "Upgrading is not offered on Windows."),
        (not facts.compute_gpus, "It has no compute GPU on which to try an upgrade."),
        (variables["rocm_sdk_source"] == "none" or variables["rocm_sdk_state"] == "absent", "It is to have no SDK."),
        (not (active or is_resumed), "It has no ROCm to upgrade; `site` installs one."),
        (facts.system.read_only, "Its ROCm is part of a read-only image."),
        (active and not active.package and not is_resumed, "Its ROCm did not come from packages."),
        (
            families.named(facts.system.family).manager in (None, "pacman"),
            "Its system upgrades only as a whole, and that would change the kernel.",
        ),
    )
    return next((words for applies, words in reasons if applies), None)


def origin(facts: Facts) -> Upgrade:
    """How the host was when it last passed: as it is, unless an upgrade has begun."""
    if facts.record.upgrade:
        return facts.record.upgrade
    active = facts.active
    if active is None:
        raise Refused("The host no longer has a ROCm to upgrade.")
    return Upgrade(
        path=active.path,
        version=active.version or "",
        source="distro" if active.layout == "distro" else "amd",
        packages=sdk.rocm_packages(facts),
        repositories=list(facts.record.repositories),
    )


def local_packages(facts: Facts) -> list[str]:
    """They came from files of the lab's own, so a repository's package is no newer form of them."""
    return list(facts.record.holds)


def replaceable(facts: Facts, variables: sdk.Variables) -> list[str]:
    """The distribution's packages of ROCm, where the host keeps to those."""
    if (origin(facts).source, _source(facts, variables)) != ("distro", "distro"):
        return []
    local = local_packages(facts)
    return [each.name for each in facts.packages or [] if each.vendor == "distro" and each.name not in local]


def choose(facts: Facts, variables: sdk.Variables, newer: Mapping[str, str]) -> Target | None:
    """None where the host has it already. `newer` is what the host's lists have for the `replaceable` packages."""
    before, source = origin(facts), _source(facts, variables)
    version = sdk_choice.parse_version(variables["rocm_sdk_version"])
    if (before.source, source) == ("distro", "distro"):
        return _in_place(facts, version, newer)
    if version or source != before.source:
        wanted = Target(source, [version] if version else _best_of(facts, variables, source))
        is_there = source == before.source and is_release(before.version, wanted.versions[0])
        return None if is_there and not facts.record.upgrade else wanted
    later = [each.version for each in _later_releases(facts, variables, before)]
    if later:
        return Target("amd", later, may_stay=True)
    return Target("amd", [before.version]) if facts.record.upgrade else None


def is_release(installed: str | None, version: str) -> bool:
    return sdk_choice.same_version(installed or "", version, exact=not releases.like(version).is_therock)


def _source(facts: Facts, variables: sdk.Variables) -> Vendor:
    typed = variables["rocm_sdk_source"]
    return origin(facts).source if typed in ("auto", "none") else typed


def _choice(facts: Facts, variables: sdk.Variables, source: Vendor) -> sdk_choice.Choice:
    return sdk.choice_of(sdk.with_recorded_extras(facts, variables), source)


def _best_of(facts: Facts, variables: sdk.Variables, source: Vendor) -> list[str]:
    if source == "distro":
        return []
    return [each.version for each in sdk_choice.candidates(facts, _choice(facts, variables, source))]


def _in_place(facts: Facts, version: str | None, newer: Mapping[str, str]) -> Target | None:
    before, active = origin(facts), facts.active
    half_installed = {each.name: each.version for each in facts.packages or [] if each.vendor and not each.configured}
    numbered = (families.named(facts.system.family).rocblas, active.package if active else None)
    offered = next((release(newer[name]) for name in numbered if name and name in newer), None)
    coming = offered or (active.version if active else None) or before.version
    if version and not sdk_choice.same_version(coming, version, exact=False):
        if sdk_choice.same_version(before.version, version, exact=False) and not facts.record.upgrade:
            return None
        raise Refused(
            f"rocm_sdk_version asks for {version}, and the distribution's lists have ROCm {coming}. "
            "To take AMD's packages instead, set rocm_sdk_source: amd and rocm_sdk_migrate: true."
        )
    if not (newer or facts.record.upgrade):
        return None
    why_not_7 = sdk_choice.why_not_7(facts)
    if why_not_7 and version_tuple(before.version) < (7,) <= version_tuple(coming):
        raise Refused(f"The distribution's lists have ROCm {coming}. {why_not_7}")
    return Target("distro", [coming], newer={**half_installed, **newer})


def _later_releases(facts: Facts, variables: sdk.Variables, before: Upgrade) -> list[Release]:
    """The newest first. Each supports every card that the present one does, and needs no consent that is lacking."""
    choice = _choice(facts, variables, "amd")._replace(remove_others=False)

    def supported_by(candidate: Release) -> set[str]:
        return {target for target, code in sdk_choice.served_as(candidate, facts, choice).items() if code}

    needed, found = supported_by(releases.like(before.version)), []
    for candidate in reversed(available_releases.for_system(facts.system)):
        is_later = candidate.scheme and version_tuple(candidate.version) > version_tuple(before.version)
        supported = supported_by(candidate)
        if is_later and supported and supported >= needed and available_releases.spares_the_cards(facts, candidate):
            found.append(candidate)
    return [each for each in found if not sdk_request.refusal(facts, choice._replace(version=each.version))]
