"""Which Tensile folders to add, mend or remove."""

from __future__ import annotations

import posixpath
from typing import Any, NamedTuple, Sequence

from .._formats import gfx, urls
from .._formats.errors import Refused
from .._probe.model import Facts, Install
from .._probe.state import TensileFolder
from . import isa, releases, runtime

_REDIRECT = "ROCBLAS_TENSILE_LIBPATH"


class Choice(NamedTuple):
    targets: Sequence[str] | None = None  # None: those of the compute GPUs
    packs: Sequence[dict[str, Any]] = ()
    installs: Sequence[str] = ()
    workloads: Sequence[str] = ()
    best_effort: bool = False
    verify: bool = False


def parse_targets(typed: object) -> list[str] | None:
    return None if [word.lower() for word in gfx.words(typed)] == ["auto"] else gfx.parse_list(typed)


def packs_by_target(packs: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for pack in packs:
        if "://" in pack["src"] and not pack.get("checksum"):
            raise Refused(f"rocm_tensile_packs: {urls.shown(pack['src'])} is a URL, so it needs a checksum.")
        for target in gfx.parse_list(pack["gfx"]):
            if target in found:
                raise Refused(f"rocm_tensile_packs: there are two packs for {target}.")
            found[target] = {key: value for key, value in pack.items() if key != "gfx" and value}
    return found


def removal(facts: Facts) -> dict[str, Any]:
    present = [
        f"{install.rocblas.tensile.path}/{target}"
        for install in facts.installs
        if install.rocblas
        for target, coverage in (install.rocblas.tensile.targets or {}).items()
        if coverage.origin == "managed"
    ]
    return {"folders": [_absent(folder) for folder in dict.fromkeys([*facts.record.tensile, *present])]}


def plan(facts: Facts, choice: Choice) -> dict[str, Any]:
    packs = packs_by_target(choice.packs)
    targets = [gpu.gfx for gpu in facts.compute_gpus if gpu.gfx] if choice.targets is None else list(choice.targets)
    folders = [_absent(folder) for folder in facts.leftovers]
    recorded = facts.record.tensile
    notes: list[str] = []
    warnings: list[str] = []
    destinations = _destinations(facts, choice, warnings)
    for install in facts.installs:
        path = install.rocblas.tensile.path if install.rocblas else None
        if not install.rocblas or not path or install.rocblas.tensile.targets is None:
            continue
        # What an earlier run added is kept in order, even where it is no longer asked for.
        ours = [target for target, coverage in install.rocblas.tensile.targets.items() if coverage.origin == "managed"]
        ours += [posixpath.basename(folder) for folder in recorded if posixpath.dirname(folder) == path]
        for target in dict.fromkeys([*(targets if install in destinations else []), *ours]):
            entry = recorded.get(f"{path}/{target}")
            action, remark = _decide(facts, install, target, packs.get(target), entry, choice)
            if action is not None and f"{path}/{target}" not in facts.leftovers:
                place = {"path": path, "gfx": target, "through": _ways_to(facts, install)}
                folders.append({**place, "best_effort": choice.best_effort, "verify": choice.verify, **action})
            if remark:
                (notes if isa.blas_target(install, target) != target else warnings).append(remark)
    if not facts.active:
        notes += [
            f"If the SDK lacks {target}, Tensile files will be made from {donor}'s."
            for target in targets
            for donor in isa.retarget_donors(target, choice.best_effort)
        ]
    return {"folders": folders, "notes": notes, "warnings": warnings}


def _absent(folder: str) -> dict[str, Any]:
    path, target = posixpath.split(folder)
    return {"path": path, "gfx": target, "state": "absent"}


def _ways_to(facts: Facts, install: Install) -> list[str]:
    """Whoever can alter one of these has a say in which directory is the install's Tensile directory."""
    blas = install.rocblas
    ways = [install.path, install.workload, blas.found_as if blas else None]
    if blas and blas.library and not (blas.tensile.path or "").startswith(f"{posixpath.dirname(blas.library)}/"):
        ways += [each.file for each in facts.environment if (each.name, each.value) == (_REDIRECT, blas.found_as)]
    return list(dict.fromkeys(filter(None, ways)))


def _destinations(facts: Facts, choice: Choice, warnings: list[str]) -> list[Install]:
    chosen = []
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
    return chosen


def _decide(
    facts: Facts,
    install: Install,
    target: str,
    pack: dict[str, Any] | None,
    entry: TensileFolder | None,
    choice: Choice,
) -> tuple[dict[str, Any] | None, str | None]:
    """Arguments for tensile_library, if it has to be called, and something to tell the user."""
    found = isa.coverage(install, target)
    managed = found is not None and found.origin == "managed"
    if found and (found.superseded or (found.complete and not managed)):
        return {"state": "absent"} if managed or entry else None, None
    if isa.blas_target(install, target) != target:
        return (
            None,
            f"rocBLAS in {install.path} runs {isa.blas_target(install, target)}'s files on {target} by itself; none are added.",
        )
    if any(gpu.gfx == target and runtime.rejects(gpu, install.runtime_version) for gpu in facts.gpus):
        return (
            None,
            f"ROCm {install.runtime_version} refuses {target}, so no files can help. Install {releases.suggestion(target)}.",
        )
    if pack:
        return pack, None
    sound = bool(found and managed and found.complete and not found.stale)
    if sound and entry and not entry.pending and not choice.verify:
        return None, None
    source = (found.source if found and managed else None) or (entry.source if entry else None) or ""
    if source.startswith("pack:"):
        if sound:
            return None, None
        return (
            None,
            f"{target}'s files in {install.path} came from a pack and need it again: name it in rocm_tensile_packs.",
        )
    # Files that were once made on request are mended without asking again.
    best_effort = choice.best_effort or source.startswith("retarget:")
    donor = isa.tensile_donor(install, target, best_effort)
    if donor:
        return {"donor": donor, "best_effort": best_effort}, None
    if sound or (found and found.complete is None):
        return None, None  # they work, or cannot be judged, and could not be made again
    if managed or entry:
        return {
            "state": "absent"
        }, f"{install.path} no longer has a sibling of {target}, so the files made from it are removed."
    if any(isa.serves(install, each) for each in isa.donors(target, choice.best_effort)):
        return None, None  # the override covers it
    return (
        None,
        f"{install.path} has no sibling to make {target}'s files from. Name a pack in rocm_tensile_packs, or install {releases.suggestion(target)}.",
    )
