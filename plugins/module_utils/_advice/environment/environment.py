"""The variables that suit some GPUs and a program. Logins, units, jobs, containers and `run` only write this answer."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, NamedTuple, Sequence

from ..._formats import gfx
from ..._formats.text import variable_values
from ..._formats.text.variable_values import LOADER_LISTS
from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.installs import Install
from ..._model.programs import Program
from ..._model.state import Choices
from ..gpus import isa, routes, runtime
from ..gpus.runtime import HIP_VISIBLE, OVERRIDE, ROCR_VISIBLE
from ..programs import admission, judge


class GpuEnvironment(NamedTuple):
    variables: dict[str, str]
    unset: list[str]
    aims: dict[str, str]  # whom a GPU passes as, by its address, where that is not itself
    hidden: list[Gpu]


class _Service(NamedTuple):
    """How the GPUs in reach are set up, before it is put into variables."""

    aims: dict[str, str]
    shown: list[Gpu]
    per_node: bool


class _Merit(NamedTuple):
    """Counts of programs under one target, the weightiest first."""

    running: int
    with_extensions: int
    with_all_of_blas: int
    with_own_code: int


def in_reach(facts: Facts, variables: Mapping[str, str]) -> list[Gpu]:
    """The GPUs that a process with these variables is meant to see, in HIP's order."""
    gpus = {gpu.pci: gpu for gpu in facts.gpus}
    return [gpus[pci] for pci in runtime.view(facts.gpus, runtime.visibility(variables), None).visible]


def environment(
    facts: Facts, reach: Sequence[Gpu], programs: Sequence[Program], choices: Choices, inherited: Mapping[str, str]
) -> GpuEnvironment:
    """`programs` are those of one process. With none that can run, the answer suits the host's own ROCm.

    It may hide a GPU that is in reach, and never shows one that is not.
    """
    if not reach:
        return GpuEnvironment({}, [], {}, [])
    gpus = _routed(facts, reach, choices)
    service = _for_any_program(facts, gpus, choices, inherited)
    on_rocm = [each for each in programs if each.platform == "rocm"]
    if on_rocm:
        service = _for_these(facts, gpus, on_rocm, choices, inherited, service) or service

    variables = overrides(gpus, service.aims, service.per_node)
    hidden = [gpu for gpu in gpus if gpu not in service.shown] if any(gpu.compute for gpu in service.shown) else []
    if hidden:
        variables.update(showing(facts, service.shown, inherited))
    variables.update(admission.switches(programs, service.shown, {**inherited, **variables}))
    names = {OVERRIDE, *filter(runtime.OVERRIDE_NAME.fullmatch, inherited)}
    return GpuEnvironment(variables, sorted(names - variables.keys()), service.aims, hidden)


def with_extra(answer: GpuEnvironment, extra: Mapping[str, str | None], own: Mapping[str, str]) -> GpuEnvironment:
    """The answer with the inventory's own variables, for a process that has `own` already.

    Its own value stays, and in the loader's lists ours follow it. None takes a variable away, whoever has set it.
    """
    variables = dict(answer.variables)
    for name, value in extra.items():
        if value is None or not own.get(name, "").isprintable():  # a prolog could not repeat theirs
            continue
        if name in LOADER_LISTS:
            variables[name] = _appended(name, own.get(name, ""), value)
        elif own.get(name, value) == value:
            variables[name] = value
    unset = {*answer.unset, *(name for name, value in extra.items() if value is None)}
    return answer._replace(variables=variables, unset=sorted(unset))


def extra_for_containers(extra: Mapping[str, str | None]) -> dict[str, str]:
    """An image has other files than the host, and a spec can neither add to the image's own value nor unset it."""
    return {
        name: value
        for name, value in extra.items()
        if value is not None and name not in LOADER_LISTS and not variable_values.names_files(value)
    }


def _appended(name: str, theirs: str, ours: str) -> str:
    present = variable_values.entries(name, theirs)
    lacking = [entry for entry in variable_values.entries(name, ours) if entry not in present]
    return ":".join(filter(None, [theirs, *lacking]))


def are_alike(gpus: Sequence[Gpu], aims: Mapping[str, str]) -> bool:
    return len({aims.get(gpu.pci, gpu.gfx) for gpu in gpus}) == 1


def _routed(facts: Facts, reach: Sequence[Gpu], choices: Choices) -> list[Gpu]:
    """A GPU that the host passes over, or gives up for a better one, is used where it is the only one."""
    gpus = list(reach) if any(gpu.compute for gpu in reach) else [replace(gpu, compute=True) for gpu in reach]
    return routes.among(gpus, facts.routed_by, choices.best_effort) if facts.routed_by else gpus


def _for_any_program(facts: Facts, gpus: list[Gpu], choices: Choices, inherited: Mapping[str, str]) -> _Service:
    install, version = facts.routed_by, runtime.hosts_version(facts)
    aims = {gpu.pci: _hosts_target(gpu, install, choices) for gpu in gpus if gpu.compute}
    theirs = _inherited_targets(facts, inherited, version)
    if all(_serves_as_well(gpu, theirs.get(gpu.pci), aims[gpu.pci], install, choices) for gpu in gpus if gpu.compute):
        aims = {pci: theirs[pci] for pci in aims}
    aims = _where_overridden(gpus, aims)
    per_node = runtime.aims_per_node(version)
    plain = runtime.parse_override(overrides(gpus, aims, per_node).get(OVERRIDE, ""))
    shown = [gpu for gpu in gpus if gpu.pci in aims or _may_show(gpu, plain, install)]
    return _Service(aims, [gpu for gpu in shown if not _spoils_results(gpu, shown, aims, install)], per_node)


def _hosts_target(gpu: Gpu, install: Install | None, choices: Choices) -> str:
    own = gpu.gfx or ""
    if choices.override == "never":
        return own
    if choices.override != "auto":  # naming a value is the request that the best-effort pairs need
        return choices.override if choices.force or isa.is_safe(own, choices.override, best_effort=True) else own
    for_a_program = choices.passes_as.get(own, own)
    if install is None:
        return for_a_program
    return routes.override_target(gpu, install) or (for_a_program if isa.serves(install, for_a_program) else own)


def _inherited_targets(facts: Facts, inherited: Mapping[str, str], version: str | None) -> dict[str, str]:
    """Whom each GPU passes as now. One that the runtime would not find is left out."""
    view = runtime.view(facts.gpus, {name: inherited[name] for name in filter(runtime.is_override, inherited)}, version)
    return {} if view.broken else {pci: view.runs_as[pci] or "" for pci in view.visible}


def _serves_as_well(gpu: Gpu, theirs: str | None, ours: str, install: Install | None, choices: Choices) -> bool:
    """Someone may have set an override for a program that is not known here. It stays where it does no harm."""
    if theirs is None or theirs == gpu.gfx or theirs == ours:
        return theirs == ours
    if install is None or not gpu.has_route:
        return isa.is_safe(gpu.gfx or "", theirs, best_effort=True)
    return isa.is_safe(gpu.gfx or "", theirs, choices.best_effort) and isa.serves(install, theirs)


def _may_show(gpu: Gpu, plain: str | None, install: Install | None) -> bool:
    """Hidden are the GPUs that ROCm has no code for, and those that a plain override would hit by the way."""
    if plain:
        return isa.is_safe(gpu.gfx or "", plain) and (gpu.compute or gpu.gfx == plain)
    if install is None or install.rocblas is None or gpu.route is None:
        return True
    return gpu.route != "none" if gpu.compute else gpu.works_as_it_is


def _spoils_results(spare: Gpu, shown: list[Gpu], aims: Mapping[str, str], install: Install | None) -> bool:
    """Whether a GPU that is not for compute can make rocBLAS compute nothing, in a program that takes all that it sees."""
    if spare.compute or install is None:
        return False
    from ..gpus import tuning  # a program waits for `run`, so only when needed

    sets = {gpu.pci: isa.blas_target(install, aims.get(gpu.pci) or gpu.gfx or "") for gpu in shown}
    others = {sets[gpu.pci] for gpu in shown if gpu.compute} - {sets[spare.pci]}
    return isa.has_gemm(install, sets[spare.pci]) and any(
        tuning.clash(install, each, sets[spare.pci]) for each in others
    )


def _for_these(
    facts: Facts,
    gpus: list[Gpu],
    programs: list[Program],
    choices: Choices,
    inherited: Mapping[str, str],
    usual: _Service,
) -> _Service | None:
    versions = [judge.runtime_version(facts, each) for each in programs]
    theirs = _inherited_targets(facts, inherited, versions[0])
    targets, merits = {}, {}
    for gpu in (each for each in gpus if each.gfx and (each.compute or each in usual.shown)):
        candidates = _candidates(facts, gpu, programs, choices, usual.aims.get(gpu.pci), theirs.get(gpu.pci))
        under = {target: _merit(facts, programs, gpu, target) for target in candidates}
        targets[gpu.pci] = max(under, key=under.__getitem__)
        merits[gpu.pci] = under[targets[gpu.pci]]
    # A program whose rocBLAS supports no GPU may never call it.
    served = [pci for pci in merits if merits[pci].running] or [pci for pci in merits if merits[pci].with_own_code]
    shown = [gpu for gpu in gpus if gpu.pci in served]
    if not any(gpu.compute for gpu in shown):
        return None
    per_node = all(map(runtime.aims_per_node, versions)) and not any(map(admission.needs_plain_override, programs))
    if not per_node:
        shown = _under_one_value(shown, targets)
    return _Service(_where_overridden(shown, targets), shown, per_node)


def _candidates(
    facts: Facts, gpu: Gpu, programs: list[Program], choices: Choices, usual: str | None, theirs: str | None
) -> list[str]:
    """The first of those that do equally well is taken. What the host's ROCm needs says nothing of a program's own."""
    own = gpu.gfx or ""
    if not gpu.compute:
        return [own]
    installs = [judge.runtime_of(facts, each) for each in programs]
    brings_its_own = all(each and each.workload for each in installs) and choices.override in ("auto", "never")
    built_for = [
        gfx.processor(code) for each in programs for code in each.targets if gfx.processor(code) in gfx.TARGETS
    ]
    siblings = [each for each in (*isa.donors(own, True), *built_for) if isa.is_safe(own, each, choices.best_effort)]
    on_request = theirs if theirs and isa.is_safe(own, theirs, best_effort=True) else None
    first = (own, usual) if brings_its_own else (usual, own)
    return list(filter(None, [*first, *siblings, on_request]))


def _merit(facts: Facts, programs: list[Program], gpu: Gpu, target: str) -> _Merit:
    lacking = [(each, judge.code_lacking(facts, each, target, gpu.sramecc)) for each in programs]
    running = [each for each, cause in lacking if cause is None]
    installs = filter(None, (judge.blas_of(facts, each) for each in running))
    return _Merit(
        running=sum(not each.is_extension for each in running),
        with_extensions=len(running),
        with_all_of_blas=sum(isa.serves(each, target) for each in installs),
        with_own_code=sum(cause != "code" and not each.is_extension for each, cause in lacking),
    )


def _under_one_value(gpus: list[Gpu], targets: dict[str, str]) -> list[Gpu]:
    """Before ROCm 6.3 one value hits every GPU, so the best GPU decides it."""
    best = routes.leader(gpus, targets)
    if targets[best.pci] != best.gfx or are_alike(gpus, targets):
        return [gpu for gpu in gpus if targets[gpu.pci] == targets[best.pci]]
    return [gpu for gpu in gpus if targets[gpu.pci] == gpu.gfx]


def _where_overridden(gpus: list[Gpu], targets: dict[str, str]) -> dict[str, str]:
    return {gpu.pci: targets[gpu.pci] for gpu in gpus if targets.get(gpu.pci) and targets[gpu.pci] != gpu.gfx}


def overrides(gpus: list[Gpu], aims: dict[str, str], per_node: bool) -> dict[str, str]:
    aimed_at = [gpu for gpu in gpus if gpu.pci in aims]
    if aimed_at and (are_alike(gpus, aims) or not per_node):
        return {OVERRIDE: gfx.override_value(aims[routes.leader(aimed_at, aims).pci])}
    return {f"{OVERRIDE}_{node}": gfx.override_value(aims[gpu.pci]) for gpu in aimed_at for node in gpu.runtime_nodes}


def showing(facts: Facts, shown: list[Gpu], inherited: Mapping[str, str]) -> dict[str, str]:
    """UUIDs survive a change of slots. The partitions of one card share theirs, so those go by index."""
    agents = runtime.agents(facts.gpus)
    uuids = [gpu.uuid for gpu in agents]
    names = [
        gpu.uuid if gpu.uuid and uuids.count(gpu.uuid) == 1 else str(index)
        for gpu in shown
        for index, agent in enumerate(agents)
        if agent.pci == gpu.pci
    ]
    variables = {ROCR_VISIBLE: ",".join(names)}
    if runtime.visibility(inherited).keys() - {ROCR_VISIBLE}:  # HIP counts among those that the first list leaves
        variables[HIP_VISIBLE] = ",".join(map(str, range(len(names))))
    return variables
