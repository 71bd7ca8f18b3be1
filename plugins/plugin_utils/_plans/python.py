"""rocm_python: the environments to make, fill or delete."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils._advice.environment import selection
from ...module_utils._advice.python import builds, python_plan, python_sharing, wheel_indexes
from ...module_utils._advice.python.python_plan import Decision, Declared
from ...module_utils._advice.python.wanted import WantedEnvironment
from ...module_utils._advice.python.wheel_choice import Card
from ...module_utils._advice.python.wheel_indexes import Install
from ...module_utils._advice.sdk.candidates import Candidate
from ...module_utils._formats.errors import Refused
from ...module_utils._formats.text import urls
from ...module_utils._model.facts import Facts
from ...module_utils._model.policy import Policy
from ...module_utils._model.python import PythonEnvironment, Receipt
from . import python_variables, shared, transaction
from .plan import RolePlan
from .transaction import Transaction


class Variables(shared.Variables):
    rocm_python_state: shared.State
    rocm_python_replace: bool
    rocm_python_timeout: int


@dataclass(frozen=True, kw_only=True)
class PythonPlan(RolePlan):
    packages: Transaction  # what Debian needs for a venv to get pip
    environments: Sequence[WantedEnvironment] = ()
    host: str | None = None  # its name in a receipt
    shared: Sequence[str] = ()  # the environments that other hosts may use too

    def has_work(self) -> bool:
        return bool(self.environments) or self.packages.has_work()


def plan(facts: Facts, variables: Variables) -> PythonPlan:
    declared = python_variables.parse(variables["rocm_python_environments"])
    if variables["rocm_python_state"] == "absent":
        return _removal(facts, declared, variables["rocm_python_timeout"])
    if not declared or not shared.needs_rocm(facts, variables):
        return PythonPlan(packages=transaction.make(facts, "python"))
    cards, decided = _cards(facts, variables), []
    places, host = _with_places(facts, declared), python_plan.listed_as(facts)
    for each, found in places:
        try:
            _require_accounts(facts, each)
            _require_no_secret_path(each, variables["rocm_python_mirror"])
            decided.append(python_plan.decide(facts, found, each, cards, variables["rocm_python_replace"]))
        except Refused as error:
            raise Refused(f"rocm_python_environments: {each.path}: {error}") from None
    works = [decision.work for decision in decided if decision.work]
    return PythonPlan(
        packages=_for_ensurepip(facts, decided),
        environments=[_with_the_variables(facts, work, variables) for work in works],
        host=host,
        shared=[found.path for _each, found in places if python_sharing.may_be_shared(found, host)],
        controller_files={"rocm_python_environments": [path for work in works for path in work.wheels]},
        notes=[note for decision in decided for note in decision.notes],
        warnings=[warning for decision in decided for warning in decision.warnings],
    )


def _with_places(facts: Facts, declared: list[Declared]) -> list[tuple[Declared, PythonEnvironment]]:
    by_place: dict[str, tuple[Declared, PythonEnvironment]] = {}
    for each in declared:
        found = _place(facts, each)
        if by_place.setdefault(found.path, (each, found))[0]._replace(path=each.path) != each:
            raise Refused(f"rocm_python_environments: {found.path} is listed twice, in different ways.")
    return list(by_place.values())


def _place(facts: Facts, declared: Declared) -> PythonEnvironment:
    found = facts.python.at(declared.path) if facts.python else None
    if found is None:
        raise Refused(f"The facts do not cover {declared.path}. Gather them with it among their environments.")
    return found


def _require_accounts(facts: Facts, declared: Declared) -> None:
    for name in declared.accounts:
        if facts.python and name in facts.python.unknown_accounts:
            raise Refused(f"there is no account {name} on this host.")


def _require_no_secret_path(declared: Declared, mirror: str) -> None:
    path = urls.split_mirror(mirror).secret_path
    if path and any(f"{path}/" in package for package in declared.packages):
        raise Refused(
            "packages: the mirror's path in a URL would be shown and stored. Name the package, or use wheels."
        )


def _cards(facts: Facts, variables: Variables) -> list[Card]:
    """Named targets count too, as for an image that is built without a GPU."""
    override = selection.parse_override(variables["rocm_runtime_override"])
    cards = builds.cards_of(facts, override)
    present = [card.gfx for card in cards]
    return [*cards, *(Card(target) for target in shared.named_targets(variables) if target not in present)]


def _with_the_variables(facts: Facts, work: WantedEnvironment, variables: Variables) -> WantedEnvironment:
    mirror, login = wheel_indexes.parse_mirror(variables["rocm_python_mirror"])
    return work._replace(
        package_index=wheel_indexes.on_mirror(Install([]), mirror).index_url,
        login=login,
        secret_path=urls.split_mirror(variables["rocm_python_mirror"]).secret_path,
        timeout=variables["rocm_python_timeout"],
        policy=Policy(best_effort=variables["rocm_best_effort"], sdk_wanted=facts.sdk_wanted, python_mirror=mirror),
    )


def _for_ensurepip(facts: Facts, decided: list[Decision]) -> Transaction:
    names = sorted({f"python{each.work.version}-venv" for each in decided if each.work and each.needs_ensurepip})
    if facts.system.family != "debian" or not names:
        return transaction.make(facts, "python")
    return transaction.make(facts, "python", Candidate("Python's ensurepip", names))


def _removal(facts: Facts, declared: list[Declared], timeout: int) -> PythonPlan:
    going: dict[str, WantedEnvironment] = {}
    notes, warnings = [], []
    host = facts.python.host if facts.python else None
    for entry in declared:
        found = _place(facts, entry)
        if found.kind == "missing":
            continue
        receipt = found.receipt or Receipt()
        if not (receipt.created and found.owner):
            notes.append(f"{found.path} stays, since the role did not make it.")
        if not (found.owner and (receipt.created or host in receipt.hosts or found.is_half_made)):
            continue
        try:
            python_plan.require_fit_for(found, entry.owner or found.owner)
        except Refused as error:
            warnings.append(f"{entry.path} is not deleted: {error}")
            continue
        version = found.interpreter.version if found.interpreter else "3"
        going.setdefault(
            found.path, WantedEnvironment(entry.path, found.owner, "", version, "absent", host=host, timeout=timeout)
        )
    return PythonPlan(
        packages=transaction.removal(facts, "python"), environments=list(going.values()), notes=notes, warnings=warnings
    )
