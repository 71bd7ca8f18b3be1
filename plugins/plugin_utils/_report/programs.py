"""The page's view of one host: who and what was judged, and whether each program runs in each place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...module_utils._advice.gpus import runtime
from ...module_utils._advice.programs import trials
from ...module_utils._model.facts import Facts
from ...module_utils._model.programs import Answer, Program
from ...module_utils._model.scope import Scope

Runs = Literal["runs", "fails", "unknown"]
_WORDS: dict[bool | None, Runs] = {True: "runs", False: "fails", None: "unknown"}


class Line(NamedTuple):
    name: str
    path: str
    place: str
    gpu: str
    runs: Runs
    why: str
    basis: str = ""


class Tried(NamedTuple):
    title: str
    account: str
    words: str
    time: str
    counts: bool


class Judged(NamedTuple):
    accounts: list[str]
    services: list[str]
    overrides: list[str]
    programs: list[Line]
    trials: list[Tried]


def of(facts: Facts) -> Judged:
    units = [each.scope.name for each in facts.places if each.scope.kind == "service"]
    absent = [f"{unit} (no such unit)" for unit, exists in facts.services.items() if not exists]
    return Judged(
        accounts=[each.name + _access(each.exists, each.denied) for each in facts.users],
        services=[*units, *absent],
        overrides=[
            f"{each.name}={each.value} for {_place(each.scope)}, from {each.file}"
            for each in facts.environment
            if runtime.is_override(each.name) and each.value is not None
        ],
        programs=list(dict.fromkeys(_lines(facts))),
        trials=[
            Tried(
                trials.title(each),
                each.account,
                trials.WORDS[each.result],
                each.time,
                each.counts or each.passed is False,
            )
            for each in facts.trials
        ],
    )


def any_untried(facts: Facts) -> bool:
    """Whether a program that is meant to run has been tried for no account."""
    meant = (program for program in facts.programs if program.need != "may" and not program.is_extension)
    tried = {
        (each.path, each.name) for each in facts.programs if any(answer.basis == "tried" for answer in each.answers)
    }
    return any((program.path, program.name) not in tried for program in meant)


def _access(exists: bool, denied: list[str]) -> str:
    if not exists:
        return " (no such account)"
    return f" (may not open {', '.join(denied)})" if denied else ""


def _place(scope: Scope) -> str:
    return {"system": "any login", "user": f"{scope.name}'s login"}.get(scope.kind, f"{scope.kind} {scope.name}")


def _line(program: Program, answer: Answer, gpu: str) -> Line:
    return Line(program.name, program.path, _place(answer.place), gpu, _WORDS[answer.runs], answer.why, answer.basis)


def _lines(facts: Facts) -> Iterator[Line]:
    gpus = {gpu.pci: f"{gpu.gfx or 'unknown'} at {gpu.pci}" for gpu in facts.compute_gpus}
    if not facts.knows("workloads"):
        yield Line("", "", "", "", "unknown", "A probe crashed, so the programs are not known.")
    for workload in facts.workloads:
        lines = [
            _line(each, answer, gpus[answer.gpu])
            for each in workload.programs
            for answer in each.answers
            if answer.gpu in gpus
        ]
        why = "No GPU program was found there." if gpus else "The host has no compute GPU."
        yield from lines or [Line("", workload.path, "", "", "unknown", why)]
