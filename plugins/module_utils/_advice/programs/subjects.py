"""Which findings concern a GPU, and which a program."""

from __future__ import annotations

from typing import Iterable

from ..._model.facts import Facts
from ..._model.findings import Finding
from ..._model.programs import Workload

# What stops the runtime itself stops every program.
_STOP_THE_RUNTIME = (
    "override_invalid",
    "devices_hidden",
    "legacy_gpu_breaks_runtime",
    "gpu_without_kfd_node",
    "device_access_denied",
    "override_unsafe",
    "service_restricted",
    "kfd_unusable",
    "runtime_kernel_mismatch",
)


def of_gpu(findings: Iterable[Finding], pci: str, with_workloads: bool = False) -> list[Finding]:
    """Its own, and the host's. A program's fault is no fault of the GPU, though it may be shown beside it."""

    def concerns(finding: Finding) -> bool:
        if finding.subject_kind == "gpu":
            return finding.subject == pci
        return with_workloads or finding.subject_kind != "workload"

    return list(filter(concerns, findings))


def of_workload(facts: Facts, workload: Workload) -> list[Finding]:
    """Those about its files and the bundled installs', and those that stop every program."""
    folders = tuple(f"{path}/" for path in (workload.path, *(each.path for each in facts.installs if each.workload)))
    return [each for each in facts.findings if each.id in _STOP_THE_RUNTIME or f"{each.subject}/".startswith(folders)]
