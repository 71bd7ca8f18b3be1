"""Whether a program will use each GPU in a place, and if not, why."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Mapping, Tuple, Union

from ..._formats import gfx
from ..._formats.versions import version_tuple
from ..._model import known_programs
from ..._model.facts import Facts
from ..._model.gpus import KFD, Gpu
from ..._model.installs import Install
from ..._model.places import Need, Place, Setting, in_force
from ..._model.programs import Answer, Cause, Part, Program, Workload
from ..._model.scope import SYSTEM, Scope
from ..gpus import isa, runtime, xnack
from . import admission, companions, target_lists

# A cause and a few words. None where nothing stands in the way.
_Obstacle = Union[Tuple[Cause, str], None]
# These count even in the login of a program that a unit starts.
_OF_AN_ACCOUNT: tuple[Cause, ...] = ("access", "override")
# With these it may use the GPU all the same, depending on what it is asked to do, or on what cannot be read.
_NOT_SURE: tuple[Cause, ...] = ("unknown", "unlisted", "part", "winograd")
WINOGRAD = "MIOPEN_DEBUG_CONV_WINOGRAD"
_OFF = ("0", "disable", "disabled", "false", "no", "off")  # to MIOpen


def judge(facts: Facts, program: Program, place: Place) -> list[Answer]:
    variables = variables_of(facts, program, place.scope)
    answers = [judge_one(facts, program, place, gpu, variables) for gpu in facts.gpus]
    return admission.with_spreading(program, answers, variables)


def judge_one(facts: Facts, program: Program, place: Place, gpu: Gpu, variables: Mapping[str, str]) -> Answer:
    """With other variables than the place's own, it tells whether a change would help."""
    modes = xnack.modes(facts.gpus, facts.system.kernel, variables)
    answers = [_judge_in_mode(facts, program, place, gpu, variables, mode) for mode in modes]
    if len({answer.runs for answer in answers}) > 1:
        why = "its code suits only one of xnack+ and xnack-, and which this kernel gives it is not known"
        return answers[0]._replace(runs=None, cause="unknown", why=why, target=gfx.processor(answers[0].target))
    return answers[0]


def _judge_in_mode(
    facts: Facts, program: Program, place: Place, gpu: Gpu, variables: Mapping[str, str], retries: bool
) -> Answer:
    owner = runtime_of(facts, program)
    view = runtime.view(facts.gpus, dict(variables), runtime_version(facts, program))
    devices = {each.pci: isa.device_id(view.runs_as[each.pci] or "", each.sramecc, retries) for each in facts.gpus}
    found = admission.of_an_integrated_gpu(program, gpu, variables)
    found = found or _of_the_program(program, gpu, variables) or _of_the_place(facts, program, place, gpu)
    found = found or _not_judged(program, gpu)
    found = found or _of_the_runtime(facts, program, gpu, view, owner)
    found = found or _of_the_code(facts, program, gpu.pci, view, devices)
    found = found or admission.of_an_aimed_override(program, gpu, variables) or _of_miopen(facts, program, variables)
    found = found or _of_a_patched_runtime(facts, gpu, owner)
    if found and program.has_opencl and found[0] in ("platform", "library", "code"):
        found = "unknown", f"it may go on with OpenCL, which is not judged, since {found[1]}"
    if found and program.has_vulkan and found[0] not in ("closed", "access", "switched_off", "integrated"):
        found = "unknown", f"it goes on with Vulkan, which is not judged, since {found[1]}"
    if not found:
        return Answer(place.scope, gpu.pci, True, target=devices[gpu.pci])
    if found[0] == "code" and _can_do_with_libraries(facts, program, view.runs_as[gpu.pci] or ""):
        why = f"{found[1]}, so only what MIOpen or rocBLAS computes can run"
        return Answer(place.scope, gpu.pci, None, "code", why, devices[gpu.pci])
    return Answer(place.scope, gpu.pci, None if found[0] in _NOT_SURE else False, *found, devices[gpu.pci])


def _can_do_with_libraries(facts: Facts, program: Program, target: str) -> bool:
    """ONNX Runtime hands some operators over whole, so a model of only those launches none of its own kernels."""
    return program.name == "onnxruntime" and not _of_its_blas(facts, program, target)


def code_lacking(facts: Facts, program: Program, target: str, sramecc: bool | None = None) -> Cause | None:
    """What it or its rocBLAS is known to lack for a GPU that is alone and passes as `target`."""
    view = runtime.View(False, {"": target}, [""], {})
    variables = variables_of(facts, program, program.places[0] if program.places else SYSTEM)
    modes = xnack.modes(facts.gpus, facts.system.kernel, variables)
    device = isa.device_id(target, sramecc, modes[0] if len(modes) == 1 else None)
    found = _of_the_code(facts, program, "", view, {"": device})
    return found[0] if found and found[0] != "unknown" else None


def answered(facts: Facts, workload: Workload) -> Workload:
    places = {place.scope: place for place in facts.places}
    programs = [
        each._replace(answers=[answer for scope in each.places for answer in judge(facts, each, places[scope])])
        for each in _with_needs(workload.programs)
    ]
    return replace(workload, programs=programs, runs_on=runs_on(facts, programs))


def _with_needs(programs: list[Program]) -> list[Program]:
    """Beside a ROCm build, an environment's other frameworks come in as dependencies, often not meant for the GPU."""
    builds = [program for program in programs if program.platform == "rocm" and not program.is_extension]
    with_a_build = {(program.path, scope) for program in builds for scope in program.places}

    def need_of(program: Program) -> Need:
        if program.need == "may" or with_a_build.isdisjoint((program.path, scope) for scope in program.places):
            return program.need
        if program.platform == "cpu":
            return "may"
        is_secondary = program.is_extension or (program.platform == "cuda" and program.name not in ("torch", "vllm"))
        return "should" if is_secondary else program.need

    return [program._replace(need=need_of(program)) for program in programs]


def runs_on(facts: Facts, programs: Iterable[Program]) -> dict[str, bool | None]:
    """True only where each program runs in each place where it is meant to."""
    results: dict[str, set[bool | None]] = {gpu.pci: set() for gpu in facts.gpus}
    for program in programs:
        for answer in [] if program.is_extension else program.answers:
            if program.need != "may" or answer.cause in _OF_AN_ACCOUNT:
                results[answer.gpu].add(answer.runs)
    return {pci: _all_of(found) for pci, found in results.items()}


def _all_of(answers: set[bool | None]) -> bool | None:
    if False in answers:
        return False
    return True if answers == {True} else None


def settings_of(facts: Facts, program: Program, scope: Scope) -> dict[str, Setting]:
    last = {**in_force(facts.environment, scope), **{each.name: each for each in program.settings}}
    return {name: each for name, each in last.items() if each.value is not None}


def variables_of(facts: Facts, program: Program, scope: Scope) -> dict[str, str]:
    return {name: each.value or "" for name, each in settings_of(facts, program, scope).items()}


def blas_of(facts: Facts, program: Program) -> Install | None:
    """The install whose rocBLAS it loads, with the Tensile folder that it opens."""
    install = next((each for each in facts.installs if each.path == program.install), None)
    if install and install.rocblas and program.tensile:
        install = replace(install, rocblas=replace(install.rocblas, tensile=program.tensile))
    return admission.as_it_sees(program, install) if install else None


def runtime_of(facts: Facts, program: Program) -> Install | None:
    hip = next((path for name, path in program.libraries.items() if name.startswith("libamdhip64")), None)
    return next((each for each in facts.installs if hip and each.hip_library == hip), blas_of(facts, program))


def runtime_version(facts: Facts, program: Program) -> str | None:
    owner = runtime_of(facts, program)
    stated = (owner.runtime_version if owner else None) or program.hip_version
    return stated or runtime.hosts_version(facts)


def parts_without_code(facts: Facts, program: Program, device: str) -> list[Part]:
    return [part for part in program.parts if not _fits(facts, program, part.targets, device)]


def _fits(facts: Facts, program: Program, targets: list[str], device: str) -> bool:
    """A program that holds no code compiles what it needs."""
    owner = runtime_of(facts, program)
    return not targets or any(isa.runs(code, device, bool(owner and owner.sibling_fallback)) for code in targets)


def switch_that_is_off(program: Program, variables: Mapping[str, str]) -> str | None:
    """The variable that tells a program to keep to the CPU."""
    if program.name == "jax" and not {"", "rocm", "gpu"} & set(variables.get("JAX_PLATFORMS", "").split(",")):
        return "JAX_PLATFORMS"
    is_off = admission.is_kept_on_the_cpu(program, variables)
    return known_programs.named(program.known_as).cpu_switch if is_off else None


def _of_the_program(program: Program, gpu: Gpu, variables: Mapping[str, str]) -> _Obstacle:
    faults = sorted((each for each in program.faults if each.stops), key=lambda each: each.kind == "unreadable")
    if faults and faults[0].kind == "unreadable":
        return "unknown", f"{faults[0].wanted} cannot be told from {faults[0].found}"
    if program.platform == "cuda" or (program.platform == "cpu" and not faults):
        return "platform", f"it is built for {'CUDA' if program.platform == 'cuda' else 'the CPU'}"
    if faults:
        return "library", f"it cannot load {faults[0].wanted or 'its GPU code'}"
    mismatch = next((each for each in companions.mismatches(program, [gpu]) if each.stops), None)
    if mismatch:
        return "companion", mismatch.seen
    switch = switch_that_is_off(program, variables)
    return ("switched_off", f"{switch} keeps it off the GPU") if switch else None


def _of_the_place(facts: Facts, program: Program, place: Place, gpu: Gpu) -> _Obstacle:
    """One render node that is there and closed hides every GPU from ROCm."""
    if str(place.scope) in program.closed:
        return "closed", f"{program.closed[str(place.scope)]} keeps it from the program"
    needed = [KFD, *gpu.render_nodes] if program.platform != "vulkan" else gpu.render_nodes
    denied = [path for path in place.denied if program.platform != "vulkan" or path in needed]
    if denied:
        return "access", f"{place.account} may not open {denied[0]}"
    fence = next((each for each in place.restrictions if each.kind == "devices" and program.platform != "vulkan"), None)
    if fence:
        return "access", f"{fence.line} withholds the devices"
    unusable = [each for each in facts.devices if each.path in needed and (each.open_error or not each.present)]
    return ("access", f"{unusable[0].path} cannot be opened") if unusable and facts.expects_devices else None


def _not_judged(program: Program, gpu: Gpu) -> _Obstacle:
    if program.platform is None:
        return "unknown", "it starts a container, whose contents are not read"
    if program.platform != "rocm":
        return "unknown", f"which GPUs {program.platform} supports is not judged"
    return None if gpu.gfx else ("unknown", "the GPU's target is not known")


def _of_the_runtime(facts: Facts, program: Program, gpu: Gpu, view: runtime.View, owner: Install | None) -> _Obstacle:
    version, target = runtime_version(facts, program), view.runs_as[gpu.pci] or ""
    if view.broken or gpu.pci not in view.visible or gpu.driver != "amdgpu" or gpu.kfd_nodes == []:
        return "runtime", "the runtime does not see this GPU"
    lacking = next(
        (each for each in facts.tool_faults if owner and each.by == owner.hip_library and "comgr" in each.wanted), None
    )
    if lacking:
        return "runtime", f"HIP cannot load {lacking.wanted}"
    if runtime.rejects(gpu, version):
        return "runtime", f"ROCm {version} refuses {gpu.gfx}"
    is_mismatched = owner and runtime.needs_for_kernel(facts, gpu, owner) and not runtime.may_be_corrected(facts, owner)
    if is_mismatched or runtime.cannot_launch(gpu.gfx, version, facts.system.kernel):
        return "runtime", f"ROCm {version} does not go with this kernel"
    if not isa.is_safe(gpu.gfx or "", target, best_effort=True):
        return "override", f"{view.overridden_by[gpu.pci]} sends {gpu.kind} the code of {target}"
    return None


def _of_a_patched_runtime(facts: Facts, gpu: Gpu, owner: Install | None) -> _Obstacle:
    is_in_doubt = owner and runtime.needs_for_kernel(facts, gpu, owner) and runtime.may_be_corrected(facts, owner)
    return ("unknown", "whether Ubuntu's ROCm goes with this kernel is not known") if is_in_doubt else None


def _of_the_code(facts: Facts, program: Program, own: str, view: runtime.View, devices: dict[str, str]) -> _Obstacle:
    """`own` is the address of the GPU that is asked about."""
    target = view.runs_as[own] or ""
    unlisted = target_lists.obstacle(program, target)
    if unlisted and unlisted[0] == "refused":
        return unlisted
    found = _of_its_own_code(facts, program, own, view, devices) or _of_its_blas(facts, program, target) or unlisted
    if not found and parts_without_code(facts, program, devices[own]):
        return "part", f"some of its modules hold no code for {devices[own]}"
    return found


def _of_its_own_code(
    facts: Facts, program: Program, own: str, view: runtime.View, devices: dict[str, str]
) -> _Obstacle:
    def fits(pci: str) -> bool:
        return _fits(facts, program, program.targets, devices[pci])

    if not fits(own):
        return "code", f"it holds no code for {devices[own]}"
    # HIP 5 gives up on a program if any visible GPU lacks code; later ones stop at the first such GPU.
    is_old = (0,) < version_tuple(program.hip_version) < (6,)
    loaded_first = view.visible if is_old else view.visible[: view.visible.index(own)]
    unfit = next((pci for pci in loaded_first if not fits(pci)), None)
    return ("neighbour", f"it has no code for the visible {unfit} ({devices[unfit]})") if unfit else None


def _of_its_blas(facts: Facts, program: Program, target: str) -> _Obstacle:
    install = blas_of(facts, program)
    if install is None or install.rocblas is None:
        return None
    if isa.lacks_gemm(install, target):
        return "tensile", f"its rocBLAS has no complete Tensile set for {target}"
    if not isa.has_gemm(install, target):
        return "unknown", "its Tensile files could not be read"
    # A framework calls all of BLAS. Of another program it is not known whether it needs more than GEMM.
    if program.framework and not isa.has_kernels(install, target):
        return "kernels", f"its rocBLAS has no kernels for {target}"
    return None


def _of_miopen(facts: Facts, program: Program, variables: Mapping[str, str]) -> _Obstacle:
    loads_one = any(path in facts.incomplete_miopens for path in program.libraries.values())
    if not loads_one or variables.get(WINOGRAD, "").lower() in _OFF:
        return None
    return "winograd", "its MIOpen lacks the Winograd kernels, which some convolutions ask for"
