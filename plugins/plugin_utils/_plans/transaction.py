"""One run of the package manager, which rocm_common's package tasks carry out for a role."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...module_utils._advice.sdk import dkms_builds, holds, ownership, repositories
from ...module_utils._advice.sdk.candidates import Candidate
from ...module_utils._advice.sdk.package_names import DKMS
from ...module_utils._advice.sdk.repository_files import Repository
from ...module_utils._formats import families
from ...module_utils._formats.errors import Refused
from ...module_utils._model.facts import Facts
from ...module_utils._model.state import DriverAttempt, Owner
from .plan import Call

_NOTHING = Candidate("", ())


@dataclass(frozen=True, kw_only=True)
class Transaction:
    owner: Owner
    manager: families.Manager | None
    work: bool  # whether the package manager and the record have something to do
    undoes_driver: bool = False  # first of all, since apt installs nothing beside a package that is half configured
    giving_way: Sequence[str] = ()  # any role's repositories that apt has twice. Until they go, it may not work
    repository: Repository | None = None
    is_repository_ours: bool = False  # it is on the host already, and is kept in order
    other_repositories: Sequence[Repository] = ()  # ours for the extra releases, which are kept in order too
    remove: Sequence[str] = ()
    clear_link: bool = False
    install: Sequence[str] = ()
    files: Sequence[str] = ()
    lets_go: bool = False  # of the general packages that came with the owner's, since those all go
    mend_links: bool = False
    drop_repositories: Sequence[str] = ()
    borrowed: Sequence[str] = ()  # repositories that are there only for this install
    link: str | None = None  # what /opt/rocm is then to lead to
    afterwards: Transaction | None = None  # the removal of what could stay until then
    # What the package manager is asked about: this install, then that of each fallback.
    candidates: Sequence[Candidate] = ()
    fallbacks: Sequence[Transaction] = ()
    neighbours: Sequence[Repository] = ()
    sdk_hold: bool | None = None  # whether ROCm's packages are held. None where we hold nothing

    def has_work(self) -> bool:
        tidies = self.undoes_driver or bool(self.giving_way or self.drop_repositories or self.borrowed)
        return self.work or tidies or self.link is not None or self.afterwards is not None

    def checks(self) -> list[Call]:
        return [Call("gpulab.rocm.sdk_repository", each) for each in self.repositories_to_keep]

    @property
    def repositories_to_keep(self) -> list[Repository]:
        return [*([self.repository] if self.repository and self.is_repository_ours else []), *self.other_repositories]

    @property
    def keeps_link(self) -> bool:
        """Whether it installs releases that must not take /opt/rocm, even for a moment."""
        return any(each.beside for each in self.candidates)

    @property
    def has_steps(self) -> bool:
        return self.has_work() or self.repository is not None or bool(self.other_repositories)

    @property
    def changes_packages(self) -> bool:
        return self.work or self.undoes_driver or self.afterwards is not None

    @property
    def builds_driver(self) -> bool:
        return self.owner == "driver" and bool(self.install)

    @property
    def is_migration(self) -> bool:
        """Whether the host is without a whole ROCm halfway."""
        return bool(self.install and (self.remove or self.clear_link or any(each.in_place for each in self.candidates)))


def make(facts: Facts, owner: Owner, wanted: Candidate = _NOTHING) -> Transaction:
    """With nothing asked for, it still finishes what an interrupted run left open."""
    holds.of(facts).require_free(wanted)
    is_unsettled, repository, record = _is_unsettled(facts, owner), wanted.repository, facts.record
    has_therock = owner == "sdk" and any(each.name.startswith("amdrocm") for each in facts.packages or [])
    has_libdrm = wanted.libdrm is not None or (owner == "sdk" and repositories.LIBDRM in facts.record.repositories)
    return Transaction(
        owner=owner,
        manager=families.named(facts.system.family).manager,
        work=bool(wanted.removing or wanted.installing) or is_unsettled,
        undoes_driver=facts.record.driver_attempt is not None,
        giving_way=facts.system.doubled_repositories,
        repository=repository,
        is_repository_ours=repository is not None and repository.name in facts.record.repositories,
        remove=wanted.removing,
        install=wanted.installing,
        mend_links=has_therock and (bool(wanted.removing) or is_unsettled),
        borrowed=[repositories.LIBDRM] if has_libdrm else [],
        candidates=[wanted] if wanted.installing else [],
        sdk_hold=record.sdk_hold is not None if record.sdk_hold or record.holds else None,
    )


def first_of(transactions: Sequence[Transaction]) -> Transaction:
    """The first, with the others for when its packages cannot be had."""
    first = transactions[0]
    fallbacks = [each for each in transactions[1:] if first.install and each.install]
    return replace(
        first, fallbacks=fallbacks, candidates=[asked for each in (first, *fallbacks) for asked in each.candidates]
    )


def removal(facts: Facts, owner: Owner) -> Transaction:
    entry = facts.record.packages.get(owner)
    if entry and facts.packages is None:
        raise Refused("The package database cannot be read, so the packages to remove are not known.")
    is_undone = owner == "driver" and needs_undoing(facts)
    going = _left_by_the_undoing(facts) if is_undone else owned_by(facts, owner)
    removing = make(facts, owner, _NOTHING._replace(removing=going))
    return replace(
        removing,
        work=entry is not None or owner in facts.record.general_packages,
        lets_go=True,
        undoes_driver=is_undone or removing.undoes_driver,
        drop_repositories=repositories_of(facts, owner),
    )


def owned_by(facts: Facts, owner: Owner) -> list[str]:
    return ownership.owned(owner, facts.record.packages.get(owner), facts.packages or [])


def attempt_to_undo(facts: Facts) -> DriverAttempt | None:
    """An install of the driver that was cut short before it had succeeded."""
    attempt, kernels = facts.record.driver_attempt, facts.driver.kernels if facts.driver else []
    return None if attempt is None or dkms_builds.has_succeeded(attempt, facts.packages or [], kernels) else attempt


def has_failed_driver(facts: Facts) -> bool:
    return dkms_builds.is_half_configured(facts.packages or []) and DKMS in owned_by(facts, "driver")


def needs_undoing(facts: Facts) -> bool:
    return attempt_to_undo(facts) is not None or has_failed_driver(facts)


def _left_by_the_undoing(facts: Facts) -> list[str]:
    attempt = attempt_to_undo(facts)
    return [name for name in owned_by(facts, "driver") if attempt and name in attempt.staying]


def repositories_of(facts: Facts, owner: Owner) -> list[str]:
    drivers = [name for name in facts.record.repositories if name == repositories.DRIVER]
    others = [name for name in facts.record.repositories if name not in drivers]
    return {"driver": drivers, "sdk": others}.get(owner, [])


def is_in_use(facts: Facts, repository: str) -> bool:
    """Whether an installed release came from a repository of ours."""
    versions = [each.version or "" for each in facts.installs if each.package and each.layout != "distro"]
    return any(repository in (version, repositories.therock_name(version)) for version in versions)


def _is_unsettled(facts: Facts, owner: Owner) -> bool:
    """Whether a transaction is still open, or the record names a package that someone else could bring back."""
    entry = facts.record.packages.get(owner)
    if entry is None or facts.packages is None:
        return False
    return entry.before is not None or not entry.added or list(entry.added) != owned_by(facts, owner)
