"""Makes again the Tensile folders that a package left behind, as the record says that they were made."""

from __future__ import annotations

import posixpath
from contextlib import suppress
from typing import Iterator, Mapping, NamedTuple

from ..._advice import tensile_plan
from ..._advice.gpus import isa, tuning
from ..._formats import gfx
from ..._formats.binary.tensile import GENERIC_SOURCE, is_generic_source, pack_in_source
from ..._formats.errors import FormatError, Refused
from ..._inspection import inspect
from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.managed import MARK, RUN_SITE
from ..._model.policy import policy_of
from ..._model.state import TensileFolder
from ..._probe.asked import Asked
from ..._probe.fs.host import Host
from ..._probe.sdk import succession, tensile
from .. import files
from ..changes import Changes
from . import tensile_library, tensile_proof

_LOCK_SECONDS = 5  # the package manager waits too, and may have been started by the run that holds the lock


class Outcome(NamedTuple):
    done: list[str]
    failed: list[str]


def bring_up_to_date(root: str, outdated: Mapping[str, TensileFolder]) -> Outcome:
    """What is new is made before what is old goes. A pack is not on the host, so only the playbook can add it again."""
    outcome = Outcome([], [])
    changes = Changes(Host(root), lock_seconds=_LOCK_SECONDS)
    if not outdated and not _successors(changes.host, _facts(changes), {}):
        return outcome
    packs = [folder for folder, entry in outdated.items() if pack_in_source(entry.source)]
    outcome.failed.extend(f"{folder} came from a pack, and needs {RUN_SITE}." for folder in packs)
    try:
        with changes.exclusive():
            facts = _facts(changes)
            _refresh(changes, facts, {each: outdated[each] for each in outdated if each not in packs}, outcome)
            for folder, entry in outdated.items():
                if folder not in facts.leftovers and _is_still_outgrown(Host(root), facts, folder):
                    _withdraw(changes, folder, entry, outcome)
    except files.Busy as error:
        outcome.failed.append(f"Nothing was refreshed. {error} When it has ended, run {MARK} refresh.")
    return outcome


def _facts(changes: Changes) -> Facts:
    policy = policy_of(changes.state.choices)
    request = Asked(users=[], subsets=["installs", "environment"], policy=policy, discover=False)
    return inspect(Host(changes.host.root), request)


def _refresh(held: Changes, facts: Facts, made: Mapping[str, TensileFolder], outcome: Outcome) -> None:
    """The lock is waited for once, however many folders there are."""
    host = Host(held.host.root)
    orphans = {folder: entry for folder, entry in made.items() if folder in facts.leftovers}

    outcome.done.extend(
        f"ROCm now needs an override for {gpu.pci} ({gpu.gfx}). Run {RUN_SITE}; until then, use `{MARK} run`."
        for gpu in _stranded(host, facts)
    )
    failures = len(outcome.failed)
    for request in _for_shared_installs(facts, _successors(host, facts, orphans), outcome):
        _carry_out(held.anew(), request, outcome)
    for request in _for_programs(facts, made):
        _carry_out(held.anew(), request, outcome)
    if len(outcome.failed) > failures:
        return
    for target in _lapsed_proofs(facts):
        tensile_proof.record(held.anew(), target, tensile_proof.DISPROVEN)
    for folder, entry in orphans.items():
        path, target = posixpath.split(folder)
        has_rocblas = bool(facts.active and facts.active.rocblas)
        awaits_a_successor = succession.is_of_a_package(folder) and entry.source and not has_rocblas
        if host.exists(folder) or not awaits_a_successor:
            _carry_out(held.anew(), tensile_library.WantedFolder(path, target, "absent"), outcome)
        if awaits_a_successor:  # the files are made again once a rocBLAS is installed
            with held.anew().recording() as state:
                state.tensile[folder] = entry._replace(pending=True)


def _successors(host: Host, facts: Facts, orphans: Mapping[str, TensileFolder]) -> dict[str, TensileFolder]:
    """By target, the folders that the active rocBLAS inherits. Its forerunner may still be installed."""
    active = facts.active.rocblas.tensile.path if facts.active and facts.active.rocblas else None
    inherited = {folder: entry for folder, entry in orphans.items() if succession.is_of_a_package(folder)}
    for folder, entry in facts.record.tensile.items():
        needs_its_pack = pack_in_source(entry.source) and not is_generic_source(entry.source)
        if active and not needs_its_pack and succession.is_overtaken(host, facts.record, folder, active):
            inherited[folder] = entry
    by_target = {posixpath.basename(folder): entry for folder, entry in inherited.items() if entry.source}
    stranded = {gpu.gfx or "": TensileFolder(f"retarget:{gpu.donor}") for gpu in _stranded(host, facts)}
    lapsed = {target: TensileFolder(GENERIC_SOURCE + target) for target in _lapsed_proofs(facts)}
    return {**stranded, **by_target, **lapsed}


def _stranded(host: Host, facts: Facts) -> list[Gpu]:
    """The GPUs that the last rocBLAS supported by itself and this one does not, as after the upgrade from Debian 13."""
    install = facts.active
    path = install.rocblas.tensile.path if install and install.rocblas else None
    if not (install and path and succession.may_have_lost_a_fallback(host, facts.record, path)):
        return []
    with_a_sibling = [gpu for gpu in facts.compute_gpus if gpu.route == "override"]
    return [gpu for gpu in with_a_sibling if not isa.coverage(install, gpu.gfx or "")]


def _lapsed_proofs(facts: Facts) -> list[str]:
    """The targets whose tuned kernels were proven with another rocBLAS than the active one."""
    install, proven = facts.active, facts.record.smoke.proven if facts.record.smoke else {}
    if install is None:
        return []
    with_a_set = [target for target, digest in proven.items() if digest and isa.has_gemm(install, target)]
    return [target for target in with_a_set if tuning.is_unproven(facts, install, target)]


def _for_shared_installs(
    facts: Facts, inherited: Mapping[str, TensileFolder], outcome: Outcome
) -> Iterator[tensile_library.WantedFolder]:
    """As the role would decide. The inventory is not here, so a recorded target keeps its kind of kernels."""
    recorded = [(posixpath.basename(folder), entry) for folder, entry in facts.record.tensile.items()]
    generic = [target for target, entry in (*recorded, *inherited.items()) if is_generic_source(entry.source)]
    are_new = inherited.keys() - dict(recorded).keys()
    on_request = any(_is_best_effort(target, entry) for target, entry in inherited.items())
    choice = tensile_plan.Choice(
        list(inherited),
        best_effort=facts.best_effort or on_request,
        generic=generic,
        tuned=[target for target in gfx.TARGETS if target not in (*generic, *are_new)],
    )
    plan = tensile_plan.plan(facts, choice)
    outcome.done.extend(each for each in plan.warnings if "rocm_tensile_packs." not in each)
    for each in plan.folders:
        folder = f"{each.path}/{each.gfx}"
        is_a_pack = pack_in_source(facts.record.tensile.get(folder, TensileFolder()).source)
        if folder not in facts.leftovers and (each.state == "present" or not is_a_pack):
            yield tensile_library.WantedFolder(
                each.path,
                each.gfx,
                each.state,
                each.donor,
                each.best_effort,
                through=each.through,
                generic=each.generic,
                steered_by=[writer._asdict() for writer in each.steered_by],
            )


def _for_programs(facts: Facts, made: Mapping[str, TensileFolder]) -> Iterator[tensile_library.WantedFolder]:
    """The folders in a program's own rocBLAS, which the facts do not list here."""
    known = {each.rocblas.tensile.path for each in facts.installs if each.rocblas}
    for folder, entry in made.items():
        path, target = posixpath.split(folder)
        if path not in known and folder not in facts.leftovers and entry.source:
            yield tensile_library.WantedFolder(
                path, target, best_effort=_is_best_effort(target, entry), generic=is_generic_source(entry.source)
            )


def _is_still_outgrown(host: Host, facts: Facts, folder: str) -> bool:
    """`facts` are from before the work. Of a rocBLAS that they do not list, any change counts as another release."""
    path, target = posixpath.split(folder)
    for install in facts.installs:
        found = isa.coverage(install, target) if install.rocblas and install.rocblas.tensile.path == path else None
        if found and not tensile_plan.is_outgrown(install, found):
            return False
    with suppress(OSError, FormatError):
        manifest = tensile.read_manifest(host, folder)
        return manifest is not None and manifest.get("fingerprint") != tensile.fingerprint(host, path)
    return False


def _withdraw(held: Changes, folder: str, entry: TensileFolder, outcome: Outcome) -> None:
    """rocBLAS would prefer another release's kernels to its own, or to an error. The record keeps the folder's place."""
    path, target = posixpath.split(folder)
    _carry_out(held.anew(), tensile_library.WantedFolder(path, target, "absent"), outcome)
    with held.anew().recording() as state:
        state.tensile.setdefault(folder, entry._replace(pending=True))


def _is_best_effort(target: str, entry: TensileFolder) -> bool:
    donor = (entry.source or "").partition(":")[2]
    return not pack_in_source(entry.source) and donor not in (target, *isa.donors(target))


def _carry_out(changes: Changes, request: tensile_library.WantedFolder, outcome: Outcome) -> None:
    try:
        result = tensile_library.ensure(changes, request)
    except (Refused, FormatError, OSError) as error:
        outcome.failed.append(f"{request.path}/{request.gfx} is not up to date: {error}")
        return
    if changes.warnings and request.state == "absent":
        outcome.failed.extend(changes.warnings)
    elif changes.changed:
        outcome.done.append(str(result["msg"]))
