"""rocm_sdk: what has to be added or removed for a host to have the chosen SDK."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...module_utils._advice.environment import selection
from ...module_utils._advice.sdk import (
    available_releases,
    extra_releases,
    in_use,
    repositories,
    sdk_choice,
    sdk_link,
    sdk_packages,
    sdk_request,
)
from ...module_utils._advice.sdk.candidates import Candidate, ExtraRelease
from ...module_utils._advice.sdk.releases import Release
from ...module_utils._advice.sdk.repository_files import Repository
from ...module_utils._advice.sdk.sdk_choice import EXTRAS, Choice
from ...module_utils._formats import families, gfx
from ...module_utils._formats.errors import Refused
from ...module_utils._formats.families import Vendor
from ...module_utils._model.facts import Facts
from ...module_utils._model.managed import UPGRADE
from ...module_utils._model.state import Upgrade
from . import holds, shared, transaction
from .holds import Holding
from .plan import Call, RolePlan
from .transaction import Transaction


class Variables(holds.Variables):
    rocm_sdk_extra_versions: object
    rocm_sdk_migrate: bool
    rocm_sdk_remove_others: bool


@dataclass(frozen=True, kw_only=True)
class SdkPlan(RolePlan):
    holds: Holding
    packages: Transaction
    local_packages: Sequence[str]
    local_transaction: Transaction  # the tasks add the files that the host turns out to lack
    restore_link: bool
    forgets_upgrade: bool = False
    extra_versions: Sequence[str] | None = None  # to record. None: the record has them

    @property
    def link(self) -> str | None:
        return self.packages.link

    @property
    def work(self) -> bool:
        return self.has_work() or self.packages.has_steps

    def has_work(self) -> bool:
        return self.packages.has_work() or self.holds.work or self.has_last_steps

    @property
    def has_last_steps(self) -> bool:
        records = self.forgets_upgrade or self.extra_versions is not None
        return bool(self.local_packages) or self.restore_link or records

    def checks(self) -> list[Call]:
        return self.packages.checks()


class _Decided(NamedTuple):
    packages: Transaction
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


class _Extra(NamedTuple):
    release: Release
    lacking: list[str]  # its packages that are not installed
    repository: Repository


def plan(facts: Facts, variables: Variables) -> SdkPlan:
    """While an upgrade has not ended, the release that it would go back to stays."""
    before = facts.record.upgrade
    if before is None:
        return _as_asked(facts, variables)
    made = _as_asked(facts, {**variables, "rocm_sdk_remove_others": False})
    moves = bool(made.packages.install) or made.link is not None
    if variables["rocm_sdk_state"] == "absent" or (is_as_before(facts, before) and not moves):
        return replace(made, forgets_upgrade=True)
    warning = (
        f"An upgrade from ROCm {before.version} has not ended, so no release is removed. "
        f"Run `ansible-playbook {UPGRADE}`: it tests the new ROCm again."
    )
    return replace(made, warnings=[*made.warnings, warning])


def for_release(
    facts: Facts, variables: Variables, source: Vendor, version: str | None, remove_others: bool = False
) -> SdkPlan:
    """As if the inventory named it. It spares the extra releases and installs none, and the active one may become one."""
    named: Variables = {
        **with_recorded_extras(facts, variables),
        "rocm_sdk_source": source,
        "rocm_sdk_version": version,
        "rocm_sdk_remove_others": remove_others,
    }
    listed = extra_releases.parse(named["rocm_sdk_extra_versions"])
    active = [each for each in listed if facts.active and extra_releases.install_of(facts, each) is facts.active]
    return replace(
        _with_packages(facts, named, adds_extras=False),
        holds=holds.keep(facts, variables),
        extra_versions=_unless_recorded(facts, extra_releases.parse([*facts.record.extra_versions, *active])),
    )


def with_recorded_extras(facts: Facts, variables: Variables) -> Variables:
    """For an upgrade. Only `site` takes a release off the list."""
    listed = extra_releases.parse(variables["rocm_sdk_extra_versions"])
    return {**variables, "rocm_sdk_extra_versions": [*facts.record.extra_versions, *listed]}


def as_it_is(facts: Facts, variables: Variables) -> SdkPlan:
    """It asks no repository for anything."""
    made = _around(facts, variables, _Decided(transaction.make(facts, "sdk")), variables["rocm_sdk_local_packages"])
    return replace(made, holds=holds.keep(facts, variables))


def rocm_packages(facts: Facts) -> dict[str, str]:
    return {each.name: each.version for each in facts.packages or [] if each.vendor and each.configured}


def is_as_before(facts: Facts, before: Upgrade) -> bool:
    """Whether the old install is in use, with the packages that it had."""
    is_in_use = facts.active is not None and facts.active.path == before.path
    return is_in_use and before.packages.items() <= rocm_packages(facts).items()


def _as_asked(facts: Facts, variables: Variables) -> SdkPlan:
    """A host without a compute GPU keeps the list that it has, since its cards may be back at the next boot."""
    made = _with_packages(facts, variables, adds_extras=True)
    if variables["rocm_sdk_state"] == "absent":
        return replace(made, extra_versions=_unless_recorded(facts, []))
    listed = extra_releases.parse(variables["rocm_sdk_extra_versions"])
    if listed and not shared.needs_rocm(facts, variables):
        return made
    paths = set(map(extra_releases.path_of, listed))
    unlisted = [each for each in extra_releases.installs(facts) if paths.isdisjoint((each.path, *each.aliases))]
    notes = [
        f"ROCm {each.version} is no longer in {EXTRAS}, and stays installed. rocm_sdk_remove_others: true removes it."
        for each in unlisted
        if each.package and each.path != made.link and not variables["rocm_sdk_remove_others"]
    ]
    return replace(made, extra_versions=_unless_recorded(facts, listed), notes=[*made.notes, *notes])


def _unless_recorded(facts: Facts, versions: list[str]) -> list[str] | None:
    return None if versions == list(facts.record.extra_versions) else versions


def _with_packages(facts: Facts, variables: Variables, adds_extras: bool) -> SdkPlan:
    source, removing = variables["rocm_sdk_source"], variables["rocm_sdk_state"] == "absent"
    choice = choice_of(variables, "auto" if source == "none" else source)
    if not removing and shared.needs_rocm(facts, variables):
        extra_releases.require_source(source, choice.extra_versions)
    is_wanted = not removing and source != "none" and shared.needs_rocm(facts, variables)
    local_packages = choice.local_packages if is_wanted else []
    if removing:
        decided = _Decided(transaction.removal(facts, "sdk"))
        in_use.require_removable(facts, decided.packages.remove, "rocm_sdk_state: absent")
    else:
        decided = _packages(facts, choice, adds_extras) if is_wanted else _Decided(transaction.make(facts, "sdk"))
    return _around(facts, variables, decided, local_packages)


def _around(facts: Facts, variables: Variables, decided: _Decided, local_packages: Sequence[str]) -> SdkPlan:
    """With what comes before and after the packages."""
    removing = variables["rocm_sdk_state"] == "absent"
    return SdkPlan(
        holds=holds.plan(facts, variables),
        packages=decided.packages,
        local_packages=local_packages,
        local_transaction=replace(transaction.make(facts, "sdk"), work=True),
        restore_link=removing and bool(facts.record.link),
        controller_files={"rocm_sdk_local_packages": local_packages},
        notes=decided.notes,
        warnings=decided.warnings,
    )


def choice_of(variables: Variables, source: sdk_choice.Source) -> Choice:
    override = selection.parse_override(variables["rocm_runtime_override"])
    return Choice(
        source=source,
        version=sdk_choice.parse_version(variables["rocm_sdk_version"]),
        profile=variables["rocm_sdk_profile"],
        targets=shared.named_targets(variables),
        mirror=shared.mirror(variables),
        local_packages=variables["rocm_sdk_local_packages"],
        migrate=variables["rocm_sdk_migrate"],
        remove_others=variables["rocm_sdk_remove_others"],
        allow_unsupported=variables["rocm_sdk_allow_unsupported"],
        best_effort=variables["rocm_best_effort"],
        override=override if override in gfx.TARGETS else None,
        extra_versions=extra_releases.parse(variables["rocm_sdk_extra_versions"]),
    )


def _packages(facts: Facts, choice: Choice, adds_extras: bool) -> _Decided:
    found = sdk_request.releases_for(facts, choice)
    extra_releases.require_amds(facts, next(iter(found), None), choice)
    if not found:
        return _Decided(replace(transaction.make(facts, "sdk"), link=sdk_link.repair(facts)))
    best, transactions = found[0], [_transaction(facts, found[0], choice, adds_extras)]
    for release in found[1:]:
        with suppress(Refused):  # it would need a consent that the best one does not
            transactions.append(_transaction(facts, release, choice, adds_extras))
    packages = transaction.first_of(transactions)
    if not (packages.install or packages.remove or packages.afterwards):
        return _Decided(packages)
    is_kept = sdk_choice.kept(facts, choice) is not None
    coming = [each for each in _extras(facts, best, choice, packages.remove) if each.lacking and adds_extras]
    if coming or (choice.version and best.scheme and not is_kept):
        packages = replace(packages, neighbours=_neighbours(facts, choice))
    notes = [f"{each.release.title} is installed beside the main release." for each in coming]
    warnings = [text for each in coming for text in sdk_request.warnings(facts, each.release, choice, EXTRAS)]
    if is_kept:
        kept = f"ROCm {best.version} is installed, and is kept at its source and version."
        return _Decided(packages, [kept, *notes], warnings)
    return _Decided(
        packages,
        [*sdk_request.notes(facts, best, choice), *notes],
        [*sdk_request.warnings(facts, best, choice), *warnings],
    )


def _transaction(facts: Facts, release: Release, choice: Choice, adds_extras: bool) -> Transaction:
    wanted = sdk_packages.candidate(facts, release, choice)
    installing = bool(wanted.installing)
    repository = _repository(facts, release, choice, installing)
    extras = _extras(facts, release, choice, wanted.removing) if adds_extras else []
    obsolete = _obsolete_repositories(facts, choice, repository, bool(wanted.removing), installing)
    # AMD's repository outranks the distribution, and has names such as hipcc too.
    wanted = wanted._replace(repository=repository, without=() if release.scheme else obsolete)
    wanted = _with_extras(facts, wanted, [each for each in extras if each.lacking], choice)
    link = sdk_link.target(facts, release, bool(choice.version), installing)
    first = replace(
        transaction.make(facts, "sdk", wanted),
        other_repositories=_repositories_of_extras(facts, extras, repository),
        clear_link=installing and sdk_link.blocks(facts, release),
        link=link or (sdk_link.despite_extras(facts, release) if wanted.beside else None),
    )
    if not wanted.afterwards:
        return replace(first, drop_repositories=obsolete)
    removal = transaction.make(facts, "sdk", Candidate(wanted.title, (), wanted.afterwards))
    return replace(first, afterwards=replace(removal, drop_repositories=obsolete, link=first.link))


def _extras(facts: Facts, main: Release, choice: Choice, removing: Sequence[str]) -> list[_Extra]:
    after = extra_releases.without_packages(facts, removing)
    return [
        _Extra(
            release,
            sdk_packages.lacking(after, release, choice._replace(version=release.version)),
            repositories.for_sdk(release, facts.system, choice.mirror),
        )
        for release in extra_releases.beside(after, main, choice)
    ]


def _with_extras(facts: Facts, main: Candidate, extras: Sequence[_Extra], choice: Choice) -> Candidate:
    """One transaction, so that every release is asked for and fetched before any is installed."""
    if not extras:
        return main
    libdrms = (sdk_packages.libdrm(facts, each.release, choice) for each in reversed(extras))
    return main._replace(
        title=main.title if main.installing else " and ".join(each.release.title for each in extras),
        installing=[*main.installing, *(name for each in extras for name in each.lacking)],
        extras=families.named(facts.system.family).therock_needs if extras[0].release.is_therock else (),
        libdrm=main.libdrm or next(filter(None, libdrms), None),
        beside=[ExtraRelease(each.release.title, each.lacking, each.repository) for each in extras],
    )


def _repositories_of_extras(facts: Facts, extras: Sequence[_Extra], main: Repository | None) -> list[Repository]:
    """Those that are ours. TheRock's releases of one major version share theirs."""
    ours = {each.repository.name: each.repository for each in extras if each.repository != main}
    return [repository for name, repository in ours.items() if name in facts.record.repositories]


def _repository(facts: Facts, release: Release, choice: Choice, installing: bool) -> Repository | None:
    """It is added for an install, and kept in order once it is ours."""
    ours = transaction.repositories_of(facts, "sdk")
    if release.scheme is None or not (installing or ours):
        return None
    repository = repositories.for_sdk(release, facts.system, choice.mirror)
    return repository if installing or repository.name in ours else None


def _neighbours(facts: Facts, choice: Choice) -> list[Repository]:
    """Where the other versions would be, so that a refusal can say which the server has."""
    amds = [each for each in available_releases.for_system(facts.system) if each.scheme]
    found = (repositories.for_sdk(each, facts.system, choice.mirror) for each in amds)
    return list({each.name: each for each in found}.values())


def _obsolete_repositories(
    facts: Facts, choice: Choice, kept: Repository | None, removing: bool, installing: bool
) -> list[str]:
    needed = [*([kept.name] if kept else []), *map(repositories.name_of, choice.extra_versions)]
    others = [name for name in transaction.repositories_of(facts, "sdk") if name not in needed]
    if removing or choice.remove_others:
        return others
    # An interrupted run left these: one that it was trying, or one whose release it had removed.
    return [name for name in others if (choice.migrate or installing) and not transaction.is_in_use(facts, name)]
