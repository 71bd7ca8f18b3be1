"""What the SDK's tasks do in an upgrade: go forward, go back, and remove the other releases."""

from __future__ import annotations

import re
from dataclasses import replace

from ....module_utils._advice.sdk import in_use, package_names, releases, sdk_link
from ....module_utils._advice.sdk.candidates import Candidate
from ....module_utils._formats import families
from ....module_utils._formats.errors import Refused
from ....module_utils._formats.families import Manager
from ....module_utils._formats.text import commands
from ....module_utils._model.facts import Facts
from ....module_utils._model.managed import RUN_SITE
from ....module_utils._model.state import Upgrade
from ..._standing import Target
from .. import sdk, transaction
from ..sdk import SdkPlan
from ..transaction import Transaction
from . import target as targets

_PUT_BACK: dict[Manager | None, tuple[str, ...]] = {
    "apt": ("apt-get", "install", "--reinstall", "--allow-downgrades", "--allow-change-held-packages"),
}
_PUT_BACK_RPMS = ("rpm", "--upgrade", "--oldpackage", "--replacepkgs")


def forward(facts: Facts, variables: sdk.Variables, target: Target) -> SdkPlan:
    """The old release stays, whatever rocm_sdk_remove_others says."""
    if target.newer is not None:
        plan = replace(sdk.as_it_is(facts, variables), packages=_replacement(facts, target))
    else:
        plan = _beside(facts, variables, target)
    local = targets.local_packages(facts)
    going = [name for name in plan.packages.remove if name in local]
    if going:
        raise Refused(
            f"The migration would remove the local package {going[0]}. "
            f"Take it out of rocm_sdk_local_packages, and run {RUN_SITE} with the present rocm_sdk_version."
        )
    spared = [package_names.KERNEL, rf"{package_names.DKMS}\S*", *map(re.escape, local)]
    candidates = [each._replace(spares=spared) for each in plan.packages.candidates]
    return replace(plan, packages=replace(plan.packages, candidates=candidates))


def back(facts: Facts, variables: sdk.Variables) -> SdkPlan:
    """To the install that the record names. What the upgrade has added goes, so that the next try fetches it anew."""
    before = targets.origin(facts)
    added = [name for name in transaction.owned_by(facts, "sdk") if name not in before.packages]
    if not any(each.path == before.path and each.usable for each in facts.installs):  # a migration has removed it
        alone: sdk.Variables = {**variables, "rocm_sdk_extra_versions": []}  # the list may suit only the new one
        plan = sdk.for_release(facts, alone, before.source, before.version if before.source == "amd" else None)
    elif before.source == "distro":
        plan = sdk.as_it_is(facts, variables)
    else:
        plan = _without(facts, sdk.as_it_is(facts, variables), before, added)
    return replace(plan, local_packages=[], notes=[])


def tidying(facts: Facts, variables: sdk.Variables) -> SdkPlan | None:
    """None where there is no other release to remove, nor anything that a removal has left."""
    active, local = facts.active, targets.local_packages(facts)
    if not (variables["rocm_sdk_remove_others"] and active and active.layout != "distro"):
        return None
    plan = sdk.for_release(facts, variables, "amd", active.version, remove_others=True)
    going = plan.packages.afterwards.remove if plan.packages.afterwards else []
    theirs = [name for name in going if name in local]
    if theirs:
        raise Refused(
            f"rocm_sdk_remove_others would remove the local package {theirs[0]}, so the other releases stay. "
            f"Take it out of rocm_sdk_local_packages, and run {RUN_SITE}."
        )
    has_work = plan.packages.has_work() or facts.leftovers
    return replace(plan, notes=[]) if has_work else None


def has_arrived(facts: Facts, target: Target) -> bool:
    """Someone's ROCM_PATH, or a folder in the place of /opt/rocm, can keep the old release in use."""
    active = facts.active
    if active is None or (active.layout == "distro") != (target.source == "distro"):
        return False
    return target.source == "distro" or any(targets.is_release(active.version, each) for each in target.versions)


def replaced(facts: Facts) -> str | None:
    """Where packages were replaced in place: which, and how to put them back."""
    before, now = targets.origin(facts), sdk.rocm_packages(facts)
    if not before.saved or sdk.is_as_before(facts, before):
        return None
    versions = [
        f"{name} {before.packages[name]} by {now.get(name, 'nothing')}" if name in before.packages else name
        for name in before.saved
    ]
    program = _PUT_BACK.get(families.named(facts.system.family).manager, _PUT_BACK_RPMS)
    command = commands.line(*program, *(path for paths in before.saved.values() for path in paths))
    return (
        f"These were replaced: {', '.join(versions)}. To put them back, run this on the host as root, "
        f"and then {RUN_SITE}: {command}"
    )


def cautions(facts: Facts, variables: sdk.Variables, target: Target) -> list[str]:
    """What to know before the move."""
    before, said = targets.origin(facts), []
    if target.newer is not None:
        said.append(
            f"The distribution's packages replace each other ({', '.join(target.newer) or 'done already'}), so there is "
            "no automatic way back. After a failure you get the command that puts the old ones back."
        )
    if targets.local_packages(facts):
        where = "" if target.newer is not None else " The new release does not use what they add to the old one."
        said.append(f"These local packages are not replaced: {', '.join(targets.local_packages(facts))}.{where}")
    if facts.driver and facts.driver.dkms_installed:
        said.append("The DKMS driver stays as it is.")
    if forward(facts, variables, target).packages.remove:
        said.append(f"ROCm {before.version} is removed first, and going back installs it anew.")
    elif target.source == "amd" and variables["rocm_sdk_remove_others"]:
        extras = sdk.with_recorded_extras(facts, variables)["rocm_sdk_extra_versions"]
        spared = ", but for those in rocm_sdk_extra_versions" if extras else ""
        said.append(f"The other releases are removed once it has passed{spared}.")
    return said


def _replacement(facts: Facts, target: Target) -> Transaction:
    """The versions are those that the canary was chosen for, whatever the lists have by now."""
    sign = "-" if families.named(facts.system.family).manager == "dnf" else "="
    exactly = [f"{name}{sign}{version}" for name, version in (target.newer or {}).items()]
    return transaction.make(facts, "sdk", Candidate("The distribution's newer ROCm", exactly, in_place=True))


def _beside(facts: Facts, variables: sdk.Variables, target: Target) -> SdkPlan:
    """A release that is installed already needs nothing from a repository, and neither does staying."""
    if target.source == "distro":
        return sdk.for_release(facts, variables, "distro", next(iter(target.versions), None))
    plans = {version: sdk.for_release(facts, variables, "amd", version) for version in target.versions}
    ways = {f"ROCm {version}": _linked(facts, plan.packages, version) for version, plan in plans.items()}
    if target.may_stay:
        ways["The ROCm that is installed"] = transaction.make(facts, "sdk")
    first, *others = ways.values()
    candidates = [next(iter(way.candidates), Candidate(title, ())) for title, way in ways.items()]
    packages = replace(first, fallbacks=others, candidates=candidates) if first.install else first
    return replace(plans[target.versions[0]], packages=packages)


def _linked(facts: Facts, packages: Transaction, version: str) -> Transaction:
    """Even where the link is in place: an earlier run may have ended before the loader learnt of that."""
    return replace(packages, link=sdk_link.target(facts, releases.like(version), is_named=True, installing=True))


def _without(facts: Facts, plan: SdkPlan, before: Upgrade, added: list[str]) -> SdkPlan:
    """The link goes back first, so that the old release works even if the removal fails."""
    first = _linked(facts, plan.packages, before.version)
    try:
        in_use.require_removable(facts, added, "Going back")
    except Refused as error:
        return replace(plan, packages=first, warnings=[str(error).removesuffix(" Nothing was changed.")])
    removal = replace(
        transaction.make(facts, "sdk", Candidate("", (), added)),
        drop_repositories=[
            name for name in transaction.repositories_of(facts, "sdk") if name not in before.repositories
        ],
        link=first.link,
    )
    return replace(plan, packages=replace(first, afterwards=removal))
