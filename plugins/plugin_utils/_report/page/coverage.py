"""Which Tensile files each install has for each target. For a host's own card, the target that it runs as counts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from ....module_utils._advice.gpus import isa
from ....module_utils._formats import gfx
from ....module_utils._model.facts import Facts
from ....module_utils._model.gpus import Gpu
from ....module_utils._model.installs import Install
from ....module_utils._model.tensile import Coverage
from ..fleet import Host

State = Literal[
    "tuned", "generic", "added", "fallback", "stale", "absent", "unknown", "unsafe", "incomplete", "missing"
]
# The worst comes last.
LEGEND: dict[State, str] = {
    "tuned": "ROCm has files that are tuned for the target.",
    "added": "The collection added the files.",
    "fallback": "This ROCm uses a sibling's files by itself.",
    "generic": "ROCm has only slower, untuned files for it.",
    "absent": "There are none, and the host has no such GPU.",
    "unknown": "The files could not be read.",
    "stale": "The added files were made for an earlier rocBLAS, or are no longer needed.",
    "unsafe": "The override gives the card the files of a target whose code it cannot run.",
    "incomplete": "Some of the files are missing or damaged.",
    "missing": "There are none, and the host has such a GPU.",
}


class Cell(NamedTuple):
    state: State
    runs_as: str = ""  # where an override makes the card another target


class InstallRow(NamedTuple):
    path: str
    version: str
    cells: tuple[Cell, ...]
    hosts: list[str]


def of_fleet(hosts: Sequence[Host]) -> tuple[list[str], list[InstallRow]]:
    """The fleet's targets, and for each kind of install what it has for them. Hosts that agree share a row."""
    gathered = [(host.name, host.rocm) for host in hosts if host.rocm]
    targets = targets_of(facts for _name, facts in gathered)
    kinds: dict[tuple[str, str, tuple[Cell, ...]], list[str]] = {}
    for name, facts in gathered:
        for install in facts.installs:
            if install.rocblas:
                cells = tuple(cell(facts, install, target) for target in targets)
                kinds.setdefault((install.path, install.version or "?", cells), []).append(name)
    return targets, [InstallRow(*kind, names) for kind, names in sorted(kinds.items())]


def targets_of(hosts: Iterable[Facts]) -> list[str]:
    return sorted({gpu.gfx for facts in hosts for gpu in facts.compute_gpus if gpu.gfx}, key=gfx.sort_key)


def whole_sets(install: Install) -> list[str]:
    sets = (install.rocblas.tensile.targets or {}) if install.rocblas else {}
    return sorted((target for target, found in sets.items() if found.complete), key=gfx.sort_key)


def cell(facts: Facts, install: Install, target: str) -> Cell:
    """Where the host's cards of that target differ, the worst."""
    sets = install.rocblas.tensile.targets if install.rocblas else None
    if sets is None:
        return Cell("unknown")
    gpus = [gpu for gpu in facts.compute_gpus if gpu.gfx == target]
    if not gpus:
        found = sets.get(isa.set_for(sets, target))
        return Cell(_state(found) if found else "absent")
    cells = [_of_card(install, target, runs_as) for gpu in gpus for runs_as in _runs_as(facts, install, gpu)]
    return max(cells, key=lambda each: list(LEGEND).index(each.state))


def _runs_as(facts: Facts, install: Install, gpu: Gpu) -> list[str]:
    """A program's own ROCm is opened with that program's variables, such as its unit's."""
    programs = [program for program in facts.programs if install.workload and program.install == install.path]
    answers = [answer for program in programs for answer in program.answers if answer.gpu == gpu.pci and answer.target]
    running = [answer for answer in answers if answer.runs]
    return [gfx.processor(answer.target) for answer in running or answers] or [gpu.runs_as or gpu.gfx or ""]


def _of_card(install: Install, target: str, runs_as: str) -> Cell:
    other = runs_as if runs_as != target else ""
    opened = isa.blas_target(install, runs_as)
    found = isa.coverage(install, opened)
    if found is None:
        return Cell("missing", other)
    if not isa.is_safe(target, runs_as, best_effort=True):
        return Cell("unsafe", other)
    if found.complete and opened in isa.donors(runs_as):
        return Cell("fallback", other)
    return Cell(_state(found), other)


def _state(found: Coverage) -> State:
    if not found.complete:
        return "unknown" if found.complete is None else "incomplete"
    if found.stale:
        return "stale"
    if found.origin == "managed":
        return "added"
    return "tuned" if found.tuned else "generic"
