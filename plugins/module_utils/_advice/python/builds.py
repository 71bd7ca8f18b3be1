"""Whether the build of a framework that is installed suits the cards, and what has to go for another."""

from __future__ import annotations

import posixpath
import re
from typing import Iterable, Mapping, Sequence

from ..._formats.libraries import is_rocm
from ..._formats.text import requirements
from ..._model.facts import Facts
from ..._model.programs import Fault, Program
from ..._model.python import PythonEnvironment, Receipt
from ..._probe.programs.frameworks import is_of_a_build
from ..gpus import isa, routes
from ..programs import judge
from .wheel_choice import Card
from .wheel_indexes import FRAMEWORKS, Install

# What other packages ask for by name, and PyPI answers with a build that would undo the ROCm one.
RIVALS = {
    "torch": ("torchvision", "torchaudio"),
    "jax": ("jax_cuda12_plugin", "jax_cuda13_plugin"),
    "tensorflow": ("tensorflow", "tensorflow_cpu", "tensorflow_gpu"),
}
# Those that have other names than a ROCm build's packages, and the same folders or entry points.
_IN_THE_WAY = ("triton", "pytorch_triton", "tensorflow", "jax_cuda", "jax_rocm")


def cards_of(facts: Facts, override: str) -> list[Card]:
    """One for each target, the best GPU's first. `override` is auto, never or a target."""
    found: dict[str, list[str]] = {}
    for gpu in sorted((each for each in facts.compute_gpus if each.gfx), key=routes.rank, reverse=True):
        planned = {"auto": routes.override_target(gpu, facts.routed_by), "never": None}.get(override, override)
        targets = [each for each in (gpu.runs_as, planned) if each and isa.is_safe(gpu.gfx or "", each, True)]
        found.setdefault(gpu.gfx or "", []).extend(each for each in targets if each != gpu.gfx)
    return [Card(target, list(dict.fromkeys(others))) for target, others in found.items()]


def program_in(facts: Facts, path: str, framework: str) -> Program | None:
    return next(
        (each for each in facts.programs if each.framework and (each.path, each.name) == (path, framework)), None
    )


def on_rocm(facts: Facts, path: str) -> list[Program]:
    """The frameworks in an environment that are ROCm builds."""
    programs = (program_in(facts, path, name) for name in FRAMEWORKS)
    return [program for program in programs if program and program.platform == "rocm"]


def why_broken(facts: Facts, program: Program, cards: Sequence[Card], takes_a_pack: bool = False) -> str | None:
    """What only another build can fix. Access, variables and Tensile files that can be added are not the build's fault."""
    if program.platform != "rocm":
        return f"it is built for {'CUDA' if program.platform == 'cuda' else 'the CPU'}"
    fault = next((each for each in program.faults if is_the_builds_fault(facts, program, each)), None)
    if fault:
        return f"it cannot load {fault.wanted or 'its GPU code'}"
    if not cards or any(runs_as(facts, program, card.gfx, takes_a_pack) for card in cards):
        return None
    names = ", ".join(card.gfx for card in cards)
    causes = {judge.code_lacking(facts, program, card.gfx) for card in cards}
    if "unlisted" in causes:  # its list of targets cannot be read, and someone may have added the card
        return None
    if causes == {"refused"}:
        return f"it refuses {names} by name, and has no sibling's code and rocBLAS files"
    return f"it lacks the code or the rocBLAS files for {names}"


def is_the_builds_fault(facts: Facts, program: Program, fault: Fault) -> bool:
    if not fault.stops or program.own_file:
        return False
    if fault.kind == "missing":  # the SDK that is about to be installed may bring it
        return comes_with_rocm(fault.wanted) and not fault.elsewhere and bool(facts.active or not facts.sdk_wanted)
    return fault.kind in ("device_code", "stack", "damaged") or (fault.kind == "version" and not fault.elsewhere)


def comes_with_rocm(library: str) -> bool:
    return is_rocm(library) or library.startswith(("librocm_", "librocprofiler"))


def runs_as(facts: Facts, program: Program, target: str, takes_a_pack: bool = False) -> str | None:
    """The target, itself before a sibling, under which the build supports a card."""
    choices = (target, *isa.donors(target, facts.best_effort))
    return next((each for each in choices if serves(facts, program, each, takes_a_pack)), None)


def serves(facts: Facts, program: Program, target: str, takes_a_pack: bool = False) -> bool:
    lacking, install = judge.code_lacking(facts, program, target), judge.blas_of(facts, program)
    if lacking != "tensile" or install is None:
        return lacking is None
    can_be_added = takes_a_pack or not install.workload or isa.tensile_donor(install, target, facts.best_effort)
    return bool(can_be_added) and isa.has_kernels(install, target)


def overrides_needed(facts: Facts, programs: Iterable[Program]) -> dict[str, str]:
    """By target, the sibling that a card has to pass as for one of these frameworks."""
    found = (
        (gpu.gfx, runs_as(facts, program, gpu.gfx))
        for program in programs
        for gpu in facts.compute_gpus
        if gpu.gfx and program.framework and program.platform == "rocm"
    )
    return {own: target for own, target in found if target and target != own}


def pins_of(installs: Iterable[Install]) -> dict[str, str]:
    return dict(requirements.pinned(pin) for install in installs for pin in install.pins)


def lacks_a_pin(environment: PythonEnvironment, installs: Sequence[Install]) -> bool:
    return not pins_of(installs).items() <= environment.packages.items()


def lacks_a_device(environment: PythonEnvironment, installs: Sequence[Install]) -> bool:
    """Whether a pin has an extra for a target whose code is not installed."""
    needed = set()
    for pin in (pin for install in installs for pin in install.pins):
        stems = ["rocm_sdk", "amd_torch"] if pin.startswith("torch[") else ["rocm_sdk"]
        needed |= {f"{stem}_device_{target}" for stem in stems for target in re.findall(r"device-(gfx\w+)", pin)}
    return not needed <= environment.packages.keys()


def in_the_way(installed: Mapping[str, str], framework: str, pins: Mapping[str, str]) -> list[str]:
    """What pip would leave beside the new build, since it goes by another name."""
    keeps_its_triton = framework == "torch" and installed.get("torch") == pins.get("torch")
    return [
        name
        for name in installed
        if is_of_a_build(name, framework) and name.startswith(_IN_THE_WAY) and name not in pins and not keeps_its_triton
    ]


def in_wheels(paths: Iterable[str]) -> dict[str, str]:
    found = filter(None, (requirements.archive(posixpath.basename(path)) for path in paths))
    return {each.name: each.version for each in found}


def wheels_lacking(environment: PythonEnvironment, paths: Iterable[str]) -> list[str]:
    """A wheel counts as another one only if its version differs, as it does for pip."""
    return [path for path in paths if not in_wheels([path]).items() <= environment.packages.items()]


def packages_moved(environment: PythonEnvironment, packages: Sequence[str]) -> bool:
    """Whether pip has to be asked: one is newly asked for, or is no longer at the version that pip left."""
    receipt = environment.receipt or Receipt()
    names = set(map(requirements.name_in, packages))
    moved = [name for name, version in receipt.installed.items() if environment.packages.get(name) != version]
    return bool(set(packages) - set(receipt.packages) or names.intersection(moved))


def receipt_for(earlier: Receipt, packages: Sequence[str], installed: Mapping[str, str]) -> Receipt:
    names = set(map(requirements.name_in, packages))
    versions = {name: version for name, version in installed.items() if name in names}
    return earlier._replace(packages=packages, installed=versions)
