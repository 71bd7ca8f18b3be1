"""Which variables, search paths and groups a host should have."""

from __future__ import annotations

from typing import Dict, NamedTuple, Optional, Sequence

from ..._formats import gfx
from ..._formats.text.build_variables import TARGET_LISTS
from ..._formats.text.environment import unit_name
from ..._model.facts import Facts
from ..._model.installs import Install
from ..._model.scope import SYSTEM
from ..._model.state import Builds, Choices, HeldBack
from ..._probe.places.environment import effective
from ..gpus import runtime
from ..gpus.isa import lacks_hipblaslt
from . import compiling, current_settings, holding, selection, unit_plan
from .current_settings import card_layout
from .selection import Choice

_USUAL_GROUPS = ["render", "video"]


# By name, the value to set, or None to unset it.
UnitEnvironment = Dict[str, Optional[str]]


class Environment(NamedTuple):
    variables: dict[str, str]
    path: list[str]
    library_paths: list[str]
    groups: list[str]
    cards: dict[str, str] | None
    withheld: str | None
    notes: Sequence[str]
    warnings: Sequence[str]
    units: dict[str, UnitEnvironment]  # those that do not get `variables`
    choices: Choices
    is_blind: bool  # what was set for the cards is kept
    builds: Builds
    held_back: HeldBack
    held_for: dict[str, str] | None  # by account, its program; None where they were not read


def plan(facts: Facts, choice: Choice) -> Environment:
    install, current = facts.routed_by, current_settings.current_variables(facts)
    selecting = {name: value for name, value in current.items() if runtime.selects_gpus(name)}
    selected, withheld, notes, is_withheld_everywhere = selection.choose(facts, choice, selecting)
    warnings = [f"No override is set: {withheld}."] if withheld and choice.override == "auto" else []
    cards: dict[str, str] | None = card_layout(facts.gpus)
    kept: dict[str, str] = {}

    blind = (
        current_settings.why_blind(facts, choice.policy, bool(choice.targets), choice.override == "auto")
        if current
        else None
    )
    if blind:
        warnings.append(f"The variables of the last run are kept, since {blind}.")
        selected, notes = selection.keep(facts, choice, selecting, selected), []
        kept = {name: value for name, value in current.items() if name not in selecting}
        cards = None if facts.record.runtime.cards is None else dict(facts.record.runtime.cards)

    theirs = effective([each for each in facts.environment if not each.managed], SYSTEM)
    if install:
        targets = _build_targets(facts, install, choice, {**selected, **theirs}, kept)
        extras = {**_build_variables(install, targets), **_prefix_variables(install)}
    else:
        extras = kept
    variables = {**selected, **{name: value for name, value in extras.items() if name not in theirs}}
    if (install or not facts.sdk_wanted) and variables == current:
        notes = []  # they were told when it was set

    units = {unit: _of_a_unit(facts, choice, unit, variables) for unit in map(unit_name, choice.services)}
    passing = _passing_as(facts, selected)
    for_programs = {own: target for own, target in passing.items() if own in choice.passes_as or not facts.active}
    choices = choice.for_the_host._replace(passes_as=for_programs)
    prefix = _prefix(install)
    is_automatic = choice.override == "auto" and (bool(withheld) or any(map(runtime.is_override, selected)))
    everyones = facts.breakable.everyones if facts.breakable else None
    may_hold_back = is_automatic or (choice.override == "auto" and bool(selected or everyones))
    held = holding.accounts(facts, choice, selected, current) if may_hold_back else {}
    if may_hold_back and not withheld:
        warnings += holding.warnings(facts, held, has_override=is_automatic)
        withheld = holding.reason(held) if held and is_automatic else None
    if everyones and not is_automatic:
        warnings.append(f"No GPU is hidden, since it would break {everyones}, which is everyone's.")
    builds = compiling.plan(facts, passing, _listed_targets(variables), is_automatic)
    if blind and choice.override != "never":
        builds = compiling.with_earlier(builds, facts.record.runtime.builds)
    return Environment(
        variables=variables,
        path=[f"{prefix}/bin"] if prefix else [],
        library_paths=[f"{prefix}/lib"] if install and prefix and not _loader_finds(facts, install) else [],
        groups=_device_groups(facts),
        cards=cards,
        withheld=withheld,
        notes=notes,
        warnings=warnings,
        units={unit: own for unit, own in units.items() if own != variables},
        choices=choices._replace(override="never") if is_withheld_everywhere else choices,
        is_blind=bool(current_settings.missing_cards(facts, choice.policy))
        or not any(gpu.runtime_nodes for gpu in facts.gpus),
        builds=builds,
        held_back=_held_back(facts, choice, held, variables, current) if may_hold_back else HeldBack(),
        held_for=held if facts.breakable else None,
    )


def _held_back(
    facts: Facts, choice: Choice, held: dict[str, str], variables: dict[str, str], current: dict[str, str]
) -> HeldBack:
    own = holding.selection_for_them(facts, variables, current) if held else {}
    if held and facts.routed_by:
        targets = ";".join(_build_targets(facts, facts.routed_by, choice, own, {}))
        own.update({name: targets for name in TARGET_LISTS if name in variables and targets})
    everyones = facts.breakable.everyones if facts.breakable else facts.record.runtime.held_back.by
    return HeldBack(sorted(held), own, everyones)


def _listed_targets(variables: dict[str, str]) -> list[str]:
    return [target for target in variables.get("GPU_TARGETS", "").split(";") if target in gfx.TARGETS]


def _of_a_unit(facts: Facts, choice: Choice, unit: str, of_the_host: dict[str, str]) -> UnitEnvironment:
    """What it compiles at run time has to be for the targets that it sees."""
    selecting = {name: value for name, value in of_the_host.items() if runtime.selects_gpus(name)}
    own = unit_plan.choose(facts, choice, unit, selecting)
    rest = {name: value for name, value in of_the_host.items() if name not in selecting}
    if facts.routed_by and own.variables != selecting:
        targets = ";".join(_build_targets(facts, facts.routed_by, choice, own.variables, {}))
        rest.update({name: targets for name in TARGET_LISTS if name in rest and targets})
    return {**rest, **own.variables, **dict.fromkeys(own.unset)}


def _passing_as(facts: Facts, selected: dict[str, str]) -> dict[str, str]:
    """The host's answer, for a command that does not know the program whose ROCm it went by."""
    view = runtime.view(facts.gpus, selected, facts.routed_by.runtime_version if facts.routed_by else None)
    pairs = ((gpu.gfx, view.runs_as[gpu.pci]) for gpu in facts.compute_gpus if gpu.pci in view.visible)
    return {own: target for own, target in pairs if own and target and own != target}


def _build_targets(
    facts: Facts, install: Install, choice: Choice, variables: dict[str, str], kept: dict[str, str]
) -> list[str]:
    """What the visible GPUs pass as, with the targets that are named and those that are kept."""
    view = runtime.view(facts.gpus, variables, install.runtime_version)
    in_use = [view.runs_as[gpu.pci] for gpu in facts.compute_gpus if gpu.pci in view.visible]
    return sorted({*filter(None, in_use), *choice.targets, *_listed_targets(kept)}, key=gfx.sort_key)


def _build_variables(install: Install, targets: list[str]) -> dict[str, str]:
    variables = dict.fromkeys(TARGET_LISTS, ";".join(targets)) if targets else {}
    if any(lacks_hipblaslt(install, target) for target in targets):
        variables["TORCH_BLAS_PREFER_HIPBLASLT"] = "0"
    return variables


def _loader_finds(facts: Facts, install: Install) -> bool:
    """Whether someone else's ld.so.conf entry leads to the install."""
    entries = [each for each in facts.references if each.kind == "loader" and "ld.so.conf" in each.source]
    return any(each.resolved == f"{install.path}/lib" and "gpulab" not in each.source for each in entries)


def _device_groups(facts: Facts) -> list[str]:
    if any(device.present for device in facts.devices):
        return sorted({device.group for device in facts.devices if device.gid and device.group})
    # With no device to go by, as in an image build: those joined before, or those that udev will give them to.
    return sorted({name for joined in facts.record.runtime.groups.values() for name in joined}) or _USUAL_GROUPS


def _prefix(install: Install | None) -> str | None:
    """None for an install that the system already finds, or that a user could fill with code for everyone to load."""
    if install is None or install.path == "/usr" or not install.protected:
        return None
    return next((alias for alias in ("/opt/rocm", "/opt/rocm/core") if alias in install.aliases), install.path)


def _prefix_variables(install: Install) -> dict[str, str]:
    """Tools assume /opt/rocm, so only an install elsewhere needs naming. ROCM_PATH=/usr breaks Debian's hipcc."""
    prefix = _prefix(install)
    if prefix is None or prefix in ("/opt/rocm", "/opt/rocm/core"):
        return {}
    return {
        "ROCM_PATH": prefix,
        "HIP_PATH": prefix,
        **({"HIP_DEVICE_LIB_PATH": install.device_libs} if install.device_libs else {}),
    }
