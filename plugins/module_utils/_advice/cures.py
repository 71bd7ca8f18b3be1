"""The changes to a program's variables that a search tries, in which order, and which it must not try."""

from __future__ import annotations

from typing import Callable, Collection, Dict, Iterator, Mapping, NamedTuple, Optional, Sequence

from .._formats import gfx
from .._model.facts import Facts
from .._model.gpus import Gpu
from .environment import environment
from .gpus import isa, runtime
from .gpus.runtime import CUDA_VISIBLE, HIP_VISIBLE, OVERRIDE, ROCR_VISIBLE, VISIBILITY
from .rules.coverage import HIPBLASLT_OFF

Variables = Dict[str, str]
Changes = Mapping[str, Optional[str]]  # None unsets

# Each names the folder where a library remembers what worked, so that one cured run hides the fault from the next.
MEMORIES = ("MIOPEN_USER_DB_PATH",)
_OPENCL_VISIBLE = "GPU_DEVICE_ORDINAL"
_PRELOAD, _CXX_LIBRARY = "LD_PRELOAD", "libstdc++.so.6"
_SIGNS_OF_A_JOB = (
    "SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID", "SGE_TASK_ID", "FLUX_JOB_ID", "OAR_JOB_ID",
    "_CONDOR_SLOT", "KUBERNETES_SERVICE_HOST",
)  # fmt: skip


class Situation(NamedTuple):
    facts: Facts
    own: Variables  # the caller's
    suited: Callable[[Variables], Variables]  # what `run` makes of some variables
    systems_cxx_library: str | None = None

    @property
    def is_scheduled(self) -> bool:
        """Whether the lists of visible GPUs may be a scheduler's."""
        return bool(self.facts.system.scheduler) or any(name in self.own for name in _SIGNS_OF_A_JOB)


class Row(NamedTuple):
    """`suggested_by` has ids of messages, causes and findings."""

    name: str
    vary: Callable[[Situation, Variables], Iterator[Variables]]
    suggested_by: Sequence[str]
    needs_a_gpu: bool = False  # it cannot matter until HIP finds one
    only_if_suggested: bool = False
    is_a_base: bool = False  # the other rows are tried on top of it, unless it makes things worse


class Candidate(NamedTuple):
    row: Row
    variables: Variables


def changed(variables: Mapping[str, str], changes: Changes) -> Variables:
    return {name: value for name, value in {**variables, **changes}.items() if value is not None}


def changes_between(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str | None]:
    return {name: after.get(name) for name in sorted({*before, *after}) if before.get(name) != after.get(name)}


def for_everyone(cure: Changes) -> dict[str, str | None]:
    """The part that `rocm_runtime_variables` can hold: not which GPUs are used and as what, nor the caller's own preloads."""
    switches = {
        name: value for name, value in cure.items() if not runtime.selects_gpus(name) and name != _OPENCL_VISIBLE
    }
    return {name: value.partition(":")[0] if value and name == _PRELOAD else value for name, value in switches.items()}


def _as_run_does(situation: Situation, variables: Variables) -> Iterator[Variables]:
    yield situation.suited(variables)


def _without_stray_lists(situation: Situation, variables: Variables) -> Iterator[Variables]:
    """In a job the first list stands, and HIP is told to take all that it leaves. CUDA's may hold other cards back."""
    if not situation.is_scheduled:
        if variables.keys() & {*VISIBILITY, _OPENCL_VISIBLE}:
            yield situation.suited(changed(variables, dict.fromkeys([*VISIBILITY, _OPENCL_VISIBLE])))
    elif ROCR_VISIBLE in variables and variables.keys() & {HIP_VISIBLE, CUDA_VISIBLE}:
        count = len(variables[ROCR_VISIBLE].split(","))
        yield situation.suited({**variables, HIP_VISIBLE: ",".join(map(str, range(count)))})


def _less_the_override(variables: Variables) -> Variables:
    return changed(variables, dict.fromkeys(filter(runtime.is_override, variables)))


def _without_override(_situation: Situation, variables: Variables) -> Iterator[Variables]:
    yield _less_the_override(variables)


def _as_a_sibling(situation: Situation, variables: Variables) -> Iterator[Variables]:
    facts, plain = situation.facts, _less_the_override(variables)
    for gpu in environment.in_reach(facts, variables):
        for sibling in isa.donors(gpu.gfx or "", facts.best_effort):
            yield {**plain, OVERRIDE: gfx.override_value(sibling)}


def _one_gpu_at_a_time(situation: Situation, variables: Variables) -> Iterator[Variables]:
    """An override that suits one GPU may not suit the next, so each starts from none."""
    facts, plain = situation.facts, _less_the_override(variables)
    reach = environment.in_reach(facts, situation.own) or environment.in_reach(facts, variables)
    for gpu in sorted(reach, key=lambda gpu: not gpu.compute) if len(reach) > 1 else []:
        yield situation.suited({**plain, **environment.showing(facts, [gpu], variables)})


def _preloading(situation: Situation, variables: Variables) -> Iterator[Variables]:
    """By its name it may be an environment's own, which can be too old."""
    for library in filter(None, [_CXX_LIBRARY, situation.systems_cxx_library]):
        if _CXX_LIBRARY not in variables.get(_PRELOAD, ""):
            yield {**variables, _PRELOAD: ":".join(filter(None, [library, variables.get(_PRELOAD)]))}


def _setting(**switches: str) -> Callable[[Situation, Variables], Iterator[Variables]]:
    return lambda _situation, variables: iter([{**variables, **switches}])


_NO_CODE = (
    "invalid_device_function", "no_binary_for_gpu", "invalid_kernel_image", "ggml_kernel_left_out", "tensile_not_read",
    "jax_unsupported_version", "tensorflow_ignores_gpu", "ollama_drops_gpu", "workload_no_code", "kernels_missing",
)  # fmt: skip
_BAD_OVERRIDE = ("override_invalid", "override_unsafe", "override_hits_other_gpu", "out_of_resources")
_HIDDEN = ("devices_hidden", "slurm_masks_twice", "no_device", "torch_no_gpus", "tensile_no_devices", "invalid_ordinal")
_FAULTS = ("memory_access_fault", "launch_failure", "hardware_exception", "queue_aborted")

# fmt: off
ROWS = (
    Row("what `run` sets", _as_run_does, (*_NO_CODE, *_BAD_OVERRIDE, "unfit_gpu_visible"), is_a_base=True),
    Row("no stray list of GPUs", _without_stray_lists, _HIDDEN),
    Row("no override", _without_override, (*_NO_CODE, *_BAD_OVERRIDE, *_FAULTS)),
    Row("a safe override", _as_a_sibling, _NO_CODE),
    Row("one GPU at a time", _one_gpu_at_a_time, (*_NO_CODE, "unfit_gpu_visible", "illegal_state", "out_of_memory")),
    Row("the C++ library first", _preloading, ("segmentation_fault", "library_refused", "undefined_symbol")),
    Row("no hipBLASLt", _setting(**HIPBLASLT_OFF, DISABLE_ADDMM_CUDA_LT="1"),
        ("hipblaslt_not_read", "hipblaslt_refused", "hipblaslt_missing", "blas_internal_error"), needs_a_gpu=True),
    Row("no Winograd convolution", _setting(MIOPEN_DEBUG_CONV_WINOGRAD="0"),
        ("miopen_winograd_source", "miopen_build_failed", "miopen_no_algorithm"), needs_a_gpu=True),
    Row("no copy engine", _setting(HSA_ENABLE_SDMA="0"), _FAULTS, needs_a_gpu=True),
    Row("no retry on page faults", _setting(HSA_XNACK="0"), (*_FAULTS, "no_binary_for_gpu"), needs_a_gpu=True),
    Row("one hardware queue", _setting(GPU_MAX_HW_QUEUES="1"), ("hardware_exception",), needs_a_gpu=True),
    Row("flash-attn's Triton form", _setting(FLASH_ATTENTION_TRITON_AMD_ENABLE="TRUE"), ("flash_attn_cuda",),
        only_if_suggested=True),
    Row("Ollama on an integrated GPU", _setting(OLLAMA_IGPU_ENABLE="1"), ("ollama_drops_integrated_gpu",),
        only_if_suggested=True),
)
# fmt: on


def candidates(
    situation: Situation, variables: Variables, clues: Collection[str], has_found_a_gpu: bool
) -> Iterator[Candidate]:
    """On top of `variables`. First come the rows that the error suggests, then those that the findings do."""
    findings = {finding.id for finding in situation.facts.findings if finding.severity != "info"}

    def place(row: Row) -> tuple[bool, bool]:
        return set(clues).isdisjoint(row.suggested_by), findings.isdisjoint(row.suggested_by)

    for row in sorted(ROWS, key=place):
        is_suggested = not all(place(row))
        if is_suggested or not (row.only_if_suggested or (row.needs_a_gpu and not has_found_a_gpu)):
            varied = (each for each in row.vary(situation, variables) if each != variables)
            yield from (Candidate(row, each) for each in varied if may_try(situation, each))


def may_try(situation: Situation, variables: Variables) -> bool:
    return not unsafely_overridden(situation.facts, variables) and not _shows_a_withheld_gpu(situation, variables)


def unsafely_overridden(facts: Facts, variables: Variables) -> list[Gpu]:
    """The program may bring its own runtime, so each way to read the variables counts."""
    views = [runtime.view(facts.gpus, variables, version) for version in runtime.VERSIONS_THAT_DIFFER]
    return [
        gpu
        for gpu in facts.gpus
        for view in views
        if gpu.pci in view.visible
        and gpu.pci in view.overridden_by
        and not isa.is_safe(gpu.gfx or "", view.runs_as[gpu.pci] or "", facts.best_effort)
    ]


def _shows_a_withheld_gpu(situation: Situation, variables: Variables) -> bool:
    """HIP and OpenCL each count within the runtime's list, so neither may come to see more."""
    facts, own = situation.facts, situation.own
    if not situation.is_scheduled or _lists(variables) == _lists(own):
        return False
    if any(map(runtime.is_computed, _lists(own).values())) or variables.get(CUDA_VISIBLE) != own.get(CUDA_VISIBLE):
        return True
    given, shown = _seen_by_each(facts, _as_the_scheduler_meant(own)), _seen_by_each(facts, variables)
    return not all(now <= then for now, then in zip(shown, given))


def _lists(variables: Variables) -> Variables:
    return {name: variables[name] for name in (*VISIBILITY, _OPENCL_VISIBLE) if name in variables}


def _as_the_scheduler_meant(own: Variables) -> Variables:
    """Slurm gives every list the same numbers, though the others count within the first."""
    first = own.get(ROCR_VISIBLE)
    return {name: value for name, value in _lists(own).items() if name == ROCR_VISIBLE or value != first}


def _seen_by_each(facts: Facts, variables: Variables) -> list[set[str]]:
    for_opencl = changed(variables, {HIP_VISIBLE: variables.get(_OPENCL_VISIBLE), CUDA_VISIBLE: None})
    return [{gpu.pci for gpu in environment.in_reach(facts, each)} for each in (variables, for_opencl)]
