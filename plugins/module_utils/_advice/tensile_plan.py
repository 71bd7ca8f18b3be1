"""Which Tensile folders to add, mend or remove."""

from __future__ import annotations

import posixpath
from typing import Iterator, Literal, Mapping, NamedTuple, Sequence

from .._formats import gfx
from .._probe.model import Facts, Install
from .._probe.records import Coverage
from .._probe.state import TensileFolder
from . import isa, releases, runtime

_REDIRECT = "ROCBLAS_TENSILE_LIBPATH"


class Pack(NamedTuple):
    src: str
    checksum: str | None = None
    inner_path: str | None = None
    max_size: str | None = None


class Choice(NamedTuple):
    targets: Sequence[str] | None = None  # None: those of the compute GPUs
    packs: Mapping[str, Pack] = {}  # by target
    installs: Sequence[str] = ()
    workloads: Sequence[str] = ()
    best_effort: bool = False
    verify: bool = False


class Folder(NamedTuple):
    """What is to become of `<path>/<gfx>/`."""

    path: str
    gfx: str
    state: Literal["present", "absent"] = "present"
    donor: str | None = None
    pack: Pack | None = None
    best_effort: bool = False
    through: Sequence[str] = ()


class Folders(NamedTuple):
    folders: list[Folder]
    notes: list[str]
    warnings: list[str]


class _Decision(NamedTuple):
    folder: Folder | None = None  # None: it is left as it is
    note: str | None = None
    warning: str | None = None


def parse_targets(typed: object) -> list[str] | None:
    return None if [word.lower() for word in gfx.words(typed)] == ["auto"] else gfx.parse_list(typed)


def removal(facts: Facts) -> list[Folder]:
    present = [f"{path}/{target}" for _install, path, coverage in _directories(facts) for target in _managed(coverage)]
    return [_absent(folder) for folder in dict.fromkeys([*facts.record.tensile, *present])]


def plan(facts: Facts, choice: Choice) -> Folders:
    targets = [gpu.gfx for gpu in facts.compute_gpus if gpu.gfx] if choice.targets is None else choice.targets
    destinations, warnings = _destinations(facts, choice)
    decisions = []
    for install, path, coverage in _directories(facts):
        asked_for = targets if install in destinations else []
        # What an earlier run added is kept in order, even where it is no longer asked for.
        recorded = [posixpath.basename(each) for each in facts.record.tensile if posixpath.dirname(each) == path]
        for target in dict.fromkeys([*asked_for, *_managed(coverage), *recorded]):
            folder = Folder(path, target, best_effort=choice.best_effort, through=_ways_to(facts, install))
            decisions.append(_decide(facts, install, folder, choice))

    decided = [each.folder for each in decisions if each.folder]
    return Folders(
        folders=[
            *map(_absent, facts.leftovers),
            *(each for each in decided if f"{each.path}/{each.gfx}" not in facts.leftovers),
        ],
        notes=[*(each.note for each in decisions if each.note), *_forecast(facts, targets, choice)],
        warnings=[*warnings, *(each.warning for each in decisions if each.warning)],
    )


def _directories(facts: Facts) -> Iterator[tuple[Install, str, dict[str, Coverage]]]:
    """Each install's Tensile directory that could be read."""
    for install in facts.installs:
        found = install.rocblas.tensile if install.rocblas else None
        if found and found.path and found.targets is not None:
            yield install, found.path, found.targets


def _managed(coverage: dict[str, Coverage]) -> list[str]:
    return [target for target, found in coverage.items() if found.origin == "managed"]


def _absent(folder: str) -> Folder:
    path, target = posixpath.split(folder)
    return Folder(path, target, "absent")


def _forecast(facts: Facts, targets: Sequence[str], choice: Choice) -> list[str]:
    """Before there is an SDK to judge by, as in check mode on a bare host."""
    if facts.active:
        return []
    return [
        f"If the SDK lacks {target}, Tensile files will be made from {donor}'s."
        for target in targets
        for donor in isa.retarget_donors(target, choice.best_effort)
    ]


def _ways_to(facts: Facts, install: Install) -> list[str]:
    """Whoever can alter one of these has a say in which directory is the install's Tensile directory."""
    blas = install.rocblas
    ways = [install.path, install.workload, blas.found_as if blas else None]
    if blas and blas.library and not (blas.tensile.path or "").startswith(f"{posixpath.dirname(blas.library)}/"):
        ways += [each.file for each in facts.environment if (each.name, each.value) == (_REDIRECT, blas.found_as)]
    return list(dict.fromkeys(filter(None, ways)))


def _destinations(facts: Facts, choice: Choice) -> tuple[list[Install], list[str]]:
    """The installs to add to, and a warning for each name that leads to none."""
    chosen, warnings = [], []
    for name in choice.installs or ["active"]:
        matches = [
            each
            for each in facts.installs
            if name.rstrip("/") in (each.path, *each.aliases)
            or (name == "active" and each.active)
            or (name == "all" and not each.workload)
        ]
        if not matches and name not in ("active", "all"):
            warnings.append(f"rocm_tensile_installs: {name} is not a ROCm install on this host.")
        chosen += matches
    for workload in facts.workloads:
        if workload.is_among(choice.workloads):
            chosen += [each for each in facts.installs if each.path == workload.install]
            if not workload.install:
                warnings.append(f"rocm_tensile_workloads: no rocBLAS was found for {workload.path}.")
    return chosen, warnings


def _decide(facts: Facts, install: Install, folder: Folder, choice: Choice) -> _Decision:
    target, found = folder.gfx, isa.coverage(install, folder.gfx)
    managed = found if found and found.origin == "managed" else None
    entry = facts.record.tensile.get(f"{folder.path}/{target}")
    is_packaged = found is not None and (found.superseded or (found.complete and not managed))
    if is_packaged:
        return _Decision(folder._replace(state="absent") if managed or entry else None)
    sibling = isa.blas_target(install, target)
    if sibling != target:
        return _Decision(
            note=f"rocBLAS in {install.path} runs {sibling}'s files on {target} by itself; none are added."
        )
    if any(gpu.gfx == target and runtime.rejects(gpu, install.runtime_version) for gpu in facts.gpus):
        return _Decision(
            warning=f"ROCm {install.runtime_version} refuses {target}, so no files can help. Install {releases.suggestion(target)}."
        )
    if target in choice.packs:
        return _Decision(folder._replace(pack=choice.packs[target]))
    return _without_a_pack(install, folder, managed, entry, choice)


def _without_a_pack(
    install: Install, folder: Folder, managed: Coverage | None, entry: TensileFolder | None, choice: Choice
) -> _Decision:
    target = folder.gfx
    works = bool(managed and managed.complete and not managed.stale)
    if works and entry and not entry.pending and not choice.verify:
        return _Decision()

    source = (managed and managed.source) or (entry and entry.source) or ""
    if source.startswith("pack:"):
        warning = (
            f"{target}'s files in {install.path} came from a pack and need it again: name it in rocm_tensile_packs."
        )
        return _Decision(warning=None if works else warning)
    # Files that were once made on request are repaired without asking again.
    best_effort = choice.best_effort or source.startswith("retarget:")
    donor = isa.tensile_donor(install, target, best_effort)
    if donor:
        return _Decision(folder._replace(donor=donor, best_effort=best_effort))

    found = isa.coverage(install, target)
    if works or (found and found.complete is None):
        return _Decision()  # they work, or cannot be judged, and could not be made again
    if managed or entry:
        warning = f"{install.path} no longer has a sibling of {target}, so the files made from it are removed."
        return _Decision(folder._replace(state="absent"), warning=warning)
    if any(isa.serves(install, each) for each in isa.donors(target, choice.best_effort)):
        return _Decision()  # the override covers it
    return _Decision(
        warning=f"{install.path} has no sibling to make {target}'s files from. Name a pack in rocm_tensile_packs, or install {releases.suggestion(target)}."
    )
