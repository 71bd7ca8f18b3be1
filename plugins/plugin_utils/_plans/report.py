"""rocm_report: a host's groups, and what fails it once the report is written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from ...module_utils._model.findings import SEVERITIES, Severity
from .._outcome import Outcome
from .plan import Plan
from .run import Run


class Variables(TypedDict):
    rocm_report_fail_on: Literal["never", Severity]


@dataclass(frozen=True, kw_only=True)
class ReportPlan(Plan):
    groups: Sequence[str] = ()
    severe: Sequence[str] = ()


def plan(run: Run) -> ReportPlan:
    if run.failure:  # the host is not asked again
        return ReportPlan(severe=[run.failure.msg])
    variables: Variables = run.variables
    facts, threshold = run.facts, variables["rocm_report_fail_on"]
    severe = () if threshold == "never" else SEVERITIES[: SEVERITIES.index(threshold) + 1]
    targets = dict.fromkeys(gpu.gfx for gpu in facts.compute_gpus if gpu.gfx)
    return ReportPlan(
        groups=[*(f"rocm_{target}" for target in targets), f"rocm_verdict_{Outcome(facts, run.smoke).verdict}"],
        severe=[f"{finding.id}: {finding.message}" for finding in facts.findings if finding.severity in severe],
    )
