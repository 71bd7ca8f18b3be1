"""The facts as users get them."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, TypeVar

from .facts import Facts
from .gpus import Gpu

# The subsets that each key needs. Inside, a list that was not gathered is empty.
_NEEDS = {
    "installs": ("installs",),
    "references": ("installs",),
    "leftovers": ("installs",),
    "tool_faults": ("installs",),
    "opencl": ("installs",),
    "environment": ("environment",),
    "places": ("environment",),
    "devices": ("access",),
    "users": ("access",),
    "groups": ("access",),
    "denials": ("access",),
    "workloads": ("workloads", "installs"),
}
_NEEDS_OF_A_GPU = {"route_applied": ("installs",)}
_Record = TypeVar("_Record", Facts, Gpu)


def published(facts: Facts) -> object:
    """What was not gathered is null: in a fact cache, an empty list would say that there is none."""

    def with_nulls(record: _Record, needs: Mapping[str, tuple[str, ...]]) -> _Record:
        return replace(record, **{key: None for key, subsets in needs.items() if not facts.has(*subsets)})  # type: ignore[arg-type]

    gpus = [with_nulls(gpu, _NEEDS_OF_A_GPU) for gpu in facts.gpus]
    return replace(with_nulls(replace(facts, gpus=gpus), _NEEDS), **dict.fromkeys(facts.not_known))  # type: ignore[arg-type]
