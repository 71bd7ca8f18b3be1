"""Tells when a run cannot see what an earlier one set up, and so must not take its settings away."""

from __future__ import annotations

import re

from ..._formats.text.environment import ROLE_VARIABLE
from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.places import Setting
from ..._model.policy import Policy
from ..._model.scope import SYSTEM, Scope
from ..gpus import cards, isa, runtime


def current_variables(facts: Facts) -> dict[str, str]:
    """What we have set. Our files tell it even where the record is lost."""
    written = {each.name: each.value or "" for each in decided_in(facts, SYSTEM)}
    return dict(facts.record.runtime.variables) or written


def decided_in(facts: Facts, scope: Scope) -> list[Setting]:
    """What our files set there, without the inventory's own variables."""
    extra = facts.record.choices.extra_variables
    ours = [each for each in facts.environment if each.managed and each.scope == scope]
    decided = [each for each in ours if runtime.selects_gpus(each.name) or re.fullmatch(ROLE_VARIABLE, each.name)]
    return [each for each in decided if each.name not in extra]


def why_blind(facts: Facts, policy: Policy, has_named_targets: bool, is_automatic: bool) -> str | None:
    """What this run lacks to tell whether the present settings are still needed."""
    missing = cards.missing_cards(facts, policy)
    if missing:
        named = " and ".join(f"{pci} ({target})" for pci, target in missing.items())
        return f"{named} is missing (if that is meant, list it in rocm_ignore_gpus)"
    if not facts.gpus and facts.record.runtime.cards is None and not has_named_targets:
        return "no GPU is found (if that is meant, set rocm_runtime_state: absent)"
    if facts.routed_by is None:
        needs_one = facts.sdk_wanted or is_automatic
        return "no ROCm install is found" if facts.compute_gpus and needs_one else None
    runs_as = runtime.view(facts.gpus, current_variables(facts), facts.routed_by.runtime_version).runs_as
    for gpu in facts.compute_gpus:
        target = runs_as[gpu.pci] or ""
        if not gpu.has_route and target != gpu.gfx and isa.is_safe(gpu.gfx or "", target, policy.best_effort):
            return f"the install no longer supports {gpu.pci}, or cannot be read"
    return None


def card_layout(gpus: list[Gpu]) -> dict[str, str]:
    """What the settings were made for. Node numbers and device indices both follow from it."""
    return {gpu.pci: f"{gpu.gfx} {gpu.runtime_nodes} {gpu.uuid}" for gpu in cards.present(gpus)}
