"""Whether the overrides and the list of visible GPUs are set for the whole host, held back, or kept as they are."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Iterator, Mapping, NamedTuple, Sequence

from ..._formats import gfx
from ..._formats.errors import Refused
from ..._formats.text.environment import unit_name
from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.places import Setting, Settings, in_force
from ..._model.policy import Policy
from ..._model.programs import Program, Workload
from ..._model.scope import SYSTEM, Scope
from ..._model.state import Choices
from ..gpus import cards, isa, routes, runtime
from ..gpus.runtime import ROCR_VISIBLE, unserved_scheduler
from ..python import builds
from .environment import are_alike, environment

_BREAKS = (
    "Builds here get its code too. A program that is brought here with code for {gfx} alone needs gpulab-rocm run."
)


class Choice(NamedTuple):
    override: str = "auto"  # auto, never or a target
    force: bool = False
    services: Sequence[str] = ()
    workloads: Sequence[str] = ()
    targets: Sequence[str] = ()
    policy: Policy = Policy()
    passes_as: Mapping[str, str] = {}  # by target, the override that a declared Python environment needs
    extra_variables: Mapping[str, str | None] = {}

    @property
    def names_a_target(self) -> bool:
        return self.override not in ("auto", "never")

    @property
    def for_the_host(self) -> Choices:
        return Choices(self.override, self.force, self.passes_as, **self.policy._asdict())


class Selection(NamedTuple):
    variables: dict[str, str]
    withheld: str | None = None  # why an override that is needed is not set
    notes: Sequence[str] = ()
    is_withheld_everywhere: bool = False  # from jobs and containers too


class Effect(NamedTuple):
    """What the host's selection does to its GPUs."""

    overridden: Sequence[Gpu]  # each with its donor
    hidden: Sequence[str]  # targets
    shown: Sequence[str]  # the targets that the others run as

    def breaks(self, targets: Sequence[str]) -> bool:
        """Whether a program with code for these targets is the worse for it."""
        loses_its_gpu = _has_code(targets, self.hidden) and not _has_code(targets, self.shown)
        return loses_its_gpu or any(would_break(targets, gpu) for gpu in self.overridden)


def choice_for(facts: Facts, services: Sequence[str], workloads: Sequence[str], policy: Policy) -> Choice:
    """The automatic one. The declared Python environments count as listed programs."""
    declared = [workload for workload in facts.workloads if workload.is_among(facts.declared_environments)]
    return Choice(
        services=services,
        workloads=[*workloads, *facts.declared_environments],
        policy=policy,
        passes_as=builds.overrides_needed(facts, (program for workload in declared for program in workload.programs)),
    )


def parse_override(typed: object) -> str:
    """`10.3`, `gfx1030` and `"10.3.0"` are all gfx1030. YAML reads an unquoted `no` as False."""
    text = str(typed).strip().strip("'\"").lower()
    if text in ("auto", "never", "false"):
        return "auto" if text == "auto" else "never"
    if re.fullmatch(r"[0-9]+\.[0-9]+(\.[0-9]+)?", text):
        text = runtime.parse_override(text if text.count(".") == 2 else f"{text}.0") or text
    try:
        return gfx.parse(text)
    except Refused:
        raise Refused(
            f'rocm_runtime_override: {typed!r} is not auto, never, or a known target such as "10.3.0" or gfx1030.'
        ) from None


def choose(facts: Facts, choice: Choice, current: dict[str, str]) -> Selection:
    """`current` is the selection that is set. Programs depend on it, so reasons to hold back count only until then."""
    gpus = cards.present(facts.gpus)
    if facts.routed_by is None and facts.sdk_wanted:
        return Selection({}, notes=_forecast(facts, choice))
    if choice.names_a_target:
        _refuse_if_unsafe(facts, choice)
    rivals = _rivals(facts, choice, current)
    withheld, everywhere = _held_back(facts, choice, current, rivals)
    choices = choice.for_the_host._replace(override="never") if withheld else choice.for_the_host
    answer = environment(facts, gpus if facts.compute_gpus else [], [], choices, {})
    if is_unnumbered(gpus) and not are_alike(gpus, answer.aims):
        note = "The GPUs have no node numbers until the driver is loaded; run again after that."
        return Selection(current, withheld, [note], everywhere)

    variables = dict(answer.variables)
    notes = [
        f"{gpu.pci} will pass as {answer.aims[gpu.pci]}. {_BREAKS.format(gfx=gpu.kind)}"
        for gpu in gpus
        if gpu.pci in answer.aims
    ]
    if not answer.aims and not current:  # beside an override, such an account is held back instead
        rivals += _selections(facts, runtime.login_scopes(facts))
    may_be_needed = rivals or unserved_scheduler(facts) or (facts.breakable and facts.breakable.everyones)
    if (may_be_needed and ROCR_VISIBLE not in current) or is_unnumbered(gpus):
        variables.pop(ROCR_VISIBLE, None)
    else:
        notes += [f"{gpu.pci} ({gpu.kind}) will be hidden: {gpu.note or 'it has no route'}." for gpu in answer.hidden]
    return Selection(variables, withheld, notes, everywhere)


def is_unnumbered(gpus: Sequence[Gpu]) -> bool:
    return len(gpus) > 1 and not any(gpu.runtime_nodes for gpu in gpus)


def keep(facts: Facts, choice: Choice, current: dict[str, str], fresh: dict[str, str]) -> dict[str, str]:
    """What is set stays, unless the cards that are left were renumbered so that it now harms one of them."""
    kept = current
    if choice.override == "never":
        kept = {name: value for name, value in kept.items() if not runtime.is_override(name)}
    if not facts.routed_by:
        return kept
    version = facts.routed_by.runtime_version
    with_kept, with_fresh = (runtime.view(facts.gpus, variables, version) for variables in (kept, fresh))
    harms = any(
        gpu.pci not in with_kept.visible or not isa.is_safe(gpu.gfx or "", with_kept.runs_as[gpu.pci] or "", True)
        for gpu in facts.compute_gpus
        if gpu.gfx and gpu.pci in with_fresh.visible
    )
    named_anew = choice.names_a_target and fresh and not set(fresh.values()) & set(kept.values())
    return fresh if harms or named_anew or not kept else kept


def _forecast(facts: Facts, choice: Choice) -> list[str]:
    """Before there is an SDK to judge by, as in check mode on a bare host."""
    notes = []
    for gpu in facts.compute_gpus:
        donors = isa.donors(gpu.gfx)
        if donors and choice.override == "auto":
            setting = f"{runtime.OVERRIDE}={gfx.override_value(donors[0])}"
            notes.append(f"If the SDK lacks {gpu.gfx}, {setting} will be set. {_BREAKS.format(gfx=gpu.gfx)}")
    return notes


def _rivals(facts: Facts, choice: Choice, current: dict[str, str]) -> list[Setting]:
    """The administrator's selections. A service's own is no reason to take ours from everyone else."""
    services = [] if current else [Scope("service", unit_name(name)) for name in choice.services]
    return _selections(facts, [SYSTEM, *services])


def _selections(facts: Facts, scopes: Sequence[Scope]) -> list[Setting]:
    theirs = Settings(runtime.their_selection(facts.environment))
    return list(dict.fromkeys(each for scope in scopes for each in in_force(theirs, scope).values()))


def _held_back(facts: Facts, choice: Choice, current: dict[str, str], rivals: list[Setting]) -> tuple[str | None, bool]:
    """Why an override that is needed is not set, and whether that holds for jobs and containers too."""
    in_need = gpus_in_need(facts, choice)
    is_set = choice.override == "auto" and any(map(runtime.is_override, current))
    if choice.names_a_target or is_set or not in_need:
        return None, False
    if choice.override == "never":
        return "rocm_runtime_override is never", True
    if current:  # we list the visible GPUs already, so only an override stands in the way
        rivals = [each for each in rivals if runtime.is_override(each.name)]
    breaks, scheduler = _what_would_break(facts, choice, in_need), unserved_scheduler(facts)
    if scheduler:
        return f"{scheduler} hands out the GPUs, and renumbers them for each job", bool(breaks)
    if rivals:
        return f"{rivals[0].file} already sets {rivals[0].name}", bool(breaks)
    if not breaks and facts.breakable and facts.breakable.everyones:
        return f"it would break {facts.breakable.everyones}, which is everyone's", False
    if not breaks and facts.slurm and facts.slurm.spreads_variables:
        return "Slurm has no TaskProlog for it yet, so jobs would take it to other nodes' GPUs", False
    return breaks, bool(breaks)


def gpus_in_need(facts: Facts, choice: Choice) -> list[Gpu]:
    """Those that need an override, each with the donor that it would pass as."""
    donors = ((gpu, _donor_needed(facts, choice, gpu)) for gpu in cards.present(facts.gpus) if gpu.compute)
    return [replace(gpu, donor=donor) for gpu, donor in donors if donor]


def is_first(facts: Facts, choice: Choice, current: Mapping[str, str]) -> bool:
    """Whether this run would hide a GPU, or give an override to logins or else to Slurm's jobs, for the first time."""
    if any(map(runtime.is_override, current)):
        return False
    answer = choose(facts, choice, runtime.selection_in(current))
    if ROCR_VISIBLE in answer.variables and ROCR_VISIBLE not in current:
        return True
    if answer.withheld:
        return facts.slurm is not None and not facts.record.runtime.withheld and not answer.is_withheld_everywhere
    return any(map(runtime.is_override, answer.variables))


def effect(facts: Facts, choice: Choice) -> Effect:
    gpus = cards.present(facts.gpus) if facts.compute_gpus else []
    answer = environment(facts, gpus, [], choice.for_the_host, {})
    shown = [answer.aims.get(gpu.pci) or gpu.gfx or "" for gpu in gpus if gpu not in answer.hidden]
    return Effect(gpus_in_need(facts, choice), [gpu.gfx for gpu in answer.hidden if gpu.gfx], shown)


def would_break(targets: Sequence[str], gpu: Gpu) -> bool:
    """Whether this is code for the silicon, with none for the donor."""
    return _has_code(targets, [gpu.gfx or ""]) and not _has_code(targets, [gpu.donor or ""])


def _has_code(targets: Sequence[str], for_any_of: Sequence[str]) -> bool:
    return any(isa.runs(code, isa.device_id(target)) for code in targets for target in for_any_of)


def matched_in_homes(facts: Facts, choice: Choice) -> dict[str, str]:
    """By account, a path that an override would break, and that a listed pattern matches in its home."""
    broken = (workload for workload, _gpu in _broken_workloads(facts, choice, gpus_in_need(facts, choice)))
    return {account: workload.path for workload in broken if (account := _account_that_supplied(workload))}


def _donor_needed(facts: Facts, choice: Choice, gpu: Gpu) -> str | None:
    return routes.override_target(gpu, facts.routed_by) or choice.passes_as.get(gpu.gfx or "")


def _what_would_break(facts: Facts, choice: Choice, gpus: list[Gpu]) -> str | None:
    for workload, gpu in _broken_workloads(facts, choice, gpus):
        if not _account_that_supplied(workload):
            return f"{workload.path} holds code for {gpu.gfx} and none for {gpu.donor or 'the override'}"
    for bundle in (each for each in facts.installs if each.workload and not each.discovered and not facts.active):
        for gpu in gpus:
            if isa.serves(bundle, gpu.gfx or "") and not isa.serves(bundle, gpu.donor or ""):
                return f"the ROCm in {bundle.path} supports {gpu.gfx} and not {gpu.donor or 'the override'}"
    return None


def _broken_workloads(facts: Facts, choice: Choice, gpus: list[Gpu]) -> Iterator[tuple[Workload, Gpu]]:
    for workload in facts.workloads:
        for gpu in gpus:
            if workload.is_among(choice.workloads) and any(_needs_real_target(each, gpu) for each in workload.programs):
                yield workload, gpu


def _account_that_supplied(workload: Workload) -> str | None:
    """Any account can make a match for `/home/*/venv`. Such a match is judged in that account's login alone."""
    places = {scope for program in workload.programs for scope in program.places}
    owners = [scope.name for scope in places if scope.kind == "user" and scope.name in workload.path.split("/")]
    is_a_match = all(re.search(r"[*?[]", typed) for typed in workload.typed_as)
    return owners[0] if is_a_match and owners else None


def _needs_real_target(program: Program, gpu: Gpu) -> bool:
    return would_break(program.targets, gpu) and not program.is_extension


def _refuse_if_unsafe(facts: Facts, choice: Choice) -> None:
    target, compute = choice.override, [gpu for gpu in cards.present(facts.gpus) if gpu.compute]
    unsafe = [gpu for gpu in compute if not choice.force and not isa.is_safe(gpu.gfx or "", target, best_effort=True)]
    if unsafe and (unsafe == compute or not runtime.aims_per_node(runtime.hosts_version(facts))):
        raise Refused(
            f"rocm_runtime_override: {gfx.override_value(target)} is unsafe on {unsafe[0].pci}: "
            f"{isa.why_unsafe(unsafe[0].gfx or 'this GPU', target)}. rocm_runtime_override_force: true sets it regardless."
        )
