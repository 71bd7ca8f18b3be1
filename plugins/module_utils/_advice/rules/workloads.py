"""Findings about the user's own programs."""

from __future__ import annotations

from typing import Iterator

from ..._formats import gfx
from ..._probe.model import Facts, Severity, Subject, Workload
from ..._probe.records import Gpu
from .. import isa, workloads
from .rule import Raised, rule


def _blocked_by(facts: Facts, *kinds: workloads.ObstacleKind) -> Iterator[tuple[Workload, Gpu, workloads.Obstacle]]:
    for workload in facts.workloads:
        for gpu in facts.compute_gpus:
            found = workloads.obstacle(facts, workload, gpu) if gpu.gfx else None
            if found and found.kind in kinds:
                yield workload, gpu, found


def _severity(facts: Facts, workload: Workload) -> Severity:
    return "warning" if any(workload.runs_on[gpu.pci] for gpu in facts.compute_gpus) else "error"


def _how_to_supply(workload: Workload) -> str:
    """Where its HIP is there, the version is right and only the profile is too small."""
    hip = next((name for name in workload.libraries if name.startswith("libamdhip64")), None)
    if hip and workload.libraries[hip]:
        return "Install those libraries: rocm_sdk_profile: ml has them all."
    major = (hip or "").partition(".so.")[2]
    return f"Install the ROCm version that it was built with{major and f', which has HIP {major}'} (rocm_sdk_version), or rebuild it."


@rule("workloads")
def workload_cuda_build(facts: Facts) -> Raised:
    """A program or framework is built for NVIDIA's CUDA."""
    for workload in facts.workloads:
        named = [f"{each.name} {each.version}" for each in workload.frameworks if each.platform == "cuda"]
        if named or workload.platform == "cuda":
            what = f"{' and '.join(named)} in {workload.path}" if named else workload.path
            yield (
                "error",
                Subject("workload", workload.path),
                f"{what} is a CUDA build, so it looks for an NVIDIA driver and no AMD GPU.",
                "Install the ROCm build: torch from PyTorch's ROCm index, tensorflow-rocm for tensorflow, or rebuild with HIP.",
            )


@rule("workloads")
def workload_not_linked(facts: Facts) -> Raised:
    """A program is built without HIP, or needs a ROCm library that the loader cannot find."""
    for workload in facts.workloads:
        absent = [name for name, path in workload.libraries.items() if path is None]
        if workload.platform == "cpu":
            yield (
                "error",
                Subject("workload", workload.path),
                f"{workload.path} has no GPU code and links no HIP, so it runs on the CPU, unless it has another back end such as Vulkan.",
                "Rebuild it with HIP (llama.cpp: cmake -DGGML_HIP=ON), or install its ROCm build.",
            )
        elif absent:
            yield (
                "error",
                Subject("workload", workload.path),
                f"{workload.path} needs {', '.join(absent)}, which the loader cannot find.",
                _how_to_supply(workload),
            )


@rule("workloads")
def workload_no_code(facts: Facts) -> Raised:
    """A program holds no code that HIP will run on a GPU: hipErrorNoBinaryForGpu."""
    for workload, gpu, found in _blocked_by(facts, "code", "neighbour", "kernels"):
        fix = f"Rebuild it with --offload-arch={gfx.processor(found.detail)} (GPU_TARGETS), without feature suffixes."
        usable = [
            donor
            for donor in (gpu.gfx or "", *isa.donors(gpu.gfx))
            if donor in workload.targets and donor != gpu.runs_as
        ]
        if found.kind == "code":
            seen = f"holds code for {', '.join(workload.targets)}, but HIP sees {gpu.pci} as {found.detail}"
        elif found.kind == "kernels":
            seen = f"loads the rocBLAS in {workload.install}, which has no kernels for {found.detail} ({gpu.pci})"
        else:
            seen, usable = (
                f"fits {gpu.pci}, but has no code for the visible {found.detail}, which breaks its launches",
                [],
            )
            fix = "Hide that GPU with ROCR_VISIBLE_DEVICES, or build for both."
        if usable:
            value = "never" if usable[0] == gpu.gfx else f'"{gfx.override_value(usable[0])}"'
            fix += f" Or set rocm_runtime_override: {value}."
        yield _severity(facts, workload), Subject("workload", workload.path), f"{workload.path} {seen}.", fix


@rule("workloads")
def workload_tensile_missing(facts: Facts) -> Raised:
    """The rocBLAS that a program loads, often its own copy, has no complete Tensile set for a GPU."""
    for workload in facts.workloads:
        install = next((each for each in facts.installs if each.path == workload.install), None)
        if not install or not install.rocblas or install.rocblas.tensile.targets is None:
            continue
        for gpu in facts.compute_gpus:
            found = workloads.obstacle(facts, workload, gpu) if gpu.gfx else None
            target = found.detail if found and found.kind == "tensile" else gpu.runs_as
            if (
                found
                and (found.kind == "tensile" or found.kind == "code")
                and target
                and not isa.has_gemm(install, target)
            ):
                own = "its own rocBLAS" if install.workload else "the rocBLAS"
                yield (
                    _severity(facts, workload),
                    Subject("workload", workload.path),
                    f"{workload.path} loads {own} in {install.path}, which has no complete Tensile set for {target}.",
                    f"Add {workload.path} to rocm_tensile_workloads, or install a build that has {target}."
                    if install.workload
                    else "Run site.yml.",
                )


@rule("workloads")
def wsl_runtime_shadowed(facts: Facts) -> Raised:
    """Under WSL, a wheel's own HSA runtime hides the one that reaches the GPU."""
    for workload in facts.workloads if facts.system.wsl else []:
        for name, path in workload.libraries.items():
            if name.startswith("libhsa-runtime64") and path and "/torch/lib/" in path:
                yield (
                    "error",
                    Subject("workload", workload.path),
                    f"{path} cannot reach a GPU through WSL's /dev/dxg, so torch counts none.",
                    "Move that file away, so that the runtime from AMD's WSL packages is loaded.",
                )
