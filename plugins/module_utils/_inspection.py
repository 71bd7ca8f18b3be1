"""Observe, then judge: the whole of rocm_facts and binary_info."""

from __future__ import annotations

from typing import Any, Sequence

from ._advice.assessment import assess
from ._advice.routes import Policy
from ._formats.errors import Refused
from ._module import POLICY, names
from ._probe.accounts import connecting_user
from ._probe.host import Host
from ._probe.model import Facts
from ._probe.survey import survey


def inspect(
    options: dict[str, Any], workloads: Sequence[str], subsets: Sequence[str] = ("all",), **sources: Sequence[str]
) -> Facts:
    host, users = Host(options["root"]), names(options["users"])
    if options["users"] is None and host.live and connecting_user() != "root":
        users = [connecting_user()]
    return assess(
        survey(host, users, workloads, subsets, **sources),
        host.problems,
        Policy(**{name: options[name] for name in POLICY}),
    )


def inspect_workload(options: dict[str, Any]) -> dict[str, Any]:
    host = Host(options["root"])
    path = host.absolute(options["path"])
    if not host.exists(path) and not host.problems:
        raise Refused(f"path: {path} does not exist.")
    facts = inspect(options, [path])
    workload = facts.workloads[0]
    subjects = (workload.path, *(each.path for each in facts.installs if each.workload))
    # What stops the runtime itself stops every program.
    causes = (
        "override_invalid",
        "devices_hidden",
        "legacy_gpu_breaks_runtime",
        "gpu_without_kfd_node",
        "device_access_denied",
    )
    findings = [each for each in facts.findings if each.subject.startswith(subjects) or each.id in causes]
    return {**vars(workload), "findings": findings}
