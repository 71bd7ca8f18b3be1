"""The summary that ansible-runner and AWX keep of a job.

A workflow hands it to its later jobs as variables, which Ansible templates. So it holds no free text from a host.
"""

from __future__ import annotations

import re

from .. import problems
from ..fleet import Host, Report, active_version

KEY = "rocm_report"


def of(report: Report) -> dict[str, object]:
    return {
        "schema": report.schema,
        "generated": report.generated,
        "summary": report.summary,
        "hosts": {host.name: _of_host(host) for host in report.hosts},
    }


def _of_host(host: Host) -> dict[str, object]:
    facts = host.rocm
    targets = [gpu.gfx for gpu in facts.compute_gpus] if facts else []
    ids = dict.fromkeys(each.id for each in problems.of(host) if each.severity != "info")
    return {
        "verdict": host.verdict,
        "basis": host.basis,
        "gfx": list(map(_as_a_word, targets)),
        "rocm": _as_a_word(active_version(facts)) if facts else None,
        "smoke": _as_a_word(host.smoke.result) if host.smoke else None,
        "reboot_required": host.reboot_required,
        "login_required": host.login_required,
        "findings": list(filter(_as_a_word, ids)),
    }


def _as_a_word(text: str | None) -> str | None:
    return text if text and re.fullmatch(r"[\w.+~-]{1,64}", text, re.ASCII) else None
