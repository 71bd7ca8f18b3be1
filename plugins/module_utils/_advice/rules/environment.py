"""Findings about overrides and visibility variables."""

from __future__ import annotations

import re
from typing import Iterator

from ..._formats import gfx
from ..._formats.text import commands
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from ..._model.findings import Fix, Severity, Subject, by_inventory, by_site
from ..._model.gpus import Gpu
from ..._model.installs import Install
from ..._model.managed import RUN_SITE
from ..._model.places import Setting, in_force, settings_in
from ..._model.scope import SYSTEM, Scope
from ..._probe.places.environment import PAM_ENV_CONF
from ..environment.current_settings import card_layout
from ..gpus import cards, isa, other_installs, routes, runtime
from .rule import SITE_AGAIN, Raised, rule, rule_on

IN_JOBS = 'In a job, start programs with gpulab-rocm run, or begin with eval "$(gpulab-rocm env)". '


def _scopes(facts: Facts) -> list[Scope]:
    return list(dict.fromkeys([*runtime.login_scopes(facts), *(setting.scope for setting in facts.environment)]))


def _overrides(facts: Facts) -> Iterator[tuple[Gpu, str, Setting, runtime.View]]:
    """Each visible GPU that an override reaches, with what it then passes as."""
    for scope in _scopes(facts):
        view, settings = runtime.view_in(facts, scope), in_force(facts.environment, scope)
        for gpu in facts.gpus:
            if gpu.gfx and gpu.pci in view.overridden_by and gpu.pci in view.visible and not view.broken:
                yield gpu, view.runs_as[gpu.pci] or "", settings[view.overridden_by[gpu.pci]], view


def _meant_for_another(facts: Facts, gpu: Gpu, target: str, setting: Setting) -> Gpu | None:
    others = [each for each in facts.compute_gpus if each is not gpu and setting.name == runtime.OVERRIDE]
    return next((each for each in others if isa.is_safe(each.gfx or "", target, True)), None)


def _where(setting: Setting) -> str:
    if setting.value is None:
        return f"The line that unsets {setting.name} in {setting.file}"
    return f"{setting.name}={setting.value!r} in {setting.file}"


def _own_selection(facts: Facts, scope: Scope) -> list[Setting]:
    return [] if scope == SYSTEM else runtime.their_selection(settings_in(facts.environment, scope))


def to_change_ours(facts: Facts, name: str | None) -> Fix:
    """For a line in a file that `site` writes, where an edit would be overwritten."""
    choices = facts.record.choices
    if name in choices.extra_variables:
        return _by_its_variable(name or "")
    if runtime.is_override(name or "") and choices.override not in ("auto", "never"):
        return by_inventory(f"Set rocm_runtime_override: auto, and run {RUN_SITE} again.")
    return SITE_AGAIN


def _by_its_variable(name: str) -> Fix:
    return by_inventory(f"Correct or remove {name} in rocm_runtime_variables, and run {RUN_SITE} again.")


def _to_replace(facts: Facts, setting: Setting, effect: str = "sets what is needed") -> Fix:
    if setting.managed:
        return to_change_ours(facts, setting.name)
    return by_site(f"Remove it from {setting.file}, and run {RUN_SITE}, which {effect}.")


def _is_an_accounts(setting: Setting) -> bool:
    return setting.scope.kind == "user" and not setting.file.startswith("/etc/")


def by_its_owner(setting: Setting, words: str) -> Fix:
    """`words` say how to edit its file, which is no way for one of ours."""
    if setting.managed:
        return SITE_AGAIN if runtime.selects_gpus(setting.name) else _by_its_variable(setting.name)
    return Fix("user" if _is_an_accounts(setting) else "hand", words)


def _whose(setting: Setting, severity: Severity, subject: Subject) -> tuple[Severity, Subject]:
    """A fault in an account's own files is that account's, and does not block the host."""
    if not _is_an_accounts(setting):
        return severity, subject
    return "info" if severity == "info" else "warning", Subject("account", setting.scope.name)


@rule("environment")
def variable_ignored(facts: Facts) -> Raised:
    """pam_env or systemd passes over a line about ROCm in a file of variables, such as one with `export` in environment.d."""
    for each in facts.ignored_lines:
        is_own = each.scope.kind == "user"
        form = "NAME DEFAULT=VALUE" if each.file == PAM_ENV_CONF else "NAME=VALUE"
        effect = f", so it does not set {each.variable}" if each.variable else ""
        yield (
            "warning",
            Subject("account", each.scope.name) if is_own else Subject("path", each.file),
            f"{each.reader} ignores line {each.line} of {each.file}{effect}: {each.why}.",
            Fix("user" if is_own else "hand", f"Write it as {form} on a line of its own, or remove it."),
        )


@rule("environment")
def override_stale(facts: Facts) -> Raised:
    """Cards were moved, added or removed after the collection wrote its override or visibility list."""
    ours = [each for each in facts.environment if each.managed and runtime.selects_gpus(each.name)]
    recorded, now = facts.record.runtime.cards, card_layout(facts.gpus)
    driver_is_down = facts.gpus and not any(gpu.runtime_nodes for gpu in facts.gpus)
    if ours and recorded is not None and recorded != now and not driver_is_down:
        moved = sorted(pci for pci in {*recorded, *now} if recorded.get(pci) != now.get(pci))
        yield (
            "warning",
            Subject("path", ours[0].file),
            f"{_where(ours[0])} was written before the cards at {', '.join(moved)} changed.",
            by_site(f"Run {RUN_SITE} again. It keeps a missing card's settings until rocm_ignore_gpus lists it."),
        )


@rule("environment")
def override_contested(facts: Facts) -> Raised:
    """The collection's override stays, though PBS, HTCondor, Kubernetes or someone's own override has come since it was set."""
    overrides = [each for each in facts.environment if runtime.is_override(each.name) and each.scope == SYSTEM]
    ours = next((each for each in overrides if each.managed), None)
    if ours is None:
        return
    theirs = in_force([each for each in overrides if not each.managed], SYSTEM).values()
    reasons = [
        f"{_where(each)} competes with it" for each in theirs if (each.name, each.value) != (ours.name, ours.value)
    ]
    fixes = dict.fromkeys(reasons, "")
    if scheduler := runtime.unserved_scheduler(facts):
        fixes[f"{scheduler} hands out the GPUs, and its jobs may not get it or may number them anew"] = IN_JOBS
    for reason, first in fixes.items():
        yield (
            "warning",
            Subject("path", ours.file),
            f"{_where(ours)} is kept, since programs may depend on it, but {reason}.",
            by_inventory(
                f"{first}Set rocm_runtime_override: never to withdraw it, or list this finding in rocm_ignore_findings to keep it."
            ),
        )


@rule("environment")
def override_invalid(facts: Facts) -> Raised:
    """An override is malformed, names no known target, or addresses no GPU."""
    last_in_its_file = {(each.name, each.file): each for each in facts.environment if runtime.is_override(each.name)}
    for setting in facts.environment:
        if setting is last_in_its_file.get((setting.name, setting.file)):
            for severity, subject, fault in _faults_of(facts, setting):
                yield severity, subject, f"{_where(setting)} {fault}.", _to_replace(facts, setting)


def _faults_of(facts: Facts, override: Setting) -> Iterator[tuple[Severity, Subject, str]]:
    if override.value is None or runtime.is_computed(override.value):
        return
    nodes = sorted({f"{runtime.OVERRIDE}_{node}" for gpu in facts.gpus for node in gpu.runtime_nodes})
    version = runtime.hosts_version(facts)
    target, file = runtime.parse_override(override.value), Subject("path", override.file)
    error = _whose(override, "error", file)
    if target is None:
        yield (*error, "is not three decimal numbers with nothing after them, so the runtime finds no GPU at all")
    elif target not in gfx.TARGETS:
        yield (*error, "names no known target, so the runtime drops the GPU")
    elif override.name != runtime.OVERRIDE and version and not runtime.aims_per_node(version):
        yield "warning", file, f"has no effect before ROCm 6.3; this runtime is {version}"
    elif override.name != runtime.OVERRIDE and nodes and override.name not in nodes:
        here = ", ".join(nodes)
        yield "warning", file, f"addresses no GPU: the number counts CPU nodes too, so the GPUs here are {here}"


@rule("environment")
def override_unsafe(facts: Facts) -> Raised:
    """An override makes a GPU run code that its hardware cannot."""
    for gpu, target, setting, _view in _overrides(facts):
        if (
            gpu.compute
            and not isa.is_safe(gpu.gfx or "", target, True)
            and not _meant_for_another(facts, gpu, target, setting)
        ):
            yield (
                *_whose(setting, "error", Subject("gpu", gpu.pci)),
                f"{_where(setting)} makes {gpu.pci} pass as {target}: {isa.why_unsafe(gpu.gfx or '', target)}.",
                _to_replace(facts, setting),
            )


@rule("environment")
def override_hits_other_gpu(facts: Facts) -> Raised:
    """The plain override, meant for one GPU, also reaches an unlike one."""
    for gpu, target, setting, _view in _overrides(facts):
        other = _meant_for_another(facts, gpu, target, setting)
        if other and not isa.is_safe(gpu.gfx or "", target, True):
            yield (
                *_whose(setting, "error" if gpu.compute else "warning", Subject("gpu", gpu.pci)),
                f"{_where(setting)} suits {other.pci}, but also makes {gpu.pci} ({gpu.kind}) pass as {target}.",
                _to_replace(facts, setting, "aims the override at single GPUs"),
            )


@rule("environment", "installs")
def override_unneeded(facts: Facts) -> Raised:
    """An override is set, and every GPU that it reaches works without it, as does each program that is seen to get it."""
    reached: dict[Setting, list[tuple[Gpu, str]]] = {}
    for gpu, target, setting, _view in _overrides(facts):
        if gpu.compute and isa.is_safe(gpu.gfx or "", target, True):
            reached.setdefault(setting, []).append((gpu, target))
    for setting, pairs in reached.items():
        if other_installs.chosen_in(facts, setting.scope):  # it may be for that release, or for the host's
            continue
        changed = [gpu for gpu, target in pairs if gpu.gfx != target]
        if not all(gpu.works_as_it_is for gpu, _target in pairs) or (
            changed and _may_be_needed(facts, setting, changed)
        ):
            continue
        # Programs with their own ROCm that were not judged may still need it.
        has_others = facts.homes_unsearched or any(each.workload for each in facts.installs)
        is_harmless = setting.scope.is_one_program or has_others or all(gpu.route == "fallback" for gpu in changed)
        caution = ", unless a program that brings its own ROCm needs it" if has_others and changed else ""
        removal = by_its_owner(setting, f"Remove it from {setting.file}{caution}.")
        yield (
            "info" if is_harmless else "warning",
            Subject("path", setting.file),
            f"{_where(setting)} is not needed by the active install, which covers {pairs[0][0].gfx} by itself.",
            to_change_ours(facts, setting.name) if setting.managed else removal,
        )


def _may_be_needed(facts: Facts, override: Setting, gpus: list[Gpu]) -> bool:
    """By a program that gets it. Where a script or a unit has its own, that is for a program even if none was judged."""
    from ..programs import judge  # a module is compiled anew on every call, so only when needed

    places, is_seen = {place.scope: place for place in facts.places}, False
    for program in facts.programs:
        for scope in program.places:
            given = judge.settings_of(facts, program, scope).get(override.name)
            if given is None or (given.file, given.value) != (override.file, override.value):
                continue
            is_seen, others = True, judge.variables_of(facts, program, scope)
            del others[override.name]
            failing = {each.gpu for each in program.answers if each.place == scope and each.runs is False}
            served = (gpu for gpu in gpus if gpu.pci not in failing)
            if not all(judge.judge_one(facts, program, places[scope], gpu, others).runs for gpu in served):
                return True
    return override.scope.is_one_program and not is_seen


@rule("environment")
def devices_hidden(facts: Facts) -> Raised:
    """Someone's visibility variable hides a GPU that could work."""
    for scope in _scopes(facts):
        settings = in_force(facts.environment, scope)
        chosen = {name: settings[name].value or "" for name in runtime.VISIBILITY if name in settings}
        foreign = [settings[name] for name in chosen if not settings[name].managed]
        visible = runtime.view(facts.gpus, chosen, None).visible
        wanted = [gpu for gpu in cards.present(facts.gpus) if gpu.compute and (gpu.route != "none" or not visible)]
        hidden = [gpu for gpu in wanted if gpu.pci not in visible] if foreign else []
        severity: Severity = "error" if len(hidden) == len(wanted) else "warning"
        for_another_make = facts.system.other_discrete_gpu and chosen.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
        needs_no_gpu = scope.kind == "service" and all(place.scope != scope for place in facts.places)
        if scope.is_one_program and (visible or for_another_make or needs_no_gpu):
            severity = "info"  # it is meant
        of_system = runtime.view_in(facts, SYSTEM).visible
        for gpu in hidden:
            culprit = next((each for each in foreign if each.scope == scope and gpu.pci in of_system), foreign[0])
            yield (
                *_whose(culprit, severity, Subject("gpu", gpu.pci)),
                f"{gpu.pci} is hidden by {' and '.join(map(_where, foreign))}.",
                by_its_owner(
                    culprit,
                    "Correct or remove it: indices start at 0, and HIP_VISIBLE_DEVICES counts what ROCR_VISIBLE_DEVICES "
                    "left. If it is meant, list the GPU in rocm_ignore_gpus.",
                ),
            )


@rule_on("routed_by", "environment", "installs")
def unfit_gpu_visible(facts: Facts, install: Install) -> Raised:
    """A GPU that the install has no code for is visible, and can break the good card beside it."""
    for scope in runtime.login_scopes(facts):
        view = runtime.view_in(facts, scope)
        own = _own_selection(facts, scope)
        # The role leaves the choice of GPUs to whoever has made one.
        theirs = runtime.their_selection(in_force(facts.environment, scope).values())
        first = "".join(f"Remove {each.name} from {each.file}. " for each in theirs)
        fit = [pci for pci in view.visible if isa.has_kernels(install, view.runs_as[pci] or "")]
        good = [gpu.pci for gpu in facts.compute_gpus if gpu.pci in fit]
        for pci in view.visible if good and not view.broken else []:
            if pci not in fit:
                ahead = any(view.visible.index(pci) < view.visible.index(each) for each in good)
                breaks = ahead or version_tuple(install.version) < (6,)
                blame: tuple[Severity, Subject] = "error" if breaks else "warning", Subject("gpu", good[0])
                yield (
                    *(_whose(own[-1], *blame) if own else blame),
                    f"{pci} ({view.runs_as[pci] or 'target not known'}) is visible, but ROCm has no code for it. That "
                    f"{'makes' if breaks else 'can make'} launches on {good[0]} fail with 'invalid device function'.",
                    by_site(f"{first}Run {RUN_SITE}, which sets it up or hides it. Never unbind it."),
                )


@rule_on("routed_by", "environment", "installs")
def override_lost(facts: Facts, install: Install) -> Raised:
    """An account's own files take away, or change, an override that the host gives it and a GPU needs."""
    for scope in runtime.login_scopes(facts):
        view = runtime.view_in(facts, scope)
        own = [each for each in _own_selection(facts, scope) if runtime.is_override(each.name)]
        chosen = other_installs.chosen_in(facts, scope) or install
        for gpu in facts.compute_gpus if own and not view.broken else []:
            is_harmless = gpu.pci in view.visible and isa.is_safe(gpu.gfx or "", view.runs_as[gpu.pci] or "", True)
            if gpu.route_applied and is_harmless and not routes.is_applied_in(gpu, chosen, view):
                yield (
                    "warning",
                    Subject("account", scope.name),
                    f"{own[-1].file} changes {own[-1].name}, so {gpu.pci} passes as {view.runs_as[gpu.pci]}, which rocBLAS does not cover.",
                    by_its_owner(own[-1], f"Remove that line from {own[-1].file}."),
                )


@rule("environment", "installs")
def build_targets_mismatch(facts: Facts) -> Raised:
    """`GPU_TARGETS` does not name the target that a login's GPU passes as, so what is built by it cannot run there."""
    patched = bool(facts.routed_by and facts.routed_by.sibling_fallback)
    for scope in runtime.login_scopes(facts):
        view, settings = runtime.view_in(facts, scope), in_force(facts.environment, scope)
        listed = settings.get("GPU_TARGETS")
        if listed is None or view.broken or runtime.is_computed(listed.value or ""):
            continue
        if listed.managed and _own_selection(facts, scope):
            continue  # the profile names both targets for such an account
        named = [gfx.processor(word) for word in re.split("[;, ]", listed.value or "")]
        for gpu in facts.compute_gpus:
            target = view.runs_as[gpu.pci] or ""
            is_in_use = gpu.pci in view.visible and gpu.has_route and isa.is_safe(gpu.gfx or "", target, True)
            is_meant_for_it = any(isa.is_safe(gpu.gfx or "", code, True) for code in named)
            if is_in_use and is_meant_for_it and not any(isa.runs(code, target, patched) for code in named):
                assignment = commands.assignment(listed.name, target)
                yield (
                    "warning",
                    Subject("account", scope.name) if scope != SYSTEM else Subject("path", listed.file),
                    f"{_where(listed)} does not name {target}, which {gpu.pci} runs as in this login.",
                    Fix("user", f"Before you build, run export {assignment}", f"export {assignment}")
                    if listed.managed
                    else by_its_owner(listed, f"In {listed.file}, set {assignment}"),
                )
