"""Runs one step of a job on every GPU, compares its output with the answer, and prints the verdict as smoke.hip does."""

from __future__ import annotations

import os
import re
import sys
import textwrap
import traceback
from importlib import import_module
from typing import Callable, Mapping, NamedTuple, Sequence

from .problems import PROBLEMS, Problem, filled

FOUND_GPUS = "The job found its GPUs."
LACKING = "lacking"
POISON = -12288.0  # no answer holds it, and half precision does
_WORST_FIRST = ("wrong", "error", "no_device", "busy", "untouched", LACKING, "correct")
_OUT_OF_MEMORY = re.compile(r"out.?of.?memory|resource.?exhausted", re.IGNORECASE)
_MAX_REASON = 240


class Output(NamedTuple):
    values: Sequence[float]
    was_poisoned: bool  # whether the framework was given the memory to write, filled with POISON


class Job(NamedTuple):
    module: str
    find_gpus: Callable[[], Sequence[object]]
    # Each takes one of those GPUs, the problem's inputs, and an array of POISON in the answer's shape.
    steps: Mapping[str, Callable[..., Output]]
    variables: Mapping[str, str] = {}  # set before the import
    lacks: Mapping[str, str] = {}  # by step, why there is none


class Verdict(NamedTuple):
    word: str
    reason: str


class NoDevice(Exception):
    """The framework has no GPU, or would do the work elsewhere."""


class Lacking(Exception):
    """What the step needs is not installed, or not in this version."""


def report(job: Job, step: str) -> None:
    word, reason = check(job, step)
    # A library's last message may have left its line open.
    _say(f"\nverdict {word} {textwrap.shorten(reason, _MAX_REASON, placeholder=' ...')}")


def _say(line: str) -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def check(job: Job, step: str) -> Verdict:
    os.environ.update(job.variables)
    try:
        name = f"{job.module} {import_module(job.module).__version__}"
    except Exception as error:
        return _verdict_on_error(error, f"{job.module} cannot be imported")
    try:
        gpus = job.find_gpus()
    except Exception as error:
        return _verdict_on_error(error, f"{name} finds no GPU")
    if not gpus:
        return Verdict("no_device", f"{name} sees no GPU.")
    _say(FOUND_GPUS)
    problem = PROBLEMS[step]()
    verdicts = [_check_on(gpu, f"GPU {index}", job.steps[step], problem) for index, gpu in enumerate(gpus)]
    worst = min(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.word))
    if worst.word == "correct":
        return Verdict("correct", f"{name} equals the CPU on {len(gpus)} GPU(s).")
    return worst


def _check_on(gpu: object, label: str, compute: Callable[..., Output], problem: Problem) -> Verdict:
    try:
        output = compute(gpu, *problem.inputs, filled(problem.answer.shape, POISON))
    except Exception as error:
        return _verdict_on_error(error, label)
    return compare(output, problem, label)


def compare(output: Output, problem: Problem, label: str) -> Verdict:
    values, answer = list(output.values), problem.answer.values
    if len(values) != len(answer):
        return Verdict("wrong", f"{label} gave {len(values)} values, not {len(answer)}.")
    # Written so that NaN is wrong.
    wrong = [at for at, value in enumerate(values) if not abs(value - answer[at]) <= problem.tolerance]
    if not wrong:
        return Verdict("correct", "")
    if set(values) == {POISON}:
        return Verdict("untouched", f"{label} never wrote the output.")
    if values == list(problem.inputs[0].values):  # a sort works in place, on a copy
        return Verdict("untouched", f"{label} left the values as they were.")
    if not output.was_poisoned and not any(values):
        return Verdict("untouched", f"The output of {label} is all zeros, as memory that was never written is.")
    example = f"value {wrong[0]} is {values[wrong[0]]:g}, not {answer[wrong[0]]:g}"
    return Verdict("wrong", f"{len(wrong)} of {len(answer)} values on {label} differ from the CPU's: {example}.")


def _verdict_on_error(error: Exception, subject: str) -> Verdict:
    if isinstance(error, Lacking):
        return Verdict(LACKING, str(error))
    if isinstance(error, NoDevice):
        return Verdict("no_device", f"{subject}: {error}")
    traceback.print_exc()  # the whole message, for whoever looks for its cause
    first_line = str(error).strip().partition("\n")[0]
    message = f"{type(error).__name__}: {first_line}"
    return Verdict("busy" if _OUT_OF_MEMORY.search(message) else "error", f"{subject}: {message}")
