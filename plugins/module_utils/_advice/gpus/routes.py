"""By which route each GPU gets its kernels."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, Sequence

from ..._model.facts import Facts
from ..._model.gpus import Gpu, Route
from ..._model.installs import Install
from ..._model.policy import Policy
from ..._model.scope import SYSTEM, Scope
from . import isa, runtime
from .cards import with_roles


def with_lead(facts: Facts, policy: Policy) -> list[Install]:
    """With no SDK, the routes go by a program's own ROCm: one that needs an override, before one that needs none."""
    bundles = [each for each in facts.installs if each.workload and each.rocblas and not each.discovered]
    if policy.sdk_wanted or facts.active or not bundles:
        return facts.installs
    gpus = [gpu for gpu in with_roles(facts, policy) if gpu.compute and gpu.gfx]

    def merit(install: Install) -> tuple[int, int]:
        routed = [_with_route(gpu, install, policy.best_effort) for gpu in gpus]
        return sum(bool(override_target(gpu, install)) for gpu in routed), sum(gpu.has_route for gpu in routed)

    lead = max(bundles, key=merit)
    return [replace(each, leads=each is lead) for each in facts.installs]


def assign(facts: Facts, policy: Policy) -> list[Gpu]:
    gpus, install = with_roles(facts, policy), facts.routed_by
    if not can_be_routed(facts):
        return gpus
    if install or policy.sdk_wanted:  # else the ROCm that will be used is not on the host, and the routes are not known
        gpus = [_with_route(gpu, install, policy.best_effort) if gpu.gfx else gpu for gpu in gpus]
    if install:
        gpus = _share_one_override(gpus, install, policy.best_effort)
    routed = replace(facts, gpus=gpus)

    def as_it_stands(gpu: Gpu) -> Gpu:
        views = [runtime.view_in(routed, scope) for scope in hosts_scopes(routed, gpu)]
        is_applied = install is not None and all(is_applied_in(gpu, install, view) for view in views)
        return replace(gpu, runs_as=views[0].runs_as[gpu.pci], route_applied=is_applied)

    return list(map(as_it_stands, gpus))


def without_override(facts: Facts, policy: Policy) -> list[Gpu]:
    """For Windows, where a GPU cannot pass as another."""
    gpus, install = with_roles(facts, policy), facts.routed_by
    if not can_be_routed(facts) or not (install or policy.sdk_wanted):
        return gpus

    def routed(gpu: Gpu, target: str) -> Gpu:
        is_applied = install is not None and isa.has_gemm(install, target)
        gpu = _with_route(gpu, install, policy.best_effort, may_override=False)
        return replace(gpu, runs_as=target, route_applied=is_applied)

    return [routed(gpu, gpu.gfx) if gpu.gfx else gpu for gpu in gpus]


def can_be_routed(facts: Facts) -> bool:
    install = facts.routed_by
    return facts.has("installs") and not (install and install.rocblas and install.rocblas.tensile.targets is None)


def among(gpus: Sequence[Gpu], install: Install, best_effort: bool) -> list[Gpu]:
    """Their routes where these GPUs are all there is, as in a job or a container."""
    routed = [_with_route(gpu, install, best_effort) if gpu.route else gpu for gpu in gpus]
    return _share_one_override(routed, install, best_effort)


def hosts_scopes(facts: Facts, gpu: Gpu) -> list[Scope]:
    """Whose variables the host is judged by. Where the system's are right, an account's own are that account's matter."""
    install = facts.routed_by
    if install and is_applied_in(gpu, install, runtime.view_in(facts, SYSTEM)):
        return [SYSTEM]
    # With no SDK, the ROCm of a program that only units start is judged in those.
    using = [each for each in facts.programs if install and install.leads and each.install == install.path]
    places = [scope for each in using if each.need != "may" for scope in each.places]
    is_only_in_units = {scope.kind for scope in places} == {"service"}
    return places if is_only_in_units else runtime.login_scopes(facts)


def wanted_target(gpu: Gpu) -> str | None:
    """What the runtime should report a GPU as."""
    return gpu.donor if gpu.route == "override" else gpu.gfx


def override_target(gpu: Gpu, install: Install | None) -> str | None:
    """Whom a GPU has to pass as. None too where librocblas has its kernels, since added files are then enough."""
    needs_override = install is not None and gpu.route == "override" and not isa.has_kernels(install, gpu.gfx or "")
    return gpu.donor if needs_override else None


def rank(gpu: Gpu, is_overridden: bool | None = None) -> tuple[bool, bool, bool, int, int]:
    """Larger is better. A card that already works is never given up for one that does not."""
    if is_overridden is None:
        is_overridden = gpu.route == "override"
    return gpu.compute, not gpu.integrated, not is_overridden, gpu.vram_bytes or 0, gpu.compute_units or 0


def leader(gpus: Sequence[Gpu], targets: Mapping[str, str | None]) -> Gpu:
    """The one that decides, where one override has to do for all. `targets` says whom each would run as."""
    by_address = sorted(gpus, key=lambda gpu: gpu.pci)
    return max(by_address, key=lambda gpu: rank(gpu, targets[gpu.pci] != gpu.gfx))


def _with_route(gpu: Gpu, install: Install | None, best_effort: bool, may_override: bool = True) -> Gpu:
    route, donor = _route(gpu, install, best_effort, may_override)
    return replace(gpu, route=route, donor=donor)


def _route(gpu: Gpu, install: Install | None, best_effort: bool, may_override: bool) -> tuple[Route | None, str | None]:
    target = gpu.gfx or ""
    if install is None or install.rocblas is None or runtime.rejects(gpu, install.runtime_version):
        return "none", None
    sibling = isa.blas_target(install, target)
    found = isa.coverage(install, sibling)
    if found and found.complete is None:
        return None, None
    if isa.serves(install, target):
        return ("fallback", sibling) if sibling in isa.donors(target) else ("native", None)
    donor = next((each for each in isa.donors(target, best_effort) if isa.serves(install, each)), None)
    if donor and may_override:
        return "override", donor
    donor = isa.tensile_donor(install, target, best_effort)
    if donor or isa.has_kernels(install, target) or isa.has_gemm(install, target):
        return "tensile", donor
    return "none", None


def _share_one_override(gpus: list[Gpu], install: Install, best_effort: bool) -> list[Gpu]:
    """Before ROCm 6.3 one value hits every GPU, so the best GPU decides it."""
    served = [gpu for gpu in gpus if gpu.compute and (gpu.works_as_it_is or gpu.route == "override")]
    if runtime.aims_per_node(install.runtime_version) or not any(gpu.route == "override" for gpu in served):
        return gpus
    best = leader(served, {gpu.pci: wanted_target(gpu) for gpu in served})
    note = f"before ROCm 6.3 an override cannot be aimed at one GPU, and {best.pci} comes first"
    shared = []
    for gpu in gpus:
        is_at_odds = gpu in served and wanted_target(gpu) != wanted_target(best)
        if is_at_odds and best.route == "override":
            shared.append(replace(gpu, route="none", donor=None, note=note))
        elif is_at_odds and gpu.route == "override":
            shared.append(replace(_with_route(gpu, install, best_effort, may_override=False), note=note))
        else:
            shared.append(gpu)
    return shared


def is_applied_in(gpu: Gpu, install: Install, view: runtime.View) -> bool:
    target = view.runs_as[gpu.pci]
    if view.broken or not gpu.has_route or not target or not isa.is_safe(gpu.gfx or "", target, True):
        return False
    return isa.has_gemm(install, target) if gpu.route == "tensile" else isa.serves(install, target)
