"""What builds are told, so that a program which is built on a host runs there."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, Sequence

from ..._formats import gfx
from ..._formats.text import build_variables
from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.state import Builds, Runtime
from ..gpus import isa, routes, runtime


def plan(facts: Facts, passing_as: Mapping[str, str], targets: Sequence[str], is_wanted: bool) -> Builds:
    """`is_wanted`: an override is needed, so `gpulab-rocm run` gives it where logins have none."""
    install = facts.routed_by
    also_for = {}
    for gpu in facts.compute_gpus:
        sibling = routes.override_target(gpu, install)
        if gpu.gfx and sibling and (is_wanted or _an_account_passes_as(facts, gpu, sibling)):
            also_for[gpu.gfx] = sibling
    possible = [target for gpu in facts.compute_gpus for target in _possible_targets(gpu) if gpu.route != "none"]
    also_for.update(passing_as)
    any_override = sorted({*targets, *possible}, key=gfx.sort_key) if set(possible) - set(targets) or also_for else []
    if not also_for:
        return Builds(any_override=any_override)
    shared = [each for each in facts.installs if not each.workload and not each.discovered]
    return Builds(also_for, any_override, [each.cmake["hip"] for each in shared if "hip" in each.cmake])


def with_earlier(fresh: Builds, earlier: Builds) -> Builds:
    """For a run that cannot see a card, or the install."""
    any_override = sorted({*earlier.any_override, *fresh.any_override}, key=gfx.sort_key)
    base = earlier if earlier.also_for else fresh
    return base._replace(also_for={**earlier.also_for, **fresh.also_for}, any_override=any_override)


def targets_for(
    gpus: Sequence[Gpu], aims: Mapping[str, str], record: Runtime, inherited: Mapping[str, str]
) -> dict[str, str]:
    """The lists of targets that a login got from the host, corrected for GPUs that pass as `aims` has it."""
    now = {aims.get(gpu.pci) or gpu.gfx or "" for gpu in gpus} - {""}
    corrected = {}
    for name in build_variables.TARGET_LISTS:
        is_ours = name in inherited and inherited[name] in (
            record.variables.get(name),
            record.held_back.variables.get(name),
        )
        if is_ours and not now <= set(inherited[name].split(";")):
            corrected[name] = ";".join(sorted(now, key=gfx.sort_key))
    return corrected


def flags_for(aims: Mapping[str, str], record: Runtime, inherited: Mapping[str, str]) -> dict[str, str]:
    """For a job, which has the variables of the machine that it was submitted on."""
    flags = build_variables.flags_for(aims.values()) if record.builds.also_for else ""
    wanted = {name: build_variables.joined(inherited.get(name, ""), flags) for name in build_variables.FLAG_LISTS}
    return {name: value for name, value in wanted.items() if value != inherited.get(name, "") and "\n" not in value}


def _possible_targets(gpu: Gpu) -> list[str]:
    return [gpu.gfx, *isa.donors(gpu.gfx, best_effort=True)] if gpu.gfx else []


def _an_account_passes_as(facts: Facts, gpu: Gpu, target: str) -> bool:
    """By files other than ours."""
    theirs = replace(facts, environment=[setting for setting in facts.environment if not setting.managed])
    return any(runtime.view_in(theirs, scope).runs_as[gpu.pci] == target for scope in runtime.login_scopes(facts))
