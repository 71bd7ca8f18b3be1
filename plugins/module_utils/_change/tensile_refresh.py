"""Makes again the Tensile folders that a package left behind, as the record says that they were made."""

from __future__ import annotations

import posixpath
import re
from typing import Iterator, Mapping, NamedTuple

from .._advice import isa, routes, tensile_plan
from .._formats.errors import FormatError, Refused
from .._formats.tensile import GENERIC_SOURCE
from .._inspection import Request, inspect
from .._probe.host import Host
from .._probe.managed import MARK, RUN_SITE
from .._probe.model import Facts
from .._probe.state import TensileFolder
from . import files, tensile_library
from .changes import Changes

_LOCK_SECONDS = 5  # the package manager waits too, and may have been started by the run that holds the lock
# These folders are named for a release, so the next one's lies elsewhere.
_OF_A_PACKAGE = re.compile(r"/opt/rocm[^/]*/.*|/usr/lib[^/]*/([^/]+-linux-gnu/)?rocblas/.*")


class Outcome(NamedTuple):
    done: list[str]
    failed: list[str]


def bring_up_to_date(root: str, outdated: Mapping[str, TensileFolder]) -> Outcome:
    """What is new is made before what is old goes. A pack is not on the host, so its folder is left to the playbook."""
    outcome = Outcome([], [])
    made = {folder: entry for folder, entry in outdated.items() if not (entry.source or "").startswith("pack:")}
    outcome.failed.extend(f"{each} came from a pack, and needs {RUN_SITE}." for each in outdated if each not in made)
    if not made:
        return outcome
    changes = Changes(Host(root), lock_seconds=_LOCK_SECONDS)
    try:
        with changes.exclusive():
            _refresh(changes, made, outcome)
    except files.Busy as error:
        outcome.failed.append(f"Nothing was refreshed. {error} When it has ended, run {MARK} refresh.")
    return outcome


def _refresh(held: Changes, made: Mapping[str, TensileFolder], outcome: Outcome) -> None:
    """The lock is waited for once, however many folders there are."""
    host = Host(held.host.root)
    policy = routes.policy_of(held.state.choices)
    facts = inspect(host, Request(users=[], subsets=["installs", "environment"], policy=policy, discover=False))
    orphans = {folder: entry for folder, entry in made.items() if folder in facts.leftovers}

    failures = len(outcome.failed)
    for request in _requests(facts, made, orphans, policy.best_effort, outcome):
        _carry_out(held.anew(), request, outcome)
    for folder, entry in orphans.items() if len(outcome.failed) == failures else ():
        path, target = posixpath.split(folder)
        awaits_a_successor = (
            _OF_A_PACKAGE.fullmatch(folder) and entry.source and not (facts.active and facts.active.rocblas)
        )
        if host.exists(folder) or not awaits_a_successor:
            _carry_out(held.anew(), tensile_library.Request(path, target, "absent"), outcome)
        if awaits_a_successor:  # the files are made again once a rocBLAS is installed
            with held.anew().recording() as state:
                state.tensile[folder] = entry._replace(pending=True)


def _requests(
    facts: Facts,
    made: Mapping[str, TensileFolder],
    orphans: Mapping[str, TensileFolder],
    best_effort: bool,
    outcome: Outcome,
) -> Iterator[tensile_library.Request]:
    """The shared installs as the role would decide, and then the programs' own, which the facts do not list here."""
    moved = {
        posixpath.basename(folder): entry
        for folder, entry in orphans.items()
        if entry.source and _OF_A_PACKAGE.fullmatch(folder)
    }
    generic = [posixpath.basename(folder) for folder, entry in facts.record.tensile.items() if _is_generic(entry)]
    on_request = any(_is_best_effort(target, entry) for target, entry in moved.items())
    plan = tensile_plan.plan(
        facts, tensile_plan.Choice(list(moved), best_effort=best_effort or on_request, generic=generic)
    )
    outcome.done.extend(each for each in plan.warnings if "rocm_tensile_packs." not in each)
    for each in plan.folders:
        if f"{each.path}/{each.gfx}" not in facts.leftovers:
            yield tensile_library.Request(
                each.path,
                each.gfx,
                each.state,
                each.donor,
                each.best_effort,
                through=each.through,
                generic=each.generic,
                steered_by=[writer._asdict() for writer in each.steered_by],
            )
    known = {each.rocblas.tensile.path for each in facts.installs if each.rocblas}
    for folder, entry in made.items():
        path, target = posixpath.split(folder)
        if path not in known and folder not in orphans and entry.source:
            yield tensile_library.Request(
                path, target, best_effort=_is_best_effort(target, entry), generic=_is_generic(entry)
            )


def _is_generic(entry: TensileFolder) -> bool:
    return (entry.source or "").startswith(GENERIC_SOURCE)


def _is_best_effort(target: str, entry: TensileFolder) -> bool:
    return (entry.source or "").partition(":")[2] not in (target, *isa.donors(target))


def _carry_out(changes: Changes, request: tensile_library.Request, outcome: Outcome) -> None:
    try:
        result = tensile_library.ensure(changes, request)
    except (Refused, FormatError, OSError) as error:
        outcome.failed.append(f"{request.path}/{request.gfx} is not up to date: {error}")
        return
    if changes.warnings and request.state == "absent":
        outcome.failed.extend(changes.warnings)
    elif changes.changed:
        outcome.done.append(str(result["msg"]))
