"""rocm_sdk: what has to be added or removed for a host to have the chosen SDK."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...module_utils._advice import package_names, repositories, sdk_choice, sdk_conflicts, sdk_link
from ...module_utils._advice.releases import Release
from ...module_utils._advice.repository_files import Repository
from ...module_utils._advice.sdk_choice import Choice
from ...module_utils._formats import families
from ...module_utils._formats.errors import Refused
from ...module_utils._probe.model import Facts
from . import shared, transaction
from .plan import Call, RolePlan
from .transaction import Transaction


class Variables(shared.Variables):
    rocm_sdk_state: shared.State
    rocm_sdk_source: sdk_choice.Source
    rocm_sdk_version: object
    rocm_sdk_local_packages: list[str]
    rocm_sdk_migrate: bool
    rocm_sdk_remove_others: bool
    rocm_sdk_allow_unsupported: bool


@dataclass(frozen=True, kw_only=True)
class SdkPlan(RolePlan):
    release_holds: bool
    packages: Transaction
    local_packages: Sequence[str]
    local_transaction: Transaction  # the tasks add the files that the host turns out to lack
    link: str | None
    restore_link: bool

    @property
    def work(self) -> bool:
        return self.has_work() or self.packages.has_steps

    def has_work(self) -> bool:
        changes_link = self.link is not None or self.restore_link
        return self.packages.has_work() or changes_link or self.release_holds or bool(self.local_packages)

    def checks(self) -> list[Call]:
        return self.packages.checks()


def plan(facts: Facts, variables: Variables) -> SdkPlan:
    choice, removing = _choice(variables), variables["rocm_sdk_state"] == "absent"
    packages, link, notes = transaction.make(facts, "sdk"), None, []
    local_packages: Sequence[str] = []
    if removing:
        packages = transaction.removal(facts, "sdk")
    elif shared.needs_rocm(facts, variables):
        local_packages = choice.local_packages
        release, reason = _release(facts, choice)
        if release is None:
            link = sdk_link.repair(facts)
        else:
            packages = _transaction(facts, release, choice)
            link = sdk_link.target(facts, release, bool(choice.version), bool(packages.install))
            notes = [reason] if packages.install or packages.remove else []
    return SdkPlan(
        release_holds=bool(facts.record.holds) and not local_packages,
        packages=packages,
        local_packages=local_packages,
        local_transaction=replace(transaction.make(facts, "sdk"), work=True),
        link=link,
        restore_link=removing and bool(facts.record.link),
        controller_files={"rocm_sdk_local_packages": local_packages},
        notes=notes,
    )


def _choice(variables: Variables) -> Choice:
    return Choice(
        source=variables["rocm_sdk_source"],
        version=sdk_choice.parse_version(variables["rocm_sdk_version"]),
        profile=variables["rocm_sdk_profile"],
        targets=shared.named_targets(variables),
        mirror=shared.mirror(variables),
        local_packages=variables["rocm_sdk_local_packages"],
        migrate=variables["rocm_sdk_migrate"],
        remove_others=variables["rocm_sdk_remove_others"],
        allow_unsupported=variables["rocm_sdk_allow_unsupported"],
    )


def _release(facts: Facts, choice: Choice) -> tuple[Release | None, str]:
    """The release and why it was chosen. None leaves the packages as they are."""
    family, distribution = families.named(facts.system.family), facts.system.distribution
    if facts.packages is None or family.manager is None:
        if sdk_choice.existing(facts):
            return None, ""
        raise Refused(f"{distribution} has no package database that can be used (apt, dnf, zypper or pacman).")
    for path in choice.local_packages:
        if not (family.package_suffix and path.endswith(family.package_suffix)):
            kind = family.package_suffix or "none are supported"
            raise Refused(f"rocm_sdk_local_packages: {path} is not a package for {distribution} ({kind}).")
    release, reason = sdk_choice.choose(facts, choice)
    if release and not sdk_choice.has_profile(release, facts, choice) and not choice.allow_unsupported:
        raise Refused(
            f"rocm_sdk_profile: the distribution's ROCm {release.version} lacks MIOpen and other parts of ml. Take the "
            "blas profile or AMD's packages (rocm_sdk_source: amd); rocm_sdk_allow_unsupported: true tries regardless."
        )
    return release, reason


def _transaction(facts: Facts, release: Release, choice: Choice) -> Transaction:
    remove = sdk_conflicts.to_remove(facts, release, choice)
    install = _to_install(facts, release, choice, remove)
    repository = _repository(facts, release, choice, bool(install))
    return replace(
        transaction.make(facts, "sdk", repository, remove, install),
        clear_link=bool(install) and sdk_link.blocks(facts, release),
        drop_repositories=_obsolete_repositories(facts, choice, repository, bool(remove)),
    )


def _to_install(facts: Facts, release: Release, choice: Choice, remove: list[str]) -> list[str]:
    if release.scheme:
        targets = [target for target in sdk_choice.wanted_targets(facts, choice) if release.covers(target)]
        versioned = not sdk_conflicts.is_installed_unversioned(facts, release)
        wanted = package_names.for_amd(facts.system, choice.profile, release, targets, versioned)
    else:
        wanted = package_names.for_distribution(facts.system, choice.profile)
    installed = {each.name: each for each in facts.packages or []}
    staying = {name for name, package in installed.items() if package.configured and name not in remove}
    compilers = package_names.for_cxx(facts.system, choice.profile)
    return [*(name for name in wanted if name not in staying), *(name for name in compilers if name not in installed)]


def _repository(facts: Facts, release: Release, choice: Choice, installing: bool) -> Repository | None:
    """It is added for an install, and kept in order once it is ours."""
    ours = transaction.repositories_of(facts, "sdk")
    if release.scheme is None or not (installing or ours):
        return None
    repository = repositories.for_sdk(release, facts.system, choice.mirror)
    return repository if installing or repository.name in ours else None


def _obsolete_repositories(facts: Facts, choice: Choice, kept: Repository | None, removing: bool) -> list[str]:
    others = [name for name in transaction.repositories_of(facts, "sdk") if kept is None or name != kept.name]
    if removing or choice.remove_others:
        return others
    # This finishes a migration that was interrupted after its removal.
    return [name for name in others if choice.migrate and not transaction.is_in_use(facts, name)]
