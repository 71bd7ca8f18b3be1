"""Whether a program will run on each GPU, and if not, why."""

from __future__ import annotations

from typing import Literal, NamedTuple

from .._formats.versions import version_tuple
from .._probe.environment import effective
from .._probe.model import Facts, Workload
from .._probe.records import Gpu, Scope
from . import isa, runtime

ObstacleKind = Literal["platform", "library", "runtime", "code", "neighbour", "tensile", "kernels"]


class Obstacle(NamedTuple):
    kind: ObstacleKind
    detail: str


def runs_on(facts: Facts, workload: Workload) -> dict[str, bool | None]:
    return {
        gpu.pci: None if workload.platform is None or gpu.gfx is None else obstacle(facts, workload, gpu) is None
        for gpu in facts.gpus
    }


def obstacle(facts: Facts, workload: Workload, gpu: Gpu) -> Obstacle | None:
    if workload.platform != "rocm":
        return Obstacle("platform", str(workload.platform))
    absent = [name for name, path in workload.libraries.items() if path is None]
    if absent:
        return Obstacle("library", ", ".join(absent))
    return next(filter(None, (_in_scope(facts, workload, gpu, scope) for scope in runtime.login_scopes(facts))), None)


def needs_real_target(workload: Workload, gpu: Gpu) -> bool:
    """Whether a program holds code for the silicon but none for the donor, so that an override would break it."""
    fits = [
        any(isa.runs(code, isa.device_id(target or "")) for code in workload.targets) for target in (gpu.gfx, gpu.donor)
    ]
    return fits == [True, False]


def _in_scope(facts: Facts, workload: Workload, gpu: Gpu, scope: Scope) -> Obstacle | None:
    install = next((each for each in facts.installs if each.path == workload.install), None)
    hip = next((path for name, path in workload.libraries.items() if name.startswith("libamdhip64")), None)
    owner = next((each for each in facts.installs if hip and each.hip_library == hip), install)
    view = runtime.view_in(facts, scope, (owner.runtime_version if owner else None) or workload.hip_version)
    if view.broken or gpu.pci not in view.visible or (gpu.kfd_nodes == [] and gpu.driver):
        return Obstacle("runtime", "the runtime does not see this GPU")
    xnack = effective(facts.environment, scope).get("HSA_XNACK") == "1"
    devices = {each.pci: isa.device_id(view.runs_as[each.pci] or "", each.sramecc, xnack) for each in facts.gpus}
    patched = bool(owner and owner.sibling_fallback)

    def fits(pci: str) -> bool:
        return not workload.targets or any(isa.runs(code, devices[pci], patched) for code in workload.targets)

    if not fits(gpu.pci):
        return Obstacle("code", devices[gpu.pci])
    # HIP 5 gives up on a program if any visible GPU lacks code; later ones stop at the first such GPU.
    loaded_first = (
        view.visible
        if (0,) < version_tuple(workload.hip_version) < (6,)
        else view.visible[: view.visible.index(gpu.pci)]
    )
    unfit = next((pci for pci in loaded_first if not fits(pci)), None)
    if unfit:
        return Obstacle("neighbour", f"{unfit} ({devices[unfit]})")
    target = view.runs_as[gpu.pci] or ""
    if install and install.rocblas and install.rocblas.tensile.targets is not None:
        if not isa.has_gemm(install, target):
            return Obstacle("tensile", target)
        # A framework calls all of BLAS. Of another program it is not known whether it needs more than GEMM.
        if workload.frameworks and not isa.has_kernels(install, target):
            return Obstacle("kernels", target)
    return None
