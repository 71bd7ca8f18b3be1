"""What a smoke test's outcome means."""

from __future__ import annotations

import re
import signal
from typing import Iterable, Literal, Mapping, NamedTuple, Optional, Sequence

from .._formats import gfx
from .._model.facts import Facts
from .._model.findings import Cause
from .._model.gpus import KFD, Gpu
from .._model.managed import RUN_SITE
from .gpus import isa, runtime
from .programs import subjects

StageName = Literal["kernel", "sgemm", "saxpy"]
Level = Literal["failed", "built", "launched", "correct"]
Result = Literal["failed", "built", "launched", "correct", "skipped", "used_gpu", "no_gpu_work", "unknown"]
Diagnosis = Literal[
    "no_route", "needs_user", "not_found", "no_compiler", "missing_headers", "missing_device_libs", "build_failed",
    "no_device_yet", "no_device", "busy", "unkillable", "hang", "abort", "segfault", "crash", "call_failed",
    "untouched", "silent_success", "wrong_result", "no_sdk",
]  # fmt: skip

STAGES: tuple[StageName, ...] = ("kernel", "sgemm", "saxpy")
LEVELS: tuple[Level, ...] = ("failed", "built", "launched", "correct")
HAS_RUN: tuple[Level, ...] = ("launched", "correct")
NOT_RUN: tuple[Result, ...] = ("skipped", "built")
NO_SDK = (
    "No compiler is wanted here, so the kernel, SGEMM and saxpy are not tested. "
    "Only rocm_python_environments, rocm_smoke_test_pytorch and rocm_smoke_test_programs can be."
)
_AT_BUILD: tuple[Diagnosis, ...] = ("no_compiler", "missing_headers", "missing_device_libs", "build_failed")
_OF_BAD_KERNELS: tuple[Diagnosis, ...] = ("wrong_result", "hang", "unkillable", "silent_success")
_SUSPECT = "tuned_kernels_suspect"
WAY_OUT = "If it is not meant for compute, list it in rocm_ignore_gpus."
_NEEDED_BYTES = 512 << 20
_BUILD_FINDINGS = (
    "rocm_not_installed",
    "cxx_headers_missing",
    "device_libs_missing",
    "dev_files_missing",
    "loader_path_stale",
)
_ONLY_EXPLAIN: dict[str, StageName] = {
    "tensile_missing": "sgemm",
    "tensile_incomplete": "sgemm",
    "kernels_missing": "saxpy",
}
_VERDICTS: dict[str, tuple[Result, Diagnosis | None]] = {
    "correct": ("correct", None), "untouched": ("launched", "untouched"), "wrong": ("failed", "wrong_result"),
    "busy": ("skipped", "busy"), "no_device": ("failed", "no_device"), "error": ("failed", "call_failed"),
    "swallowed": ("failed", "silent_success"),
}  # fmt: skip


class Outcome(NamedTuple):
    status: int | None  # negative for a signal; None for a process that outlived SIGKILL
    output: str
    timed_out: bool = False


class Stage(NamedTuple):
    result: Result
    reason: str
    diagnosis: Optional[Diagnosis] = None
    gflops: Optional[float] = None
    finding: Optional[Cause] = None
    command: Optional[str] = None


def cannot_build(facts: Facts, targets: list[str], check_mode: bool, as_root: bool) -> Stage | None:
    if not facts.sdk_wanted and not (targets and facts.active and facts.active.compiler):
        return Stage("skipped", NO_SDK, "no_sdk")
    if not targets and facts.compute_gpus and not check_mode:
        return Stage("failed", f"No GPU here has a known target, or a route. {WAY_OUT}", "no_route")
    if not targets:
        return Stage("skipped", "There is no compute GPU with a known target, and none was named.")
    if facts.active and facts.active.compiler:
        if as_root and facts.active.alterable:
            return not_as_root(facts.active.alterable)
        return None
    if check_mode:
        return Stage("skipped", "Check mode: hipcc is not installed yet.")
    return Stage("failed", "There is no hipcc to build the test with.", "no_compiler")


def not_as_root(alterable: str) -> Stage:
    reason = f"Root runs nothing from this install, since others can alter {alterable}; set rocm_smoke_test_user."
    return Stage("failed", reason, "needs_user")


def cannot_run(facts: Facts, gpus: list[Gpu], check_mode: bool) -> Stage | None:
    """Only where no device can exist yet. A driver that ought to be there and is not fails the test."""
    driver, has_kfd = facts.driver, any(device.path == KFD and device.present for device in facts.devices)
    if check_mode:
        return Stage("skipped", "Check mode: nothing is run.")
    if not gpus:
        return Stage("built", "There is no GPU here to run it on.", "no_device_yet")
    if not has_kfd and facts.system.container:
        return Stage("built", "This container has no /dev/kfd, as in an image build.", "no_device_yet")
    is_built = driver and driver.dkms_installed and any(each.dkms_built for each in driver.kernels)
    will_load = driver and not driver.blacklisted_in and driver.dkms_key_enrolled is not False
    if not has_kfd and is_built and will_load:
        return Stage("built", "The new driver awaits its reboot.", "no_device_yet")
    return None


def reason_not_to_run(
    facts: Facts, gpu: Gpu, stage: StageName, view: runtime.View, earlier: dict[StageName, Stage]
) -> Stage | None:
    install, target = facts.active, view.runs_as[gpu.pci] or ""
    if any(each.diagnosis == "unkillable" for each in earlier.values()):
        return Stage("skipped", "An earlier stage hung the GPU.")
    # An override that someone named can make a GPU work that has no route of ours.
    unserved = gpu.route == "none" and not (install and target != gpu.gfx and isa.has_gemm(install, target))
    others_work = any(each.pci in view.visible and each.route != "none" for each in facts.compute_gpus)
    if gpu.route == "none" and gpu.pci not in view.visible and others_work:
        return Stage("skipped", "It has no route on this install, and is hidden.")
    if unserved and not facts.sdk_wanted:
        return Stage(
            "skipped", f"The ROCm that is installed does not support {gpu.kind}, and no SDK is wanted.", "no_sdk"
        )
    if unserved and stage != "kernel":
        return Stage("failed", f"No route gives {gpu.kind} a working rocBLAS. {WAY_OUT}", "no_route")
    busy = held_by_a_job(gpu)
    if busy or stage == "kernel" or not install:
        return busy
    files_only = gpu.route == "tensile" or bool(facts.record.runtime.withheld)
    if stage == "saxpy" and files_only and not isa.has_kernels(install, target):
        return Stage("skipped", "Added Tensile files cover GEMM only, and no override is set.")
    return None


def held_by_a_job(gpu: Gpu) -> Stage | None:
    size, used = gpu.vram_bytes, gpu.vram_used_bytes
    if not gpu.integrated and size and used and size - used < _NEEDED_BYTES:
        return Stage("skipped", f"A job holds {used >> 20} of its {size >> 20} MiB.", "busy")
    return None


def build_failure(outcome: Outcome) -> Stage:
    errors = [line.strip() for line in outcome.output.splitlines() if "error" in line]
    detail = (errors[0] if errors else outcome.output.strip())[-300:] or "the compiler did not finish"
    if re.search(r"file not found|standard C\+\+ header|No such file", detail):
        return Stage("failed", f"A header is missing: {detail}", "missing_headers")
    if "device library" in detail:
        return Stage("failed", f"The device libraries are missing: {detail}", "missing_device_libs")
    return Stage("failed", f"The build failed: {detail}", "build_failed")


def judge(outcome: Outcome, seconds: int) -> Stage:
    """A verdict counts only from a process that then ended in good order."""
    lines = [line.strip() for line in outcome.output.splitlines() if line.strip()]
    last_words = next((line for line in lines if "rocBLAS error" in line), lines[-1] if lines else "")[:400]
    if outcome.status is None:
        return Stage(
            "failed", f"It hung for {seconds} s and outlived SIGKILL; the GPU needs a reset or a reboot.", "unkillable"
        )
    if outcome.timed_out:
        return Stage("failed", f"It hung, and was killed after {seconds} s.", "hang")
    if outcome.status == -signal.SIGABRT:
        return Stage("failed", f"It aborted: {last_words}", "abort")
    if outcome.status == -signal.SIGSEGV:
        return Stage("failed", f"It crashed with a segmentation fault. {last_words}".strip(), "segfault")
    verdicts = re.findall(r"^verdict (\w+) ?(.*)$", outcome.output, re.MULTILINE)
    if outcome.status != 0 or len(verdicts) != 1 or verdicts[0][0] not in _VERDICTS:
        return Stage("failed", f"It ended with status {outcome.status} and no verdict. {last_words}".strip(), "crash")
    (result, diagnosis), reason = _VERDICTS[verdicts[0][0]], verdicts[0][1]
    speed = re.search(r"^gflops ([0-9]{1,9}\.[0-9]+)$", outcome.output, re.MULTILINE)
    return Stage(result, reason, diagnosis, float(speed[1]) if speed and result == "correct" else None)


def unmask(found: Stage, facts: Facts, stage: StageName, target: str | None, earlier: dict[StageName, Stage]) -> Stage:
    """rocBLAS 5.5 returns success when it has nothing to launch. That must not pass as `launched`."""
    install = facts.active
    if found.result != "launched" or stage == "kernel" or not install:
        return found
    has_code = (isa.has_gemm if stage == "sgemm" else isa.has_kernels)(install, target or "")
    if has_code and earlier["kernel"].result != "correct":
        return found
    proof = "the plain kernel ran" if has_code else f"it has no code for {target or 'this card'}"
    return Stage("failed", f"rocBLAS returned success and computed nothing: {proof}.", "silent_success")


def explain(found: Stage, facts: Facts, gpu: Gpu, stage: StageName) -> Stage:
    """Attach the finding that accounts for a failure."""
    if found.result != "failed":
        return found
    if stage == "sgemm" and found.diagnosis in _OF_BAD_KERNELS and _uses_suspect_kernels(facts, gpu):
        seen = f"The tuned SGEMM kernels of {gpu.gfx} are known to give NaN and to hang."
        fix = f"Run {RUN_SITE} without {gpu.gfx} in rocm_tensile_tuned: it puts in the generic kernels."
        return found._replace(finding=Cause(_SUSPECT, seen, fix))
    for finding in subjects.of_gpu(facts.findings, gpu.pci):
        if found.diagnosis in _AT_BUILD:
            fits = finding.id in _BUILD_FINDINGS
        else:
            fits = finding.severity == "error" or finding.id in _ONLY_EXPLAIN or finding.subject_kind == "account"
        if fits and _ONLY_EXPLAIN.get(finding.id, stage) == stage:
            return found._replace(finding=Cause(finding.id, finding.message, finding.fix))
    return found


def blamed_on(failed: Stage, incident: Cause) -> Stage:
    """A finding that explains the failure stays its cause, since the incident may be only its effect."""
    if failed.finding:
        return failed._replace(reason=f"{failed.reason} {incident.message}")
    return failed._replace(finding=incident)


def _uses_suspect_kernels(facts: Facts, gpu: Gpu) -> bool:
    files = isa.coverage(facts.active, gpu.gfx or "") if facts.active and gpu.gfx in gfx.SUSPECT_TUNED else None
    return bool(files and files.tuned)


def verdicts_on_tuned_kernels(facts: Facts, products: Mapping[str, Stage]) -> dict[str, bool]:
    """By target, whether its suspect kernels are correct. `products` has the SGEMM stage of each GPU that was tested.

    One card can disprove them, and it takes every card to prove them.
    """
    cards = [gpu for gpu in facts.gpus if (gpu.compute or gpu.pci in products) and _uses_suspect_kernels(facts, gpu)]
    verdicts = {}
    for target in {gpu.gfx or "" for gpu in cards}:
        stages = [products.get(gpu.pci) for gpu in cards if gpu.gfx == target]
        if any(stage and stage.diagnosis in _OF_BAD_KERNELS for stage in stages):
            verdicts[target] = False
        elif all(stage and stage.result == "correct" for stage in stages):
            verdicts[target] = True
    return verdicts


def worst(stages: Iterable[Stage]) -> Result:
    results = {stage.result for stage in stages}
    return next((level for level in LEVELS if level in results), "skipped")


def decisive(stages: Mapping[StageName, Stage]) -> tuple[StageName, Stage]:
    """A GPU is as good as its worst stage."""
    result = worst(stages.values())
    return next((name, stage) for name, stage in stages.items() if stage.result == result)


def summary(stages: Mapping[StageName, Stage]) -> Stage:
    name, stage = decisive(stages)
    reason = stage.reason if stage.result in NOT_RUN else f"{name}: {stage.reason}"
    return stage._replace(reason=reason, gflops=stages["sgemm"].gflops)


def has_passed(stages: Sequence[Stage], require: Level) -> bool:
    """Whether something reached the required result, nothing is below it, and no job kept a stage from running."""
    result = worst(stages)
    return result in LEVELS[LEVELS.index(require) :] and not any(stage.diagnosis == "busy" for stage in stages)


def shortfalls(tested: Mapping[str, Stage], require: Level) -> list[str]:
    """A sentence for each GPU or environment that is below what is required."""
    return [
        with_cause(f"{name} is `{stage.result}`, not `{require}`. {stage.reason}", stage)
        for name, stage in tested.items()
        if is_below(stage, require)
    ]


def is_below(stage: Stage, require: Level) -> bool:
    return stage.result in LEVELS[: LEVELS.index(require)] and stage.diagnosis != "no_device_yet"


def with_cause(text: str, stage: Stage) -> str:
    if stage.finding:
        text += f" Cause: {stage.finding.id}: {stage.finding.message} Fix: {stage.finding.fix}"
    if stage.command:
        text += f" To repeat it: {stage.command}"
    return text
