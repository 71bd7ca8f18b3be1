"""Which GPUs a known program takes of those that HIP shows it, by rules of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, Sequence

from ..._model import known_programs
from ..._model.gpus import Gpu
from ..._model.installs import Install
from ..._model.programs import Answer, Cause, Program
from ..gpus import runtime

# What makes a GPU that HIP shows fail once it is given work.
_FAILS_AT_WORK: tuple[Cause, ...] = ("code", "tensile", "override")


def is_kept_on_the_cpu(program: Program, variables: Mapping[str, str]) -> bool:
    known, runner = known_programs.named(program.known_as), known_programs.runner_of(program)
    if not (runner and program.own_folder):
        return variables.get(known.cpu_switch, "").startswith(known.cpu_values)
    asked, folders = known_programs.as_text(variables.get(known.cpu_switch)), program.own_folder.back_ends
    is_judged = asked and folders and not runtime.is_computed(asked) and not asked.startswith(runner.idle_values)
    return bool(is_judged) and asked not in folders


def is_in_doubt(program: Program) -> bool:
    """Whether its files or its variables were not read in full. A line that was left out may set a switch."""
    return any(fault.kind == "unreadable" for fault in program.faults)


def lacking_switch(program: Program, gpu: Gpu, variables: Mapping[str, str]) -> str | None:
    """The variable without which it drops this GPU for being integrated, on ROCm and on Vulkan."""
    runner = known_programs.runner_of(program)
    if not (runner and gpu.integrated) or is_in_doubt(program):
        return None
    target = _target_to_it(gpu, variables)
    is_exempt = target in runner.integrated_targets and _loads_rocm(program) and sees_files_of(program, target)
    told = known_programs.as_switch(variables.get(runner.integrated_switch))
    is_taken = is_exempt if told is None else told
    return None if is_taken else runner.integrated_switch


def of_an_integrated_gpu(program: Program, gpu: Gpu, variables: Mapping[str, str]) -> tuple[Cause, str] | None:
    """A program that has no back end to use is told of that first."""
    switch = lacking_switch(program, gpu, variables)
    if switch and (_loads_rocm(program) or program.has_vulkan) and not is_kept_on_the_cpu(program, variables):
        return "integrated", f"it drops an integrated GPU without {switch}=1"
    return None


def of_an_aimed_override(program: Program, gpu: Gpu, variables: Mapping[str, str]) -> tuple[Cause, str] | None:
    """For a GPU that HIP and rocBLAS would support."""
    target = _target_to_it(gpu, variables)
    if sees_files_of(program, target):
        return None
    return "dropped", f"it reads only the plain {runtime.OVERRIDE}, and finds no Tensile files for {target}"


def switches(programs: Sequence[Program], gpus: Sequence[Gpu], variables: Mapping[str, str]) -> dict[str, str]:
    """What they need to take the compute GPUs among these. A variable that is set stays as it is."""
    lacking = (lacking_switch(program, gpu, variables) for program in programs for gpu in gpus if gpu.compute)
    return {name: "1" for name in lacking if name and name not in variables}


def needs_plain_override(program: Program) -> bool:
    """Whether it goes by a list of targets. Neither an override for one GPU nor a target's folder gets it past that."""
    return bool(program.own_folder and program.own_folder.targets)


def sees_files_of(program: Program, target: str) -> bool:
    listed = program.own_folder.targets if program.own_folder else []
    return not listed or target in listed


def as_it_sees(program: Program, install: Install) -> Install:
    """The install without the Tensile sets that the program does not look for."""
    blas = install.rocblas
    if not (blas and blas.tensile.targets and needs_plain_override(program)):
        return install
    seen = {target: found for target, found in blas.tensile.targets.items() if sees_files_of(program, target)}
    return replace(install, rocblas=replace(blas, tensile=replace(blas.tensile, targets=seen)))


def is_spared_by_vulkan(programs: Sequence[Program], install: Install) -> bool:
    """Whether it is only the ROCm of programs that go on with Vulkan where it fails."""
    return bool(install.workload) and {each.has_vulkan for each in programs if each.install == install.path} == {True}


def with_spreading(program: Program, answers: list[Answer], variables: Mapping[str, str]) -> list[Answer]:
    """Of one place. Later builds pass over an integrated GPU if HIP calls it one, and no file tells that."""
    ways = known_programs.named(program.known_as).spreads_unless
    is_narrowed = any(way.variable in variables and variables[way.variable].startswith(way.value) for way in ways)
    unfit = first_unfit(answers)
    if not ways or is_narrowed or unfit is None or unfit.place.kind == "process":  # a process's options are not read
        return answers
    why = f"it may also give work to the visible {unfit.gpu}, where {unfit.why}"
    return [each._replace(runs=None, cause="spread", why=why) if each.runs else each for each in answers]


def first_unfit(answers: Sequence[Answer]) -> Answer | None:
    return next((answer for answer in answers if answer.cause in _FAILS_AT_WORK), None)


def _loads_rocm(program: Program) -> bool:
    return program.platform == "rocm" and not any(fault.stops for fault in program.faults)


def _target_to_it(gpu: Gpu, variables: Mapping[str, str]) -> str:
    return runtime.parse_override(variables.get(runtime.OVERRIDE, "")) or gpu.gfx or ""
