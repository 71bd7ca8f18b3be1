"""Findings about what a Slurm node is told of its GPUs."""

from __future__ import annotations

import posixpath
from typing import Iterator

from ..._model.cluster import AUTODETECT_METHODS, Gres, Slurm
from ..._model.facts import Facts
from ..._model.findings import Fix, Severity, Subject, by_inventory, by_site
from ..._model.managed import GRES_LINES, RUN_SITE, TASK_PROLOG
from ..environment import jobs
from ..gpus import routes, runtime
from .rule import Raised, rule_on

_RESTART = "Then restart slurmd."


def _to_provide(facts: Facts, what: str) -> Fix:
    if facts.slurm_wanted:
        return by_site(f"Run {RUN_SITE} for this {what}.")
    return by_inventory(
        f"Set rocm_runtime_slurm: auto for this {what}, or take that line out of Slurm's configuration."
    )


def _detection_faults(facts: Facts, slurm: Slurm, method: str) -> Iterator[tuple[str, str]]:
    """A method may be meant for a card of another make."""
    if method == "off" or (method in AUTODETECT_METHODS and method != "rsmi" and facts.system.other_discrete_gpu):
        return
    if method not in ("rsmi", "full"):
        yield f"AutoDetect={method} finds no AMD GPU", "Set AutoDetect=rsmi."
    elif slurm.has_rsmi_plugin is False:
        yield (
            f"AutoDetect={method} needs the plugin gpu_rsmi.so, which this Slurm lacks",
            "Install it, or list the render nodes with File= instead.",
        )
    elif not slurm.has_rsmi_library:
        yield (
            f"AutoDetect={method} needs librocm_smi64.so, which the loader cannot find",
            "Install rocm-smi-lib, and run ldconfig.",
        )


def _faults(facts: Facts, slurm: Slurm, gres: Gres) -> Iterator[tuple[str, str]]:
    """Where detection fails, Slurm still takes the devices that are listed."""
    declared = slurm.declared or {}
    listed, wanted = len(jobs.handed_out(gres, declared)), sum(declared.values())
    nodes = ",".join(node for gpu in facts.compute_gpus for node in gpu.render_nodes)
    if not gres.gpus or listed < wanted:
        yield from _detection_faults(facts, slurm, gres.autodetect)
    if slurm.absent_devices and facts.expects_devices and nodes:
        yield f"it names {', '.join(slurm.absent_devices)}, which this node does not have", f"Set File={nodes}."
    elif gres.gpus and listed < wanted and gres.autodetect == "off":
        counts = ",".join(f"gpu:{kind}:{count}" if kind else f"gpu:{count}" for kind, count in declared.items())
        yield (
            f"it lists {listed} of the {wanted} GPU(s) in slurm.conf's Gres={counts}, so the node is drained",
            "Make the two counts agree, and the types too.",
        )


@rule_on("slurm", "installs")
def slurm_gres_invalid(facts: Facts, slurm: Slurm) -> Raised:
    """Slurm refuses a line of its files, or gres.conf names what is not there or counts fewer GPUs than slurm.conf."""
    if GRES_LINES in slurm.named and GRES_LINES not in slurm.provided:
        yield (
            "error",
            Subject("path", GRES_LINES),
            f"{slurm.gres_file} includes {GRES_LINES}, which is not there. Slurm waits 60 s for it, and then fails.",
            _to_provide(facts, "host"),
        )
    if not facts.compute_gpus:
        return
    for file, number, words in slurm.refused:
        message = f"In {file}, line {number} {words}. Slurm refuses the file."
        yield "error", Subject("path", file), message, f"Correct that line, and check with slurmd -G. {_RESTART}"
    for seen, fix in _faults(facts, slurm, slurm.gres) if slurm.gres else []:
        yield "error", Subject("path", slurm.gres_file), f"In {slurm.gres_file}, {seen}.", f"{fix} {_RESTART}"


@rule_on("slurm", "installs")
def slurm_masks_twice(facts: Facts, slurm: Slurm) -> Raised:
    """A job gets its GPU's number in two variables. HIP counts what the first left, so most jobs see no GPU."""
    if slurm.fences_devices is not False or len(facts.compute_gpus) < 2:
        return
    effect = (
        "HIP counts from 0 among the GPUs that ROCR_VISIBLE_DEVICES leaves, so a job on any but the first sees none."
    )
    if slurm.copies_the_mask:
        path = slurm.copies_the_mask
        yield (
            "error",
            Subject("path", path),
            f"{path} copies ROCR_VISIBLE_DEVICES into HIP_VISIBLE_DEVICES. {effect}",
            f"Remove that line from {path}.",
        )
    gres = slurm.gres
    if gres and len(gres.gpus) > 1 and {runtime.ROCR_VISIBLE, runtime.CUDA_VISIBLE} <= set(gres.variables):
        flags = "these Flags" if gres.has_flags else "no Flags"
        yield (
            "error",
            Subject("path", slurm.gres_file),
            f"With {flags} in {slurm.gres_file}, Slurm sets CUDA_VISIBLE_DEVICES as well. {effect}",
            f"Give each GPU's line Flags=amd_gpu_env, and no other flag that ends in _env. {_RESTART}",
        )


@rule_on("slurm", "installs", needs=["slurm_wanted"])
def slurm_gres_missing(facts: Facts, slurm: Slurm) -> Raised:
    """gres.conf lists no GPU for this node, so Slurm hands none out and jobs share them all."""
    lines = jobs.gres_lines(facts)
    if lines and slurm.gres and not slurm.gres.gpus and slurm.gres.autodetect == "off":
        yield (
            "info",
            Subject("path", slurm.gres_file),
            f"{slurm.gres_file} lists no GPU for this node, so jobs cannot ask for one.",
            f"Add {' and '.join(f'`{each}`' for each in lines)} to it. In slurm.conf, set GresTypes=gpu, and "
            f"{jobs.node_settings(facts)} for this node. {_RESTART}",
        )


@rule_on("slurm", "installs")
def slurm_prolog_missing(facts: Facts, slurm: Slurm) -> Raised:
    """Slurm's TaskProlog does not give jobs their variables, so they get no override, or the submitting node's."""
    if TASK_PROLOG in slurm.named and TASK_PROLOG not in slurm.provided:
        yield (
            "error",
            Subject("path", TASK_PROLOG),
            f"Slurm runs {TASK_PROLOG} before each task, and it is not there.",
            _to_provide(facts, "node"),
        )
    if slurm.serves_jobs or not (facts.compute_gpus and facts.slurm_wanted):
        return
    needs_one = any(routes.override_target(gpu, facts.routed_by) for gpu in facts.compute_gpus)
    choices = facts.record.choices
    is_wanted = (needs_one and choices.override != "never") or choices.extra_variables
    severity: Severity = "warning" if is_wanted and slurm.serves_jobs is not None else "info"
    main = f"{posixpath.dirname(slurm.gres_file)}/slurm.conf"
    fix = f"Once every node has that file, add `TaskProlog={TASK_PROLOG}` to {main}, and run scontrol reconfigure."
    if slurm.task_prolog:
        fix = f"Add the line `{TASK_PROLOG}` to {slurm.task_prolog}."
    effect = "a job keeps the override of the node that it was submitted from, or has none"
    if choices.extra_variables:
        effect += ", and lacks this node's rocm_runtime_variables"
    message = f"No TaskProlog sets the GPU variables, so {effect}."
    if slurm.serves_jobs is None:
        message = f"{slurm.task_prolog or main} could not be read in full. Unless a TaskProlog sets the GPU variables, {effect}."
    subject = Subject("path", slurm.task_prolog or main)
    yield severity, subject, message, fix if TASK_PROLOG in slurm.provided else by_site(f"Run {RUN_SITE}. {fix}")
