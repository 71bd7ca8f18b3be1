"""The page's view of one host: who and what was judged, and whether each program runs in each place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...module_utils._advice.gpus import runtime
from ...module_utils._model.facts import Facts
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


class Judged(NamedTuple):
    accounts: list[str]
    services: list[str]
    overrides: list[str]
    programs: list[Line]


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
    )


def _access(exists: bool, denied: list[str]) -> str:
    if not exists:
        return " (no such account)"
    return f" (may not open {', '.join(denied)})" if denied else ""


def _place(scope: Scope) -> str:
    return {"system": "any login", "user": f"{scope.name}'s login"}.get(scope.kind, f"{scope.kind} {scope.name}")


def _lines(facts: Facts) -> Iterator[Line]:
    gpus = {gpu.pci: f"{gpu.gfx or 'unknown'} at {gpu.pci}" for gpu in facts.compute_gpus}
    if not facts.knows("workloads"):
        yield Line("", "", "", "", "unknown", "A probe crashed, so the programs are not known.")
    for workload in facts.workloads:
        lines = [
            Line(each.name, each.path, _place(answer.place), gpus[answer.gpu], _WORDS[answer.runs], answer.why)
            for each in workload.programs
            for answer in each.answers
            if answer.gpu in gpus
        ]
        why = "No GPU program was found there." if gpus else "The host has no compute GPU."
        yield from lines or [Line("", workload.path, "", "", "unknown", why)]
