"""Which Tensile folders to add, repair or remove."""

from __future__ import annotations

import posixpath
from typing import Literal, Mapping, NamedTuple, Sequence

from .._formats import gfx
from .._formats.binary.tensile import GENERIC_SOURCE, is_generic_source, pack_in_source
from .._model.facts import Facts
from .._model.installs import Install
from .._model.places import REDIRECT
from .._model.state import Asker, TensileFolder
from .._model.tensile import Coverage, split_target_folder, target_folder
from .._model.writer import Writer
from .gpus import isa, runtime, tuning
from .programs import admission
from .sdk import available_releases, extra_releases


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
    generic: Sequence[str] = ()  # the targets that get no tuned kernels
    environments: Sequence[str] = ()  # like workloads, but they need not hold a rocBLAS
    tuned: Sequence[str] = ()  # the targets that keep their tuned kernels, even where those are not safe
    extra_versions: Sequence[str] = ()  # of the releases beside the main one, besides those in the record


class Folder(NamedTuple):
    """What is to become of `<path>/<gfx>/`, as the options of tensile_library."""

    path: str
    gfx: str
    state: Literal["present", "absent"] = "present"
    donor: str | None = None
    best_effort: bool = False
    through: Sequence[str] = ()
    generic: bool = False
    steered_by: Sequence[Writer] = ()
    generic_because: tuning.Reason | None = None  # None: it is not generic, or the inventory asked for that
    verify: bool = False
    asker: Asker = "role"
    src: str | None = None  # this and the rest are a Pack's
    checksum: str | None = None
    inner_path: str | None = None
    max_size: str | None = None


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


def removal(facts: Facts, choice: Choice) -> list[Folder]:
    """Anyone can copy a folder of ours, so one that is not in the record counts only where the role would add it."""
    destinations = _destinations(facts, choice)[0]
    folders = {folder: _absent(folder) for folder in facts.record.tensile}
    for install, path, coverage in isa.tensile_directories(facts.installs):
        for target in _managed(coverage) if facts.is_the_hosts(install) or install.path in destinations else []:
            found = Folder(path, target, "absent", steered_by=destinations.get(install.path, ()))
            folders.setdefault(target_folder(path, target), found)
    return list(folders.values())


def is_shared(facts: Facts, folder: Folder) -> bool:
    """Whether it lies in an environment that another host lists itself in, for this target."""
    if facts.python is None:
        return False
    around = [each for each in facts.python.environments if folder.path.startswith(f"{each.path}/")]
    hosts = (each.receipt.hosts for each in around if each.receipt)
    return any(folder.gfx in needs for listed in hosts for host, needs in listed.items() if host != facts.python.host)


def plan(facts: Facts, choice: Choice) -> Folders:
    gpus = facts.compute_gpus
    targets = [gpu.gfx for gpu in gpus if gpu.gfx] if choice.targets is None else choice.targets
    destinations, warnings = _destinations(facts, choice)
    decisions = []
    for install, path, coverage in isa.tensile_directories(facts.installs):
        passed_as = [target for target in choice.generic if any(target in (gpu.donor, gpu.runs_as) for gpu in gpus)]
        is_destination = install.path in destinations
        if install.discovered and not is_destination:
            continue
        asked_for = [*targets, *passed_as, *tuning.sharing_a_master(facts, install)] if is_destination else []
        unseen = _unseen(facts, install, asked_for)
        decisions += [_Decision(note=note) for note in unseen.values()]
        asked_for = [target for target in asked_for if target not in unseen]
        adopted = _managed(coverage) if is_destination or facts.is_the_hosts(install) else []
        # What an earlier run added is kept in order, even where it is no longer asked for.
        recorded = [target for above, target in map(split_target_folder, facts.record.tensile) if above == path]
        for target in dict.fromkeys([*asked_for, *adopted, *recorded]):
            folder = Folder(path, target, best_effort=choice.best_effort, through=_ways_to(facts, install))
            folder = folder._replace(steered_by=destinations.get(install.path, ()), verify=choice.verify)
            decisions.append(
                _decide(facts, install, _with_its_kernels(facts, install, folder, choice, targets), choice)
            )

    decided = [each.folder for each in decisions if each.folder]
    return Folders(
        folders=[
            *map(_absent, facts.leftovers),
            *map(_absent, _unwanted_elsewhere(facts, choice)),
            *(each for each in decided if target_folder(each.path, each.gfx) not in facts.leftovers),
        ],
        notes=[*(each.note for each in decisions if each.note), *_forecast(facts, targets, choice)],
        warnings=[*warnings, *(each.warning for each in decisions if each.warning)],
    )


def _unseen(facts: Facts, install: Install, targets: Sequence[str]) -> dict[str, str]:
    """A note for each target whose folder no program with this rocBLAS would look into."""
    programs = [program for program in facts.programs if program.install == install.path]
    return {
        target: f"{programs[0].known_as} would not look into a folder for {target} in {install.path}; none is added."
        for target in targets
        if programs and not any(admission.sees_files_of(program, target) for program in programs)
    }


def _managed(coverage: dict[str, Coverage]) -> list[str]:
    return [target for target, found in coverage.items() if found.origin == "managed"]


def _absent(folder: str) -> Folder:
    path, target = split_target_folder(folder)
    return Folder(path, target, "absent")


def _unwanted_elsewhere(facts: Facts, choice: Choice) -> list[str]:
    """Generic folders in a rocBLAS that a newer one hides from the facts. The hook would keep passing them on."""
    known = [install.rocblas.tensile.path for install in facts.installs if install.rocblas]
    return [
        folder
        for folder, entry in facts.record.tensile.items()
        for path, target in [split_target_folder(folder)]
        if target in choice.tuned and entry.source == GENERIC_SOURCE + target
        if path not in known and folder not in facts.leftovers
    ]


def _forecast(facts: Facts, targets: Sequence[str], choice: Choice) -> list[str]:
    """Before there is a release to judge by, as in check mode on a bare host."""
    if facts.windows or not facts.sdk_wanted:
        return []
    coming = [f"ROCm {each}" for each in choice.extra_versions if not extra_releases.install_of(facts, each)]
    return [
        f"If {release} lacks {target}, Tensile files will be made from {donor}'s."
        for release in (coming if facts.active else ["the SDK"])
        for target in targets
        for donor in isa.retarget_donors(target, choice.best_effort)
    ]


def _ways_to(facts: Facts, install: Install) -> list[str]:
    """Whoever can alter one of these has a say in which directory is the install's Tensile directory."""
    blas = install.rocblas
    ways = [install.path, blas.found_as if blas else None]
    if blas and blas.library and not (blas.tensile.path or "").startswith(f"{posixpath.dirname(blas.library)}/"):
        ways += [each.file for each in facts.environment if (each.name, each.value) == (REDIRECT, blas.found_as)]
    return list(dict.fromkeys(filter(None, ways)))


def _destinations(facts: Facts, choice: Choice) -> tuple[dict[str, Sequence[Writer]], list[str]]:
    """The installs to add to, each with who had a say in choosing it, and a warning for each name that leads to none."""
    chosen: list[tuple[str, Sequence[Writer]]] = []
    warnings = []
    for name in choice.installs or ["active"]:
        matches = [
            each
            for each in facts.installs
            if name.rstrip("/") in (each.path, *each.aliases)
            or (name == "active" and each.active)
            or (name == "all" and not each.workload and not each.discovered)
        ]
        if not matches and name not in ("active", "all"):
            warnings.append(f"rocm_tensile_installs: {name} is not a ROCm install on this host.")
        chosen += [(install.path, install.steered_by if name == "active" else ()) for install in matches]
    chosen += [(install.path, ()) for install in extra_releases.installs(facts, choice.extra_versions)]
    installs = {install.path: install for install in facts.installs}
    for workload in facts.workloads:
        is_listed = workload.is_among(choice.workloads)
        for program in workload.programs:
            install = installs.get(program.install or "")
            if install and (is_listed or (install.workload and workload.is_among(choice.environments))):
                is_shared = not install.workload and not install.discovered
                chosen.append((install.path, install.steered_by if is_shared else program.steered_by))
        if is_listed and not workload.install:
            warnings.append(f"rocm_tensile_workloads: no rocBLAS was found for {workload.path}.")
    # One reason to add to an install is enough, so the one with the fewest steerers counts.
    return dict(sorted(chosen, key=lambda reason: len(reason[1]), reverse=True)), warnings


def _with_its_kernels(facts: Facts, install: Install, folder: Folder, choice: Choice, served: Sequence[str]) -> Folder:
    if folder.gfx in choice.generic or folder.gfx in choice.tuned:
        return folder._replace(generic=folder.gfx in choice.generic)
    entry = facts.record.tensile.get(target_folder(folder.path, folder.gfx))
    if entry and entry.by_task and folder.gfx not in choice.packs:
        return folder._replace(generic=is_generic_source(entry.source))
    reason = tuning.why_generic(facts, install, folder.gfx, served, folder.gfx in choice.packs)
    return folder._replace(generic=reason is not None, generic_because=reason)


def is_outgrown(install: Install, found: Coverage) -> bool:
    """Whether a folder of ours was made for another rocBLAS release, which may pass its kernels other arguments."""
    return found.stale and (found.superseded or found.made_for is None or found.made_for != install.version)


def _is_another_hosts(managed: Coverage | None, entry: TensileFolder | None) -> bool:
    """Hosts may share a directory. Generic kernels that one of them needs do the others no harm."""
    is_sound = managed is not None and is_generic_source(managed.source) and managed.complete and not managed.stale
    return bool(is_sound) and not (entry and (entry.pending or is_generic_source(entry.source)))


def _decide(facts: Facts, install: Install, folder: Folder, choice: Choice) -> _Decision:
    target, found = folder.gfx, isa.coverage(install, folder.gfx)
    managed = found if found and found.origin == "managed" else None
    entry = facts.record.tensile.get(target_folder(folder.path, target))
    has_pack = target in choice.packs or bool(managed and pack_in_source(managed.source))
    is_packaged, sibling = tuning.is_packaged(install, target), isa.blas_target(install, target)
    can_be_cut = is_packaged or (managed and not has_pack)
    if folder.generic and found and can_be_cut and sibling == target:
        return _generic_only(install, folder, found, entry, choice)
    if not folder.generic and not has_pack and target not in choice.tuned and _is_another_hosts(managed, entry):
        return _Decision()
    if managed and managed.source == f"{GENERIC_SOURCE}{target}":
        return _Decision(folder._replace(state="absent"))  # the package's own set is to be used again
    if is_packaged:
        return _Decision(folder._replace(state="absent") if managed or entry else None)
    if sibling not in gfx.TARGETS and sibling != target and isa.has_gemm(install, target):
        return _Decision()  # the set of its generic target covers it
    if sibling != target:
        return _Decision(
            note=f"rocBLAS in {install.path} runs {sibling}'s files on {target} by itself; none are added."
        )
    if any(gpu.gfx == target and runtime.rejects(gpu, install.runtime_version) for gpu in facts.gpus):
        return _Decision(
            warning=f"ROCm {install.runtime_version} refuses {target}, so no files can help. Install {available_releases.suggestion(facts, target)}."
        )
    if target in choice.packs:
        return _Decision(folder._replace(**choice.packs[target]._asdict()))
    return _without_a_pack(facts, install, folder, managed, entry, choice)


def _generic_only(
    install: Install, folder: Folder, found: Coverage, entry: TensileFolder | None, choice: Choice
) -> _Decision:
    offers_tuned = found.tuned or (folder.generic_because == "unlike_gpus" and not found.lazy)  # to the other GPUs
    if found.origin != "managed" and found.complete and not offers_tuned:
        return _Decision()  # the package has no others
    is_made = (found.source or "").startswith(GENERIC_SOURCE) and found.complete and not found.stale
    if is_made and entry and not entry.pending and not choice.verify:
        return _Decision()
    made_from = (found.source or "").partition(":")[2]
    best_effort = choice.best_effort or made_from in isa.retarget_donors(folder.gfx, True)
    donor = isa.tensile_donor(install, folder.gfx, best_effort)
    if not donor and found.stale and not isa.has_kernels(install, folder.gfx):
        warning = f"{install.path} no longer has {folder.gfx}, so its generic kernels are removed."
        return _Decision(folder._replace(state="absent"), warning=warning)
    return _Decision(folder._replace(donor=donor, best_effort=best_effort))


def _without_a_pack(
    facts: Facts,
    install: Install,
    folder: Folder,
    managed: Coverage | None,
    entry: TensileFolder | None,
    choice: Choice,
) -> _Decision:
    target = folder.gfx
    works = bool(managed and managed.complete and not managed.stale)
    source = (managed and managed.source) or (entry and entry.source) or ""
    lacks_tuned = source.startswith(GENERIC_SOURCE)
    if works and entry and not entry.pending and not choice.verify and not lacks_tuned:
        return _Decision()

    if pack_in_source(source):
        warning = (
            f"{target}'s files in {install.path} came from a pack and need it again: name it in rocm_tensile_packs."
        )
        if managed and is_outgrown(install, managed):
            return _Decision(folder._replace(state="absent"), warning=warning)
        return _Decision(warning=None if works else warning)
    # Files that were once made on request are repaired without asking again.
    best_effort = choice.best_effort or source.startswith(("retarget:", GENERIC_SOURCE))
    donor = isa.tensile_donor(install, target, best_effort)
    if donor:
        return _Decision(folder._replace(donor=donor, best_effort=best_effort))

    found = isa.coverage(install, target)
    if works or (found and found.complete is None) or (isa.has_gemm(install, target) and not managed):
        return _Decision()  # they work, or cannot be judged, and could not be made again
    if managed or entry:
        warning = f"{install.path} no longer has a sibling of {target}, so the files made from it are removed."
        return _Decision(folder._replace(state="absent"), warning=warning)
    if not facts.windows and any(isa.serves(install, each) for each in isa.donors(target, choice.best_effort)):
        return _Decision()  # the override covers it
    return _Decision(
        warning=f"{install.path} has no sibling to make {target}'s files from. "
        f"Name a pack in rocm_tensile_packs, or install {available_releases.suggestion(facts, target)}."
    )
