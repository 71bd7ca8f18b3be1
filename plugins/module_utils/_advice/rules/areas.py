"""The files of rules, in order. Causes come before their symptoms: the first finding is the top one."""

from __future__ import annotations

from types import ModuleType
from typing import Iterator

from ..._model.facts import Facts
from . import access, coverage, driver, environment, installs
from .rule import Rule


def rules_for(facts: Facts | None) -> list[Rule]:
    """A module is compiled anew on every call, so one with nothing to judge is not imported. None gives all."""
    return [rule for area in _areas(facts) for rule in vars(area).values() if isinstance(rule, Rule)]


def _areas(facts: Facts | None) -> Iterator[ModuleType]:
    if facts is None or facts.workloads or not all(gpu.kfd_nodes for gpu in facts.gpus):
        from . import board

        yield board
    yield from (driver, access)
    if facts is None or facts.denials or any(place.restrictions or place.outdated for place in facts.places):
        from . import services

        yield services
    yield from (environment, installs, coverage)
    if facts is None or facts.workloads or facts.tool_faults or facts.opencl:
        from . import loading

        yield loading
    if facts is None or facts.workloads:
        from . import workloads

        yield workloads
    if facts is None or facts.python:
        from . import pythons

        yield pythons
    if facts is None or facts.containers:
        from . import containers

        yield containers
    if facts is None or facts.slurm:
        from . import slurm

        yield slurm
