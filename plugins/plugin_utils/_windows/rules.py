"""The findings on Windows. One that means the same as on Linux has the same id. Causes come before their symptoms."""

from __future__ import annotations

import ntpath
from collections.abc import Iterator

from ...module_utils._advice.gpus import hand_made, isa, runtime
from ...module_utils._advice.programs import admission, inventory
from ...module_utils._advice.rules import coverage
from ...module_utils._advice.rules.rule import Raised, rule, rule_on, rules_in, severity_of
from ...module_utils._advice.sdk import available_releases
from ...module_utils._formats.text import commands
from ...module_utils._model import known_programs
from ...module_utils._model.facts import Facts
from ...module_utils._model.findings import Fix, Subject, by_inventory, by_site
from ...module_utils._model.gpus import Gpu
from ...module_utils._model.installs import Install
from ...module_utils._model.machine import Windows
from ...module_utils._model.managed import RUN_SITE
from ...module_utils._model.programs import Answer, Cause, Program
from . import paths


def _in_use(facts: Facts) -> Iterator[tuple[Install, Gpu, str]]:
    """The active SDK with each compute GPU and its target."""
    if facts.active and facts.active.rocblas:
        yield from ((facts.active, gpu, gpu.gfx) for gpu in facts.compute_gpus if gpu.gfx)


def _how_to_add(facts: Facts, install: Install, target: str, first: str = "") -> Fix | str:
    return hand_made.with_strays(_to_get_a_set(facts, install, target, first), install, target, facts.best_effort)


def _to_get_a_set(facts: Facts, install: Install, target: str, first: str) -> Fix | str:
    found, donor = isa.coverage(install, target), isa.tensile_donor(install, target, facts.best_effort)
    by = by_inventory if first else by_site
    if donor or (found and found.origin == "managed"):
        return by(
            f"{first}Run {RUN_SITE}: it adds a whole set{f' from {donor}' if donor else ''}, which covers GEMM only."
        )
    if found and not found.strays:
        return f"Reinstall {install.workload or 'the HIP SDK'}."
    on_request = isa.tensile_donor(install, target, best_effort=True)
    other = f"try {on_request}'s code (rocm_best_effort: true)" if on_request else "add a pack (rocm_tensile_packs)"
    better = (
        f"a build of the program that has {target}"
        if install.workload
        else available_releases.suggestion(facts, target)
    )
    return f"Install {better}, or {other}. {first}".strip()


@rule("installs")
def rocm_not_installed(facts: Facts) -> Raised:
    """There is a compute GPU and no HIP SDK, or one without rocBLAS. Only a note where programs bring their own."""
    if facts.compute_gpus and facts.sdk_wanted and not (facts.active and facts.active.rocblas):
        yield (
            "info" if any(each.workload for each in facts.installs) else "error",
            Subject("software", "HIP SDK"),
            "There is no HIP SDK with rocBLAS.",
            "Install AMD's HIP SDK, with its libraries. If no program needs it, set rocm_sdk_source: none.",
        )


@rule("installs")
def hip_path_stale(facts: Facts) -> Raised:
    """`HIP_PATH` leads to a folder that is gone, or that holds no SDK."""
    sdks = [each.path for each in facts.installs if not each.workload]
    for each in facts.references:
        if each.kind == "HIP_PATH" and not any(paths.same(each.resolved or "", path) for path in sdks):
            yield (
                "warning",
                Subject("path", each.target),
                f"HIP_PATH in {each.source} is {each.target}, which {'holds no SDK' if each.resolved else 'does not exist'}.",
                f"Set it to {facts.active.path}." if facts.active else "Remove it, or install the HIP SDK again.",
            )


@rule("installs")
def sdk_not_on_path(facts: Facts) -> Raised:
    """A note that the active SDK's `bin` is not on `PATH`, where most programs look for its DLLs."""
    if facts.active and facts.compute_gpus and not facts.active.on_path:
        folder = ntpath.join(facts.active.path, "bin")
        yield (
            "info",
            Subject("path", folder),
            f"{folder} is not on PATH, so only programs that go by HIP_PATH find its DLLs.",
            "Add it to the system's PATH.",
        )


@rule("installs")
def tensile_missing(facts: Facts) -> Raised:
    """The SDK's rocBLAS has no Tensile files for a GPU, so the first matrix multiply aborts."""
    for install, gpu, target in _in_use(facts):
        if isa.lacks_gemm(install, target) and not isa.coverage(install, isa.blas_target(install, target)):
            yield (
                "error",
                Subject("gpu", gpu.pci),
                f"rocBLAS in {install.path} has no Tensile files for {target}.",
                _how_to_add(facts, install, target),
            )


@rule("installs")
def tensile_incomplete(facts: Facts) -> Raised:
    """A target's Tensile files are missing, damaged, or another target's under its name, so GEMM calls fail or crash."""
    for install, gpu, target in _in_use(facts):
        found = isa.coverage(install, isa.blas_target(install, target))
        if found and found.complete is False:
            yield (
                "error",
                Subject("gpu", gpu.pci),
                hand_made.what_is_wrong(install, target, found),
                _how_to_add(facts, install, target),
            )


tensile_borrowed = coverage.tensile_borrowed
tensile_stale = coverage.tensile_stale


@rule_on("windows", "environment")
def integrated_gpu_first(facts: Facts, windows: Windows) -> Raised:
    """An integrated GPU is listed ahead of the card, and no variable chooses between them."""
    if any(each.name in (runtime.HIP_VISIBLE, runtime.CUDA_VISIBLE) for each in facts.environment):
        return
    by_address = {gpu.pci: gpu for gpu in facts.gpus}
    listed = [by_address[address] for address in windows.gpu_order]
    card = next((gpu for gpu in listed if gpu.compute and not gpu.integrated), None)
    if card and listed[0].integrated and not listed[0].compute:
        number = str(listed.index(card))
        setx = commands.line("setx", "/m", runtime.HIP_VISIBLE, number)  # a number needs no quotes in any shell
        yield (
            "warning",
            Subject("gpu", card.pci),
            f"Windows lists the integrated {listed[0].name} ({listed[0].kind}) ahead of {card.name} ({card.kind}). "
            "A program that takes the first GPU then aborts, for lack of Tensile files.",
            Fix("hand", f"Set {runtime.HIP_VISIBLE} to the card's number in hipInfo, likely {number}: {setx}", setx),
        )


@rule("environment")
def override_has_no_effect(facts: Facts) -> Raised:
    """`HSA_OVERRIDE_GFX_VERSION` is set, and does nothing on Windows."""
    for each in facts.environment:
        if runtime.is_override(each.name):
            yield (
                "warning",
                Subject("software", each.name),
                f"{each.name} is {each.value} in {each.file}, and HIP on Windows does not read it.",
                f"Remove it from {each.file}. A card that rocBLAS lacks needs added Tensile files instead.",
            )


def _failures(facts: Facts, cause: Cause) -> Iterator[tuple[Subject, Program, Answer]]:
    gpus = [gpu.pci for gpu in facts.compute_gpus]
    for workload in facts.workloads:
        for program in workload.programs:
            failing = (answer for answer in program.answers if answer.cause == cause and answer.gpu in gpus)
            yield from ((Subject("workload", workload.path), program, answer) for answer in failing)


@rule("installs", "workloads")
def workload_told_to_use_cpu(facts: Facts) -> Raised:
    """`OLLAMA_LLM_LIBRARY` keeps Ollama 0.30 or later off the GPU."""
    for subject, program, answer in _failures(facts, "switched_off"):
        switch = known_programs.named(program.known_as).cpu_switch
        where = {each.name: each.file for each in program.settings}[switch]
        yield severity_of(program.need), subject, f"For {subject.name}, {answer.why}.", f"Remove it from {where}."


@rule("installs", "workloads")
def workload_drops_gpu(facts: Facts) -> Raised:
    """Ollama 0.30 or later passes over an integrated GPU without `OLLAMA_IGPU_ENABLE=1`."""
    for subject, program, answer in _failures(facts, "integrated"):
        message = f"{subject.name} passes over {answer.gpu} ({answer.target}): {answer.why}."
        yield (
            severity_of(program.need),
            subject,
            message,
            f"Set that in {answer.place.name}'s variables, and restart it.",
        )


@rule("installs", "workloads")
def workload_tensile_missing(facts: Facts) -> Raised:
    """A program's own rocBLAS has no complete Tensile set for a GPU."""
    installs = {each.path: each for each in facts.installs}
    for subject, program, answer in _failures(facts, "tensile"):
        if admission.sees_files_of(program, answer.target):
            first = inventory.listing("Have {} in rocm_tensile_workloads. ", subject.name)
            fix = _how_to_add(facts, installs[program.install or ""], answer.target, first)
        else:
            known = known_programs.named(program.known_as)
            fix = (
                f"Let it use Vulkan, which {known.vulkan_switch}=0 or {known.cpu_switch} turns off, or install a "
                f"build that has {answer.target}. It does not look into an added folder."
            )
        message = f"The rocBLAS in {program.path} has no complete Tensile set for {answer.target}."
        yield severity_of(program.need), subject, message, fix


@rule("installs")
def kernels_missing(facts: Facts) -> Raised:
    """A GPU has only added Tensile files. The SDK was not built for it, so all but GEMM is expected to fail."""
    for install, gpu, target in _in_use(facts):
        if isa.has_gemm(install, target) and not isa.has_kernels(install, target):
            yield (
                "warning",
                Subject("gpu", gpu.pci),
                f"The SDK in {install.path} was not built for {target}. The added files cover GEMM only, so routines "
                "such as axpy and gemv are expected to fail.",
                f"Install {available_releases.suggestion(facts, target)}. If GEMM is enough, list kernels_missing in rocm_ignore_findings.",
            )


@rule()
def gpu_unknown(facts: Facts) -> Raised:
    """A GPU's target cannot be told from its device id, so nothing is judged for it."""
    for gpu in facts.compute_gpus:
        if gpu.gfx is None:
            yield (
                "warning",
                Subject("gpu", gpu.pci),
                f"Device id {gpu.device_id} does not tell the target of {gpu.pci}.",
                by_inventory(
                    "List it in rocm_ignore_gpus. To add files for it, name its target from hipInfo in rocm_tensile_targets."
                ),
            )


@rule_on("windows")
def gpus_from_registry(facts: Facts, windows: Windows) -> Raised:
    """A note that CIM did not answer, so the GPUs come from the registry, which also lists removed cards."""
    if windows.gpus_from == "registry" and facts.gpus:
        yield (
            "info",
            Subject("software", "CIM"),
            "CIM did not answer, so the GPUs are those in the registry. It also lists cards that have been removed.",
            "Connect as an account that may query Win32_VideoController. Until then, list removed cards in rocm_ignore_gpus.",
        )


RULES = rules_in(globals())
