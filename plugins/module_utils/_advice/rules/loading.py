"""Findings about what the loader refuses: for a program, for ROCm's own tools, and for OpenCL."""

from __future__ import annotations

import posixpath
from typing import Iterator

from ..._model.facts import Facts
from ..._model.findings import Subject, as_fix
from ..._model.programs import Fault, FaultKind
from ..programs import judge
from . import remedies
from .failures import Judged, judged, workload_rule
from .rule import Raised, rule

_OF_THE_LOADER: tuple[FaultKind, ...] = ("missing", "cache", "version", "stack", "damaged")


def _with(facts: Facts, *kinds: FaultKind, stops: bool | None = True) -> Iterator[tuple[Judged, list[Fault]]]:
    """A program that goes on with Vulkan is spared what only its ROCm back end lacks."""
    for each in judged(facts):
        faults = [fault for fault in each.program.faults if fault.kind in kinds and stops in (fault.stops, None)]
        if faults and not each.program.has_vulkan and each.program.platform != "cuda":
            yield each, faults


def _each_alone(facts: Facts, *kinds: FaultKind) -> Raised:
    for each, faults in _with(facts, *kinds, stops=None):
        for fault in {
            (fault.kind, fault.found): fault for fault in faults if fault.stops or fault.kind not in _OF_THE_LOADER
        }.values():
            seen, fix = remedies.for_fault(facts, fault, each.program)
            yield each.severity if fault.stops else "warning", each.subject, f"{each.title}: {seen}.", fix


@rule("installs", needs=["tool_faults"])
def install_cannot_load(facts: Facts) -> Raised:
    """The loader refuses one of the active install's own libraries or tools."""
    for fault in facts.tool_faults:
        seen, fix = remedies.for_fault(facts, fault)
        yield "error", Subject("path", fault.by), f"Part of ROCm cannot start: {seen}.", fix


@workload_rule
def workload_sandboxed(facts: Facts) -> Raised:
    """A Flatpak, a snap or Steam's runtime keeps a program from ROCm or from /dev/kfd."""
    yield from _each_alone(facts, "flatpak", "flatpak_device", "snap_device", "steam")


@workload_rule
def libraries_mixed(facts: Facts) -> Raised:
    """A program gets another copy of ggml than its own, or would load two versions of LLVM."""
    yield from _each_alone(facts, "shadowed", "two_llvms")


@workload_rule
def loader_cache_stale(facts: Facts) -> Raised:
    """A library lies in a folder of ld.so.conf, and the loader's cache does not know it."""
    yield from _each_alone(facts, "cache")


@workload_rule
def workload_not_linked(facts: Facts) -> Raised:
    """A known program or framework is built without HIP, or a program needs a library that the loader cannot find."""
    for each in judged(facts):
        if each.program.platform == "cpu" and not any(fault.stops for fault in each.program.faults):
            seen = "has no GPU code and links no HIP, so it runs on the CPU"
            yield each.severity, each.subject, f"{each.title} {seen}.", remedies.rocm_build_of(facts, each.program)
    for each, faults in _with(facts, "missing"):
        for fix, alike in remedies.for_missing(facts, faults, each.program).items():
            names = ", ".join(dict.fromkeys(fault.wanted for fault in alike))
            through = "" if alike[0].by == each.program.path else f" (for {posixpath.basename(alike[0].by)})"
            yield (
                each.severity,
                each.subject,
                f"{each.title} needs {names}{through}, which the loader cannot find.",
                fix,
            )


@workload_rule
def workload_back_end_missing(facts: Facts) -> Raised:
    """A program lacks the part of itself that holds its ROCm support, or the driver for its Vulkan back end."""
    yield from _each_alone(facts, "back_end", "device_code", "variant", "vulkan_driver")


@workload_rule
def workload_cannot_load(facts: Facts) -> Raised:
    """The loader finds a library and refuses it: for a symbol version, an executable stack or damage. Or Python is gone."""
    yield from _each_alone(facts, "version", "stack", "damaged", "interpreter")


@workload_rule
def workload_feature_missing(facts: Facts) -> Raised:
    """A program runs, and cannot load a library that it opens for one feature. A note, but for Blender's HIP RT."""
    for each, faults in _with(facts, *_OF_THE_LOADER, stops=False):
        names = ", ".join(dict.fromkeys(fault.wanted for fault in faults))
        is_offered = "libhiprt" in names  # Blender shows the option all the same
        fixes = [as_fix(remedies.for_fault(facts, fault, each.program)[1]) for fault in faults]
        yield (
            "warning" if is_offered else "info",
            each.subject,
            f"{each.title} cannot load {names}, so {'HIP RT ray tracing' if is_offered else 'a part of it'} is not available.",
            fixes[0]._replace(words=" ".join(dict.fromkeys(fix.words for fix in fixes))),
        )


@rule("installs", needs=["uses_opencl"])
def opencl_not_registered(facts: Facts) -> Raised:
    """AMD's OpenCL driver is installed without a vendor file, or an OpenCL program has no driver for the GPU."""
    subject = Subject("path", "/etc/OpenCL/vendors")
    for found in (each for each in facts.opencl if each.vendor_file is None and facts.compute_gpus):
        message = f"No file in {subject.name} names {found.library}, so OpenCL programs find no AMD platform."
        yield "warning", subject, message, f"Write that path into {subject.name}/amdocl64.icd."
    for each in (each for each in judged(facts) if each.program.platform == "opencl" and not facts.opencl):
        message = f"{each.title} uses OpenCL, and {subject.name} names no driver for AMD's GPUs."
        yield each.severity, each.subject, message, "Install ROCm's OpenCL runtime (rocm-opencl, or rocm-opencl-icd)."


@rule("installs", needs=["uses_opencl"])
def opencl_driver_unusable(facts: Facts) -> Raised:
    """A registered OpenCL driver cannot be loaded, or the only one is Rusticl and it is not switched on."""
    for found in facts.opencl if facts.compute_gpus else []:
        # A vendor file that names a path which is gone has a finding of its own.
        for fault in (each for each in found.faults if each.kind != "unreadable" and not each.wanted.startswith("/")):
            seen, fix = remedies.for_fault(facts, fault)
            yield (
                "warning",
                Subject("path", found.vendor_file or ""),
                f"OpenCL cannot load {found.library}: {seen}.",
                fix,
            )
    only_rusticl = facts.opencl and all("Rusticl" in each.library for each in facts.opencl)
    for each in (each for each in judged(facts) if each.program.platform == "opencl" and only_rusticl):
        if any("RUSTICL_ENABLE" not in judge.variables_of(facts, each.program, scope) for scope in each.program.places):
            message = f"{each.title} has only Mesa's Rusticl, which most builds offer no Radeon with unless asked to."
            yield "warning", each.subject, message, "Set RUSTICL_ENABLE=radeonsi where it runs."
