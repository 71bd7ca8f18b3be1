"""What the trials that count make of the findings, and what each verdict rests on."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

from ..._model.facts import Facts
from ..._model.findings import Finding
from ..._model.gpus import Basis, Gpu
from ..._model.programs import Program, Trial, TrialOutcome
from ..._model.scope import Scope

FAILED = "trial_failed"  # the finding's id
WORDS: dict[TrialOutcome, str] = {
    "correct": "gave correct results",
    "launched": "launched its kernels, and wrote no result",
    "used_gpu": "used the GPU",
    "no_gpu_work": "did no work on the GPU",
    "failed": "failed",
    "unknown": "could not be seen to use the GPU, nor seen not to",
}
# Findings that only predict that a stage cannot run on a GPU. None about a risk of wrong results belongs here.
_DISPROVED_BY = {
    "legacy_gpu_breaks_runtime": "kernel",
    "rdna1_launches_fail": "kernel",
    "runtime_kernel_mismatch": "kernel",
    "tensile_missing": "sgemm",
    "kernels_missing": "saxpy",
}


def tells(trial: Trial) -> bool:
    """An `unknown` is neither a pass nor a failure."""
    return trial.counts and trial.passed is not None


def title(trial: Trial) -> str:
    name = trial.subject or "a private path"
    if trial.kind == "gpu":
        return f"GPU {name}"
    return f"{trial.framework} in {name}" if trial.framework else name


def failures(facts: Facts) -> list[Trial]:
    """A failure stands until a test passes, whatever has changed. A card's goes with the card."""
    cards = {gpu.pci for gpu in facts.tested_gpus}
    failed = (trial for trial in facts.trials if trial.passed is False)
    return [trial for trial in failed if trial.counts or trial.kind != "gpu" or trial.key in cards]


def was_tried(program: Program) -> bool:
    return {answer.place for answer in program.answers if answer.basis == "tried"}.issuperset(program.places)


def as_shown(facts: Facts) -> Facts:
    """For the rules: where a program has passed, it has none of the faults that were held to stop it."""
    if not facts.trials:
        return facts
    workloads = [
        replace(workload, programs=[part for program in workload.programs for part in _parts(program)])
        for workload in facts.workloads
    ]
    return replace(facts, workloads=workloads)


def _parts(program: Program) -> Iterator[Program]:
    """The program in the places where it has passed, and in the others."""
    passed_in = {answer.place for answer in program.answers if answer.runs and answer.basis == "tried"}
    if not passed_in:
        yield program
        return
    yield _only_in(program, passed_in)._replace(
        platform="rocm" if program.platform in ("cpu", "cuda") else program.platform,
        faults=[fault for fault in program.faults if not fault.stops],
    )
    if not passed_in.issuperset(program.places):
        yield _only_in(program, set(program.places) - passed_in)


def _only_in(program: Program, places: set[Scope]) -> Program:
    return program._replace(
        places=[place for place in program.places if place in places],
        answers=[answer for answer in program.answers if answer.place in places],
    )


def disprove(facts: Facts, finding: Finding) -> bool:
    """A finding about a GPU speaks for every place that is judged, so it takes a correct stage in each of them."""
    stage = _DISPROVED_BY.get(finding.id)
    proofs = [trial for trial in facts.trials if tells(trial) and trial.kind == "gpu" and stage in trial.correct]
    accounts = {trial.account for trial in proofs if trial.subject == finding.subject}
    if not accounts:
        return False
    proven = {Scope("user", name) for name in accounts}
    return all(place.scope in proven or (place.scope.kind == "system" and "root" in accounts) for place in facts.places)


def with_bases(facts: Facts) -> Facts:
    """`ready` is tried once each GPU has passed. Any other verdict is tried only if a failed trial is among its causes."""
    gpus = [replace(gpu, basis=_basis_of(facts, gpu)) if gpu.compute else gpu for gpu in facts.gpus]
    have_passed = facts.verdict == "ready" and {gpu.basis for gpu in gpus if gpu.compute} == {"tried"}
    has_failed = any(finding.id == FAILED for finding in facts.findings)
    return replace(facts, gpus=gpus, basis="tried" if have_passed or has_failed else "predicted")


def _basis_of(facts: Facts, gpu: Gpu) -> Basis:
    if any((finding.id, finding.subject) == (FAILED, gpu.pci) for finding in facts.findings):
        return "tried"
    has_passed = any(tells(trial) and trial.passed and gpu.pci in trial.gpus for trial in facts.trials)
    return "tried" if has_passed and gpu.verdict == "ready" else "predicted"
