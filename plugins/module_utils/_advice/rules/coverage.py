"""Findings about GPU code that the installs have or lack."""

from __future__ import annotations

from itertools import permutations
from typing import Iterator

from ..._formats import gfx
from ..._model.facts import Facts
from ..._model.findings import Fix, Severity, Subject, by_inventory, by_site
from ..._model.gpus import Gpu
from ..._model.installs import Install
from ..._model.managed import RUN_SITE
from ..._model.places import effective, in_force
from ..._model.scope import SYSTEM, Scope
from ..._model.tensile import Origin, target_folder
from ..gpus import guests, hand_made, isa, routes, runtime, tuning
from ..programs import admission, inventory
from ..sdk import available_releases
from .environment import IN_JOBS
from .rule import SITE_AGAIN, Raised, by_new_release, rule, rule_on

HIPBLASLT_OFF = {"TORCH_BLAS_PREFER_HIPBLASLT": "0", "ROCBLAS_USE_HIPBLASLT": "0"}
_OR_A_SMOKE_TEST = " A smoke test that is `correct` with the tuned ones clears this too."
_EVAL = 'eval "$(gpulab-rocm env)"'


def _in_use(facts: Facts) -> Iterator[tuple[Install, Gpu, str]]:
    """Each compute GPU with the target that rocBLAS will be asked for."""
    install = facts.routed_by
    if install and install.rocblas and not admission.is_spared_by_vulkan(facts.programs, install):
        for gpu in facts.compute_gpus:
            for scope in routes.hosts_scopes(facts, gpu):
                target = runtime.view_in(facts, scope).runs_as[gpu.pci] if _is_sure(facts, scope) else None
                if target and not runtime.rejects(gpu, install.runtime_version) and scope.kind != "service":
                    yield install, gpu, target


def _is_sure(facts: Facts, scope: Scope) -> bool:
    """An override that only a running shell knows may be the right one. Its file has a finding of its own."""
    variables = effective(facts.environment, scope).items()
    return not any(runtime.is_override(name) and runtime.is_computed(value) for name, value in variables)


def _to_get_the_override(facts: Facts, gpu: Gpu) -> Fix:
    """For where the playbook has run, and held it back."""
    held, scheduler = facts.record.runtime.held_back, runtime.unserved_scheduler(facts)
    if facts.record.choices.override != "never" and not (scheduler or held.by or held.accounts):
        theirs = runtime.their_selection(facts.environment)
        if rival := next(iter(in_force(theirs, SYSTEM).values()), None):
            return by_site(f"Remove {rival.name} from {rival.file}, then run {RUN_SITE}, which sets the override.")
        is_for_a_unit = any(each.scope.name in facts.record.runtime.services for each in theirs)
        is_in_a_cluster = facts.slurm and facts.slurm.has_other_nodes and not is_for_a_unit
        if facts.slurm and is_in_a_cluster and (facts.slurm_wanted or not facts.slurm.spreads_variables):
            first = "Follow the fix of slurm_prolog_missing. Then run" if facts.slurm.spreads_variables else "Run"
            return by_site(f"{first} {RUN_SITE}, which sets the override.")
    named = f'rocm_runtime_override: "{gfx.override_value(gpu.donor or "")}"'
    release = available_releases.suggestion(facts, gpu.gfx or "")
    fix = by_inventory(f"To have the override all the same, set {named}. Or install {release}.")
    return Fix("user", IN_JOBS + fix.words) if scheduler else fix


def _fix(facts: Facts, install: Install, gpu: Gpu) -> Fix:
    if gpu.route == "override" and any(runtime.is_override(name) for each in facts.places for name in each.lacks):
        return Fix("user", f"Log in again, or run {_EVAL}: the host sets an override that you do not have.", _EVAL)
    if gpu.works_as_it_is:
        return Fix("hand", f"Remove the override; {gpu.gfx} is covered without it.")
    is_withheld = facts.record.runtime.withheld
    if gpu.route == "override" and is_withheld and isa.has_gemm(install, gpu.gfx or ""):
        return _to_get_the_override(facts, gpu)
    if gpu.route != "override" or (install.workload and is_withheld):
        return _without_the_override(facts, install, gpu)
    if install.workload:
        effect = f"sets the override, so that it passes as {gpu.donor} (rocm_runtime_override: auto)."
    elif runtime.unserved_scheduler(facts):
        effect = f"adds Tensile files from {gpu.donor}, and the command. {IN_JOBS}".strip()
    else:
        effect = f"adds Tensile files from {gpu.donor} and sets the override (rocm_runtime_override: auto)."
    return by_site(f"Run {RUN_SITE}: it {effect}")


def _without_the_override(facts: Facts, install: Install, gpu: Gpu) -> Fix:
    release, has_gemm = available_releases.suggestion(facts, gpu.gfx or ""), isa.has_gemm(install, gpu.gfx or "")
    if install.workload and gpu.donor and not has_gemm:
        files = inventory.listing("Add {} to rocm_tensile_workloads, which gives it GEMM. ", install.workload)
        return by_inventory(f"{files}Install {release}.")
    if install.workload or has_gemm:
        return by_new_release(facts, f"Install {release}.")
    if gpu.donor:
        return by_site(f"Run {RUN_SITE}, which adds files from {gpu.donor}. All of BLAS needs {release}.")
    on_request = [donor for donor in isa.donors(gpu.gfx, True) if donor not in isa.donors(gpu.gfx)]
    other = f"try {on_request[0]}'s code (rocm_best_effort: true)" if on_request else "add a pack (rocm_tensile_packs)"
    return by_new_release(facts, f"Install {release}, or {other}.")


def _blame(install: Install, gpu: Gpu) -> tuple[Severity, Subject]:
    subject = Subject("workload", install.workload) if install.workload else Subject("gpu", gpu.pci)
    return "warning" if install.discovered else "error", subject


@rule("installs")
def legacy_gpu_breaks_runtime(facts: Facts) -> Raised:
    """ROCm 7 and later refuse a card older than Vega. On 7.x it stops the runtime for every GPU."""
    version = runtime.hosts_version(facts)
    for gpu in facts.gpus:
        everyone = runtime.poisons(gpu, version)
        if everyone or (gpu.compute and runtime.rejects(gpu, version)):
            release = available_releases.suggestion(facts, "gfx803")
            yield (
                "error",
                Subject("software", "runtime") if everyone else Subject("gpu", gpu.pci),
                f"ROCm {version} refuses {gpu.pci} ({gpu.gfx})"
                + (", and then finds no GPU at all, even if that card is hidden." if everyone else "."),
                by_new_release(
                    facts,
                    f"Install {release}; or run jobs in containers that are not given its render node.",
                ),
            )


@rule("installs")
def rdna1_launches_fail(facts: Facts) -> Raised:
    """ROCm 10.0 is reported to fail every launch on gfx1010 to gfx1012, with kernel 6.12 or later."""
    kernel = facts.system.kernel
    for install in (each for each in facts.installs if each.active or each.workload):
        for gpu in facts.compute_gpus:
            if runtime.cannot_launch(gpu.gfx, install.runtime_version, kernel):
                fix: Fix | str = "Install a build on ROCm 7.14 or earlier, or boot a kernel before 6.12."
                if not install.workload:
                    release = available_releases.suggestion(facts, gpu.gfx or "")
                    fix = by_new_release(facts, f"Install {release}, or boot a kernel before 6.12.")
                yield (
                    *_blame(install, gpu),
                    f"With kernel {kernel}, the ROCm {install.runtime_version} in {install.path} is reported to fail "
                    f"every launch on {gpu.pci} ({gpu.gfx}), with HSA_STATUS_ERROR_OUT_OF_RESOURCES.",
                    fix,
                )


@rule("installs")
def runtime_kernel_mismatch(facts: Facts) -> Raised:
    """A ROCm and the kernel's driver are reported not to go together on a GPU, as on gfx1151 before ROCm 7.2."""
    for install in (each for each in facts.installs if each.active or each.workload):
        for gpu in facts.compute_gpus:
            needed = runtime.needs_for_kernel(facts, gpu, install)
            if needed and runtime.may_be_corrected(facts, install):
                yield (
                    "info",
                    _blame(install, gpu)[1],
                    f"AMD's ROCm {install.runtime_version} is reported to crash on {gpu.pci} ({gpu.gfx}) with this "
                    "kernel. Whether Ubuntu's build does is not known.",
                    f"Check a program with `gpulab-rocm try`. If it crashes, install {needed}.",
                )
            elif needed:
                yield (
                    *_blame(install, gpu),
                    f"On {gpu.pci} ({gpu.gfx}), the ROCm {install.runtime_version} in {install.path} is reported to "
                    f"crash or find no GPU with kernel {facts.system.kernel or '(version not known)'}.",
                    f"Install {'a build on ' if install.workload and 'ROCm' in needed else ''}{needed}.",
                )


@rule("installs", "environment")
def tensile_missing(facts: Facts) -> Raised:
    """rocBLAS has no Tensile files for a GPU, so the first matrix multiply aborts. A warning where a container has it under an override."""
    for install, gpu, target in _in_use(facts):
        found = install.rocblas.tensile if install.rocblas else None
        if found and found.targets is not None and isa.blas_target(install, target) not in found.targets:
            message = f"rocBLAS in {install.path} has no Tensile files for {target} in {found.path or 'any folder it searches'}."
            fix = _fix(facts, install, gpu)
            if "ROCBLAS_TENSILE_LIBPATH" in effective(facts.environment, SYSTEM):
                fix = Fix("hand", f"Unset ROCBLAS_TENSILE_LIBPATH, or: {fix.words}")
            yield (
                "warning" if guests.is_overridden_in_one(facts, gpu) else "error",
                Subject("gpu", gpu.pci),
                message,
                fix,
            )


@rule("installs", "environment")
def tensile_incomplete(facts: Facts) -> Raised:
    """A target's Tensile files are missing, damaged, or another target's under its name, so GEMM calls fail or crash."""
    for install, gpu, target in _in_use(facts):
        used = isa.blas_target(install, target)
        for name in dict.fromkeys([used, gpu.gfx or used]):
            found = isa.coverage(install, name)
            if found and found.complete is False and (name == used or found.origin == "managed"):
                fixes: dict[Origin, Fix | str] = {
                    "managed": SITE_AGAIN,
                    "foreign": hand_made.with_strays(_fix(facts, install, gpu), install, name, facts.best_effort),
                    "package": f"Reinstall the rocBLAS package, or run {RUN_SITE} to add a whole set.",
                }
                yield (
                    "error" if name == used else "warning",
                    Subject("gpu", gpu.pci),
                    hand_made.what_is_wrong(install, name, found),
                    fixes[found.origin],
                )


@rule("installs", "environment")
def tensile_borrowed(facts: Facts) -> Raised:
    """Another target's Tensile master has a card's name, and offers it no tuned kernels. A note for stray files that are not opened."""
    for install in (each for each in facts.installs if each.active or each.workload):
        for gpu in facts.compute_gpus:
            target = gpu.gfx or ""
            found, files = isa.coverage(install, target), hand_made.strays(install.rocblas, target)
            if not (found and files):
                continue
            subject, used = _blame(install, gpu)[1], isa.blas_target(install, gpu.runs_as or target)
            if used != target and not found.complete:
                yield (
                    "info",
                    subject,
                    f"rocBLAS in {install.path} opens the files of {used} for {gpu.pci}, "
                    f"and not those that were put there by hand for {target}.",
                    f"Move {files} away.",
                )
            elif used == target and found.complete:
                yield (
                    "warning",
                    subject,
                    f"The Tensile master for {target} in {install.path} is {found.borrowed_from}'s, "
                    f"so {gpu.pci} gets only the generic kernels, which are slower.",
                    hand_made.with_strays(_to_get_a_master(facts, install, target), install, target, facts.best_effort),
                )


def _to_get_a_master(facts: Facts, install: Install, target: str) -> Fix:
    if not isa.tensile_donor(install, target, facts.best_effort):
        return Fix("hand", "Put back the master that came with the other files.")
    return _once_listed(install, f"Run {RUN_SITE}, which adds a whole set.")


def _to_renew(facts: Facts, install: Install, folder: str) -> Fix:
    """A folder may be someone's copy of ours, which the role leaves alone until it is listed."""
    if not install.discovered and (folder in facts.record.tensile or facts.is_the_hosts(install)):
        return SITE_AGAIN
    variable = "rocm_tensile_workloads" if install.workload else "rocm_tensile_installs"
    return by_inventory(
        inventory.listing(f"Add {{}} to {variable}, and run {RUN_SITE}.", install.workload or install.path)
    )


@rule("installs")
def tensile_stale(facts: Facts) -> Raised:
    """rocBLAS was upgraded or removed after the collection added Tensile files to it."""
    for install, path, sets in isa.tensile_directories(facts.installs):
        for target, found in sets.items():
            folder = target_folder(path, target)
            why = "hide the files that the package now has" if found.superseded else "were made for an earlier rocBLAS"
            if found.stale:
                yield (
                    "warning",
                    Subject("path", folder),
                    f"The added files in {folder} {why}.",
                    _to_renew(facts, install, folder),
                )
    for folder in facts.leftovers:
        yield (
            "warning",
            Subject("path", folder),
            f"{folder} was added to a rocBLAS that has since been removed.",
            SITE_AGAIN,
        )


@rule("installs", "environment")
def kernels_missing(facts: Facts) -> Raised:
    """librocblas itself has no code for a GPU, so all but GEMM fails. A warning where GEMM works, or a container has it under an override."""
    for install, gpu, target in _in_use(facts):
        if install.rocblas and install.rocblas.kernel_targets is not None and not isa.has_kernels(install, target):
            gemm = isa.has_gemm(install, target)
            withheld = facts.record.runtime.withheld if gpu.route == "override" else gpu.note
            yield (
                "warning" if gemm or guests.is_overridden_in_one(facts, gpu) else "error",
                Subject("gpu", gpu.pci),
                f"{install.rocblas.library} has no kernels for {target}, so routines such as axpy and gemv fail"
                + ("; GEMM works." if gemm else ".")
                + (f" No override is set: {withheld}." if withheld else ""),
                _fix(facts, install, gpu),
            )


@rule("installs")
def tuned_kernels_suspect(facts: Facts) -> Raised:
    """gfx803 uses its tuned SGEMM kernels, which are reported to give NaN, and no smoke test has found them correct."""
    for install in (each for each in facts.installs if each.active or each.workload):
        for gpu in facts.compute_gpus:
            found = isa.coverage(install, gpu.gfx or "")
            is_in_use = found and found.complete and found.tuned and not runtime.rejects(gpu, install.runtime_version)
            if is_in_use and tuning.is_unproven(facts, install, gpu.gfx or ""):
                yield (
                    "warning",
                    _blame(install, gpu)[1],
                    f"rocBLAS in {install.path} uses the tuned kernels of {gpu.gfx}, which are reported to give NaN "
                    "and to hang. No smoke test has found them correct here.",
                    _to_get_generic_kernels(install, "" if install.workload else _OR_A_SMOKE_TEST),
                )


def _to_get_generic_kernels(install: Install, other_way: str) -> Fix:
    words = f"Run {RUN_SITE}, which puts in the generic kernels unless rocm_tensile_tuned lists the target.{other_way}"
    return _once_listed(install, words)


def _once_listed(install: Install, words: str) -> Fix:
    """For a fix by the playbook, which adds to a program's own rocBLAS only on request."""
    if install.workload:
        return by_inventory(inventory.listing("Add {} to rocm_tensile_workloads. ", install.workload) + words)
    return by_site(words)


@rule_on("routed_by", "installs", "environment")
def unlike_gpus_clash(facts: Facts, install: Install) -> Raised:
    """Unlike GPUs are visible together, and this rocBLAS fails a process that uses both. A note if one is not for compute."""
    for scope in runtime.login_scopes(facts):
        view = runtime.view_in(facts, scope)
        if not view.broken:
            yield from _clashes(facts, install, view)


def _clashes(facts: Facts, install: Install, view: runtime.View) -> Raised:
    sets = {pci: isa.blas_target(install, view.runs_as[pci] or "") for pci in view.visible}
    usable = [gpu for gpu in facts.gpus if gpu.pci in sets and isa.has_gemm(install, sets[gpu.pci])]
    one_kind = Fix("user", "Show each process one kind of GPU, with HIP_VISIBLE_DEVICES.")
    for gpu, other in permutations(usable, 2):
        cause = tuning.clash(install, sets[gpu.pci], sets[other.pci])
        if not (gpu.compute and cause) or sets[gpu.pci] == sets[other.pci]:
            continue
        yield (
            "warning" if other.compute else "info",
            Subject("gpu", gpu.pci),
            f"rocBLAS in {install.path} keeps one list of kernels for a whole process. In one that uses both "
            f"{gpu.pci} ({gpu.kind}) and {other.pci} ({other.kind}), GEMM can fail, or compute nothing and say success.",
            _to_get_generic_kernels(install, f" Or: {one_kind.words}")
            if cause == "tuned" and other.compute
            else one_kind,
        )


@rule("installs", "environment")
def hipblaslt_missing(facts: Facts) -> Raised:
    """hipBLASLt is installed without files for a GPU, and programs are not told to avoid it. A note if no listed one loads it."""
    variables = effective(facts.environment, runtime.login_scopes(facts)[0])
    if any(variables.get(name) == value for name, value in HIPBLASLT_OFF.items()):
        return
    theirs = in_force(facts.environment, SYSTEM).get("TORCH_BLAS_PREFER_HIPBLASLT")
    first = f"Remove {theirs.name} from {theirs.file}. " if theirs else ""
    for install, gpu, target in _in_use(facts):
        if isa.lacks_hipblaslt(install, target):
            files = hand_made.strays(install.hipblaslt, target)
            yield (
                "warning" if _may_call_hipblaslt(facts, install) else "info",
                Subject("gpu", gpu.pci),
                f"hipBLASLt in {install.path} has no complete set for {target}; programs that call it fail."
                + (f" Putting {files} there by hand made none." if files else ""),
                by_site(
                    f"{first}Run {RUN_SITE}, which sets TORCH_BLAS_PREFER_HIPBLASLT=0 so that PyTorch keeps to rocBLAS."
                ),
            )


def _may_call_hipblaslt(facts: Facts, install: Install) -> bool:
    """With no program listed, any may. A framework can open it by name."""
    library = install.hipblaslt.library if install.hipblaslt else None
    return not any(workload.typed_as for workload in facts.workloads) or any(
        program.platform is None
        or library in program.libraries.values()
        or (program.framework and program.install == install.path)
        for program in facts.programs
    )


@rule()
def gpu_unknown(facts: Facts) -> Raised:
    """A GPU's target cannot be told, so nothing is judged for it."""
    for gpu in facts.compute_gpus:
        if gpu.gfx is None:
            yield (
                "warning",
                Subject("gpu", gpu.pci),
                f"Neither the kernel nor device id {gpu.device_id} tells the target of {gpu.pci}.",
                "Load amdgpu from a kernel that knows the card, or list it in rocm_ignore_gpus.",
            )
    if facts.system.wsl and not facts.gpus:
        yield (
            "info",
            Subject("path", "/dev/dxg"),
            "Under WSL the GPU is behind /dev/dxg and cannot be identified. No /dev/kfd is normal here.",
            Fix("user", "Run rocminfo to see its target.", "rocminfo"),
        )
