"""Which variables a host should have."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, Sequence

from .._formats import gfx
from .._formats.environment import unit_name
from .._formats.errors import Refused
from .._probe.environment import effective, in_force
from .._probe.model import Facts, Install, Setting
from .._probe.records import Gpu
from . import isa, keeping, routes, runtime, workloads
from .rules.coverage import lacks_hipblaslt
from .rules.environment import card_layout

_BUILD_VARIABLES = ("GPU_TARGETS", "AMDGPU_TARGETS", "PYTORCH_ROCM_ARCH")
_USUAL_GROUPS = ["render", "video"]
_BREAKS = "Programs that hold code for {gfx} alone stop working under it; rocm_runtime_override: never leaves only the Tensile files."


class Choice(NamedTuple):
    override: str = "auto"  # auto, never or a target
    force: bool = False
    services: Sequence[str] = ()
    workloads: Sequence[str] = ()
    targets: Sequence[str] = ()
    policy: routes.Policy = routes.Policy()


def parse_override(typed: object) -> str:
    """`10.3`, `gfx1030` and `"10.3.0"` are all gfx1030. YAML reads an unquoted `no` as False."""
    text = str(typed).strip().strip("'\"").lower()
    if text in ("auto", "never", "false"):
        return "auto" if text == "auto" else "never"
    if re.fullmatch(r"[0-9]+\.[0-9]+(\.[0-9]+)?", text):
        text = runtime.parse_override(text if text.count(".") == 2 else f"{text}.0") or text
    try:
        return gfx.parse(text)
    except Refused:
        raise Refused(
            f'rocm_runtime_override: {typed!r} is not auto, never, or a known target such as "10.3.0" or gfx1030.'
        ) from None


def plan(facts: Facts, choice: Choice) -> dict[str, Any]:
    install = facts.active
    scopes = [
        *runtime.login_scopes(facts),
        *(f"service:{unit_name(name)}" for name in choice.services),
    ]
    others = [each for each in facts.environment if not each.managed]
    foreign = list(dict.fromkeys(each for scope in ("system", *scopes) for each in in_force(others, scope).values()))
    current = keeping.current_variables(facts)
    variables, withheld, notes = _selection(facts, install, choice, foreign, current) if install else ({}, None, [])
    warnings = [f"No override is set: {withheld}."] if withheld and choice.override == "auto" else []
    blind = keeping.why_blind(facts, choice.policy, bool(choice.targets)) if current else None
    if blind:
        variables, notes = _kept_selection(facts, choice, current, variables), []
        warnings.append(f"The variables of the last run are kept, since {blind}.")
    theirs = effective(others, "system")

    view = runtime.view(facts.gpus, {**variables, **theirs}, install.runtime_version if install else None)
    in_use = {view.runs_as[gpu.pci] or "" for gpu in facts.compute_gpus if gpu.pci in view.visible}
    earlier = [name for name in current.get("GPU_TARGETS", "").split(";") if blind and name in gfx.TARGETS]
    targets = sorted({*in_use, *choice.targets, *earlier} - {""}, key=gfx.sort_key)
    extras = {name: value for name, value in current.items() if blind and not install and not _is_selection(name)}
    if install and targets:
        extras = dict.fromkeys(_BUILD_VARIABLES, ";".join(targets))
        if any(lacks_hipblaslt(install, target) for target in targets):
            extras["TORCH_BLAS_PREFER_HIPBLASLT"] = "0"
    if not install and facts.compute_gpus and not blind:
        notes += [
            f"If the SDK lacks {gpu.gfx}, {runtime.OVERRIDE}={gfx.override_value(donor)} will be set. {_BREAKS.format(gfx=gpu.gfx)}"
            for gpu in facts.compute_gpus
            for donor in isa.donors(gpu.gfx)[: choice.override == "auto"]
        ]
    variables.update(
        (name, value) for name, value in {**extras, **_prefix_variables(install)}.items() if name not in theirs
    )

    prefix = _prefix(install)
    known = [
        each.resolved
        for each in facts.references
        if each.kind == "loader" and "ld.so.conf" in each.source and "gpulab" not in each.source
    ]
    groups = sorted({device.group for device in facts.devices if device.gid and device.group})
    if not any(device.present for device in facts.devices):
        # With no device to go by, as in an image build: those joined before, or those that udev will give them to.
        groups = sorted({name for joined in facts.record.runtime.groups.values() for name in joined}) or _USUAL_GROUPS
    return {
        "variables": variables,
        "path": [f"{prefix}/bin"] if prefix else [],
        "library_paths": [f"{prefix}/lib"] if install and prefix and f"{install.path}/lib" not in known else [],
        "groups": groups,
        "cards": facts.record.runtime.cards if blind else card_layout(facts.gpus),
        "withheld": withheld,
        "notes": notes if variables != current or not install else [],
        "warnings": warnings,
    }


def _kept_selection(facts: Facts, choice: Choice, current: dict[str, str], fresh: dict[str, str]) -> dict[str, str]:
    """What is set stays, unless the cards that are left were renumbered so that it now harms one of them."""
    kept = {name: value for name, value in current.items() if _is_selection(name)}
    if choice.override == "never":
        kept = {name: value for name, value in kept.items() if not runtime.is_override(name)}
    if not facts.active:
        return kept
    version = facts.active.runtime_version
    with_kept, with_fresh = (runtime.view(facts.gpus, variables, version) for variables in (kept, fresh))
    harms = any(
        gpu.pci not in with_kept.visible or not isa.is_safe(gpu.gfx or "", with_kept.runs_as[gpu.pci] or "", True)
        for gpu in facts.compute_gpus
        if gpu.gfx and gpu.pci in with_fresh.visible
    )
    named_anew = choice.override not in ("auto", "never") and fresh and not set(fresh.values()) & set(kept.values())
    return fresh if harms or named_anew or not kept else kept


def _is_selection(name: str) -> bool:
    return runtime.is_override(name) or name in runtime.VISIBILITY


def _prefix(install: Install | None) -> str | None:
    """None for an install that the system already finds, or that a user could fill with code for everyone to load."""
    if install is None or install.path == "/usr" or not install.protected:
        return None
    return next((alias for alias in ("/opt/rocm", "/opt/rocm/core") if alias in install.aliases), install.path)


def _prefix_variables(install: Install | None) -> dict[str, str]:
    """Tools assume /opt/rocm, so only an install elsewhere needs naming. ROCM_PATH=/usr breaks Debian's hipcc."""
    prefix = _prefix(install)
    if install is None or prefix is None or prefix in ("/opt/rocm", "/opt/rocm/core"):
        return {}
    return {
        "ROCM_PATH": prefix,
        "HIP_PATH": prefix,
        **({"HIP_DEVICE_LIB_PATH": install.device_libs} if install.device_libs else {}),
    }


def _selection(
    facts: Facts, install: Install, choice: Choice, foreign: list[Setting], variables_set: dict[str, str]
) -> tuple[dict[str, str], str | None, list[str]]:
    """The override and visibility variables, why an override is withheld, and what the user should know."""
    current = {name: value for name, value in variables_set.items() if _is_selection(name)}
    gpus, withheld = runtime.present(facts.gpus), None
    needy = [
        gpu for gpu in gpus if gpu.compute and gpu.route == "override" and not isa.has_kernels(install, gpu.gfx or "")
    ]
    rivals = [each for each in foreign if _is_selection(each.name)]
    if current:  # one account's or service's own setting is no reason to take ours from everyone else
        rivals = [each for each in rivals if each.scope == "system"]
    # Programs depend on what is set, so the reasons to hold a variable back count only until then.
    may_hide = runtime.VISIBILITY[0] in current or (not rivals and not facts.system.scheduler)

    if choice.override not in ("auto", "never"):
        aims = _explicit(gpus, choice, install)
    elif choice.override == "auto" and any(map(runtime.is_override, current)):
        aims = {gpu.pci: gpu.donor or "" for gpu in needy}
    else:
        withheld = _why_withheld(
            facts, choice, needy, [each for each in rivals if runtime.is_override(each.name) or not current]
        )
        aims = {} if withheld else {gpu.pci: gpu.donor or "" for gpu in needy}
    if len(gpus) > 1 and not any(gpu.runtime_nodes for gpu in gpus):
        if len({aims.get(gpu.pci, gpu.gfx) for gpu in gpus}) > 1:
            return (
                current,
                withheld,
                ["The GPUs have no node numbers until the driver is loaded; run again after that."],
            )
        may_hide = False

    variables = _override_variables(gpus, aims, install)
    shown = [gpu for gpu in gpus if _may_show(gpu, aims, variables, install)]
    notes = [
        f"{gpu.pci} will pass as {aims[gpu.pci]}. {_BREAKS.format(gfx=gpu.gfx)}" for gpu in gpus if gpu.pci in aims
    ]
    if may_hide and any(gpu.compute for gpu in shown) and len(shown) < len(gpus):
        variables[runtime.VISIBILITY[0]] = _visible_list(facts.gpus, shown)
        notes += [
            f"{gpu.pci} ({gpu.gfx}) will be hidden: {gpu.note or 'it has no route'}."
            for gpu in gpus
            if gpu not in shown
        ]
    return variables, withheld, notes


def _why_withheld(facts: Facts, choice: Choice, needy: list[Gpu], rivals: list[Setting]) -> str | None:
    if not needy:
        return None
    if choice.override == "never":
        return "rocm_runtime_override is never"
    if facts.system.scheduler:
        return f"{facts.system.scheduler} hands out the GPUs, and renumbers them for each job"
    if rivals:
        return f"{rivals[0].file} already sets {rivals[0].name}"
    for workload in facts.workloads:
        for gpu in needy:
            if workload.is_among(choice.workloads) and workloads.needs_real_target(workload, gpu):
                return f"{workload.path} holds code for {gpu.gfx} and none for {gpu.donor}"
    return None


def _explicit(gpus: list[Gpu], choice: Choice, install: Install) -> dict[str, str]:
    """Naming a value is the request that the best-effort pairs need."""
    compute, target = [gpu for gpu in gpus if gpu.compute], choice.override
    unsafe = (
        [] if choice.force else [gpu for gpu in compute if not isa.is_safe(gpu.gfx or "", target, best_effort=True)]
    )
    if unsafe and (unsafe == compute or not runtime.aims_per_node(install.runtime_version)):
        raise Refused(
            f"rocm_runtime_override: {gfx.override_value(target)} is unsafe on {unsafe[0].pci}: "
            f"{isa.why_unsafe(unsafe[0].gfx or 'this GPU', target)}. rocm_runtime_override_force: true sets it regardless."
        )
    return {gpu.pci: target for gpu in compute if gpu not in unsafe and gpu.gfx != target}


def _override_variables(gpus: list[Gpu], aims: dict[str, str], install: Install) -> dict[str, str]:
    if not aims:
        return {}
    if len({aims.get(gpu.pci, gpu.gfx) for gpu in gpus}) == 1 or not runtime.aims_per_node(install.runtime_version):
        best = max((gpu for gpu in gpus if gpu.pci in aims), key=routes.rank)
        return {runtime.OVERRIDE: gfx.override_value(aims[best.pci])}
    return {
        f"{runtime.OVERRIDE}_{node}": gfx.override_value(aims[gpu.pci])
        for gpu in gpus
        if gpu.pci in aims
        for node in gpu.runtime_nodes
    }


def _may_show(gpu: Gpu, aims: dict[str, str], variables: dict[str, str], install: Install) -> bool:
    """Hidden are the GPUs that ROCm has no code for, and those that a plain override would hit by the way."""
    plain = runtime.parse_override(variables.get(runtime.OVERRIDE, ""))
    if gpu.pci in aims:
        return True
    if plain:
        return isa.is_safe(gpu.gfx or "", plain) and (gpu.compute or gpu.gfx == plain)
    if install.rocblas is None or gpu.route is None:
        return True
    return gpu.route != "none" if gpu.compute else gpu.route in ("native", "fallback")


def _visible_list(gpus: list[Gpu], shown: list[Gpu]) -> str:
    """UUIDs survive a change of slots. The partitions of one card share theirs, so those go by index."""
    agents = runtime.agents(gpus)
    uuids = [gpu.uuid for gpu in agents]
    return ",".join(
        gpu.uuid if gpu.uuid and uuids.count(gpu.uuid) == 1 else str(index)
        for index, gpu in enumerate(agents)
        if gpu in shown
    )
