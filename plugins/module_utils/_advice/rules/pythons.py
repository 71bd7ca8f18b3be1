"""Findings about the Python environments that the inventory declares."""

from __future__ import annotations

from ..._model.facts import Facts
from ..._model.findings import Subject
from ..._model.python import Pythons
from .rule import SITE, Raised, rule_on


@rule_on("python", "workloads", needs=["compute_gpus"])
def environment_missing(facts: Facts, pythons: Pythons) -> Raised:
    """An environment of `rocm_python_environments` is not there yet, or holds no framework."""
    for each in pythons.environments:
        if each.declared_as and not any(program.path == each.path for program in facts.programs):
            seen = "does not exist yet" if each.kind == "missing" else "holds nothing that computes on a GPU"
            message = f"The Python environment {each.path} {seen}."
            yield "warning", Subject("workload", each.path), message, SITE
