"""One run of the package manager, which rocm_common's package tasks carry out for a role."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...module_utils._advice import ownership, repositories
from ...module_utils._advice.repository_files import Repository
from ...module_utils._formats import families
from ...module_utils._formats.errors import Refused
from ...module_utils._probe.model import Facts
from ...module_utils._probe.state import Owner
from .plan import Call


@dataclass(frozen=True, kw_only=True)
class Transaction:
    owner: Owner
    manager: families.Manager | None
    work: bool  # whether the package manager and the record have something to do
    repository: Repository | None = None
    new_repository: str | None = None  # its name, if no installed release came from it
    remove: Sequence[str] = ()
    clear_link: bool = False
    install: Sequence[str] = ()
    files: Sequence[str] = ()
    drop_repositories: Sequence[str] = ()

    def has_work(self) -> bool:
        return self.work or bool(self.drop_repositories)

    def checks(self) -> list[Call]:
        return [Call("gpulab.rocm.sdk_repository", self.repository)] if self.repository else []

    @property
    def has_steps(self) -> bool:
        return self.has_work() or self.repository is not None


def make(
    facts: Facts,
    owner: Owner,
    repository: Repository | None = None,
    remove: Sequence[str] = (),
    install: Sequence[str] = (),
) -> Transaction:
    """With nothing asked for, it still finishes what an interrupted run left open."""
    return Transaction(
        owner=owner,
        manager=families.named(facts.system.family).manager,
        work=bool(remove or install) or _is_unsettled(facts, owner),
        repository=repository,
        new_repository=repository.name if repository and not is_in_use(facts, repository.name) else None,
        remove=remove,
        install=install,
    )


def removal(facts: Facts, owner: Owner) -> Transaction:
    entry = facts.record.packages.get(owner)
    if entry and facts.packages is None:
        raise Refused("The package database cannot be read, so the packages to remove are not known.")
    removing = make(facts, owner, remove=ownership.owned(owner, entry, facts.packages or []))
    return replace(removing, work=entry is not None, drop_repositories=repositories_of(facts, owner))


def repositories_of(facts: Facts, owner: Owner) -> list[str]:
    drivers = [name for name in facts.record.repositories if name == repositories.DRIVER]
    return drivers if owner == "driver" else [name for name in facts.record.repositories if name not in drivers]


def is_in_use(facts: Facts, repository: str) -> bool:
    """Whether an installed release came from a repository of ours."""
    versions = [each.version or "" for each in facts.installs if each.package and each.layout != "distro"]
    return any(repository in (version, repositories.therock_name(version)) for version in versions)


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
