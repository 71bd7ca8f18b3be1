"""rocm_tensile: the folders to add, repair or remove."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from ...module_utils._advice import tensile_plan
from ...module_utils._advice.sdk import extra_releases
from ...module_utils._advice.tensile_plan import Folder, Pack
from ...module_utils._formats import gfx
from ...module_utils._formats.errors import Refused
from ...module_utils._formats.text import urls
from ...module_utils._model.facts import Facts
from .._checksums import parse_checksum
from . import shared
from .plan import RolePlan


class PackVariable(TypedDict):
    gfx: object
    src: str
    checksum: str | None
    inner_path: str | None
    max_size: str | None


class Variables(shared.Variables):
    rocm_sdk_extra_versions: object
    rocm_tensile_state: shared.State
    rocm_tensile_packs: list[PackVariable]
    rocm_tensile_installs: list[str]
    rocm_tensile_verify: bool
    rocm_tensile_generic: object
    rocm_tensile_tuned: object


@dataclass(frozen=True, kw_only=True)
class TensilePlan(RolePlan):
    folders: list[Folder]

    def has_work(self) -> bool:
        return bool(self.folders)


def plan(facts: Facts, variables: Variables) -> TensilePlan:
    places = tensile_plan.Choice(
        installs=variables["rocm_tensile_installs"],
        workloads=variables["rocm_tensile_workloads"],
        environments=facts.declared_environments,
        extra_versions=extra_releases.parse(variables["rocm_sdk_extra_versions"]),
    )
    if variables["rocm_tensile_state"] == "absent":
        return _removal(facts, places)
    choice = places._replace(
        targets=tensile_plan.parse_targets(variables["rocm_tensile_targets"]),
        packs=_by_target(variables["rocm_tensile_packs"]),
        best_effort=variables["rocm_best_effort"],
        verify=variables["rocm_tensile_verify"],
        generic=gfx.parse_list(variables["rocm_tensile_generic"]),
        tuned=gfx.parse_list(variables["rocm_tensile_tuned"]),
    )
    for target in choice.generic:
        if target in choice.tuned:
            raise Refused(f"rocm_tensile_generic: {target} is in rocm_tensile_tuned too. Keep one of the two.")
        if target in choice.packs:
            raise Refused(f"rocm_tensile_generic: {target} has a pack in rocm_tensile_packs too. Keep one of the two.")
    decided = tensile_plan.plan(facts, choice)
    packs = list(choice.packs.values()) if shared.needs_rocm(facts, variables) else []
    return TensilePlan(
        folders=decided.folders,
        controller_files={"rocm_tensile_packs": [pack.src.strip() for pack in packs if "://" not in pack.src]},
        notes=decided.notes,
        warnings=decided.warnings,
    )


def _removal(facts: Facts, places: tensile_plan.Choice) -> TensilePlan:
    ours = tensile_plan.removal(facts, places)
    staying = [folder for folder in ours if tensile_plan.is_shared(facts, folder)]
    return TensilePlan(
        folders=[folder for folder in ours if folder not in staying],
        notes=[f"{folder.path}/{folder.gfx} stays for the hosts that share its environment." for folder in staying],
    )


def _by_target(typed: list[PackVariable]) -> dict[str, Pack]:
    packs: dict[str, Pack] = {}
    for each in typed:
        if "://" in each["src"] and not each["checksum"]:
            raise Refused(f"rocm_tensile_packs: {urls.shown(each['src'])} is a URL, so it needs a checksum.")
        checksum = ":".join(parse_checksum(each["checksum"])) if each["checksum"] else None
        for target in gfx.parse_list(each["gfx"]):
            if target in packs:
                raise Refused(f"rocm_tensile_packs: there are two packs for {target}.")
            packs[target] = Pack(each["src"], checksum, each["inner_path"] or None, each["max_size"] or None)
    return packs
