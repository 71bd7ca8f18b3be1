"""One line on what a role leaves to do, in a play that is not ours and so has no report at its end."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils._model.facts import Facts
from ..plan import Plan
from ..run import Run

_TENSILE = ("tensile", "rocBLAS lacks Tensile files")
# By the id of a finding that `site` would fix: the role that does so, and what is left.
_ROLES = {
    "rocm_not_installed": ("sdk", "ROCm is not installed"),
    "tensile_missing": _TENSILE,
    "tensile_incomplete": _TENSILE,
    "tensile_stale": ("tensile", "the added Tensile files are out of date"),
    "device_access_denied": ("runtime", "an account may not open the GPU"),
    "override_stale": ("runtime", "the GPUs' variables are for other cards"),
}


class _Step(NamedTuple):
    role: str
    words: str
    how: str = ""


def plan(run: Run) -> Plan:
    return Plan(notes=notes(run, run.facts.reboot_required))


def notes(run: Run, is_reboot_due: bool) -> list[str]:
    """What a later role of the play does is left out."""
    use = run.use
    if use is None:
        return []
    is_present = run.variables[f"rocm_{use.role}_state"] == "present"
    steps = [step for step in _steps(run.facts) if step.role != use.role] if is_present else []
    if is_reboot_due:
        steps.append(_Step("driver", "a reboot is due", ", with rocm_driver_reboot: true"))
    left = [step for step in steps if step.role not in use.later]
    if is_present and not (left or use.later or run.check_mode):  # in check mode the facts lack the role's own work
        left = _other_errors(run.facts)
    told = "; ".join(f"{step.words} (role gpulab.rocm.rocm_{step.role}{step.how})" for step in dict.fromkeys(left))
    return [f"Left to do: {told}."] if told else []


def _steps(facts: Facts) -> Iterator[_Step]:
    for finding in facts.findings:
        if finding.id in _ROLES and finding.severity != "info" and finding.fix_by == "site":
            yield _Step(*_ROLES[finding.id])
    if facts.record.runtime.withheld:  # the role has run, and would hold the override back again
        return
    for gpu in facts.compute_gpus:
        if gpu.route == "override" and gpu.runs_as != gpu.donor:
            yield _Step("runtime", f"{gpu.gfx} needs the override, to pass as {gpu.donor}")


def _other_errors(facts: Facts) -> list[_Step]:
    errors = dict.fromkeys(finding.id for finding in facts.findings if finding.severity == "error")
    return [_Step("report", f"fix {', '.join(errors)}", " says how")] if errors else []
