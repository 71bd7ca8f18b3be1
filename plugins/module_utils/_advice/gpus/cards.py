"""Which cards count: those that are there, those that are meant for compute, and those that are gone."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Sequence

from ..._formats import gfx
from ..._formats.errors import Refused
from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.health.sensors import NO_ANSWER
from ..._model.policy import Policy

_PCI_ADDRESS = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2})(?:\.([0-7]))?")
_FIRST_WITH_ROCBLAS = gfx.numbers("gfx803")


def parse_gpu_names(typed: object) -> list[str]:
    """PCI addresses, with or without the domain, and gfx names."""
    names = []
    for word in gfx.words(typed):
        match = _PCI_ADDRESS.fullmatch(word.lower())
        try:
            names.append(f"{(match[1] or '0000')[-4:]}:{match[2]}.{match[3] or 0}" if match else gfx.parse(word))
        except Refused:
            raise Refused(
                f"{word!r} is neither a PCI address nor a known gfx name. Quote addresses: YAML reads 03:00.0 as a number."
            ) from None
    return names


def on_amdgpu(gpus: Sequence[Gpu]) -> list[Gpu]:
    """Those that no other driver holds."""
    return [gpu for gpu in gpus if gpu.driver in (None, "amdgpu")]


def present(gpus: Sequence[Gpu]) -> list[Gpu]:
    """The GPUs that the runtime finds, in its order. Before the driver is up: those it is expected to find."""
    found = sorted((gpu for gpu in gpus if gpu.runtime_nodes), key=lambda gpu: gpu.runtime_nodes)
    return found or on_amdgpu(gpus)


def with_roles(facts: Facts, policy: Policy) -> list[Gpu]:
    """Each says whether it is meant for compute."""
    ignored = parse_gpu_names(policy.ignore_gpus)
    notes = {gpu.pci: _why_passed_over(gpu, facts, ignored, policy) for gpu in facts.gpus}
    return [replace(gpu, compute=notes[gpu.pci] is None, note=notes[gpu.pci]) for gpu in facts.gpus]


def missing_cards(facts: Facts, policy: Policy) -> dict[str, str]:
    """The target of each recorded card that is not seen now, by its address. One that moved is not missing.

    A card that was not there before means that the hardware was changed on purpose.
    """
    recorded = {pci: layout.partition(" ")[0] for pci, layout in (facts.record.runtime.cards or {}).items()}
    for gpu in present(facts.gpus):
        same = [pci for pci, target in recorded.items() if target == str(gpu.gfx)]
        if not same:
            return {}
        del recorded[gpu.pci if gpu.pci in same else same[0]]
    given_up = parse_gpu_names(policy.ignore_gpus)
    if facts.compute_gpus and not policy.use_integrated:  # beside those cards, an integrated GPU was never set up
        given_up += [target for target, row in gfx.TARGETS.items() if row.apu]
    return {pci: target for pci, target in recorded.items() if pci not in given_up and target not in given_up}


def gone_cards(facts: Facts, policy: Policy) -> dict[str, str]:
    """Those of the missing cards that are not on the bus at all. The others only lack their driver."""
    gone, working = missing_cards(facts, policy), present(facts.gpus)
    for gpu in (gpu for gpu in facts.gpus if gpu not in working):
        alike = [pci for pci, target in gone.items() if target == gpu.gfx]
        gone.pop(gpu.pci if gpu.pci in gone or not alike else alike[0], None)
    return gone


def _why_passed_over(gpu: Gpu, facts: Facts, ignored: list[str], policy: Policy) -> str | None:
    if gpu.pci in ignored or gpu.gfx in ignored:
        return "ignored"
    if _is_too_old(gpu, facts):
        return "too old for ROCm"
    if gpu.driver not in (None, "amdgpu"):
        return f"bound to {gpu.driver}"
    others = [each for each in on_amdgpu(facts.gpus) if each is not gpu and not _is_too_old(each, facts)]
    withheld = gpu.kfd_nodes is None or (gpu.kfd_nodes and not gpu.runtime_nodes)
    if withheld and gpu.health != NO_ANSWER and any(each.runtime_nodes for each in others):
        return "its device is not passed in"
    beside_discrete = any(not each.integrated and (each.runtime_nodes or not facts.system.container) for each in others)
    if gpu.integrated and not policy.use_integrated and (beside_discrete or facts.system.other_discrete_gpu):
        return "integrated, beside a discrete card"
    return None


def _is_too_old(gpu: Gpu, facts: Facts) -> bool:
    """A card that only the runtime takes is still set up if it is the best there is, or has been given kernels."""
    if gpu.gfx is None:
        return not gpu.kfd_nodes and gfx.is_display_only(gpu.device_id)
    targets = [each.gfx for each in on_amdgpu(facts.gpus) if each.gfx]
    is_outdone = gfx.numbers(gpu.gfx) < _FIRST_WITH_ROCBLAS <= max(map(gfx.numbers, [gpu.gfx, *targets]))
    if not is_outdone:
        return False
    from . import isa  # which `status` does not wait for on most hosts

    return not any(isa.has_gemm(install, gpu.gfx) for install in facts.installs)
