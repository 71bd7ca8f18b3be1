"""The fixes for a caller who has chosen another release than the host's, by a module or by ROCM_PATH.

`site` goes by the host's release, and a change to that would reach everyone else.
"""

from __future__ import annotations

from dataclasses import replace

from .._model.facts import Facts
from .._model.findings import Finding, Fix, by_inventory
from .._model.installs import Install
from .._model.managed import MARK, RUN_SITE
from .gpus import routes

_EVAL = f'eval "$({MARK} env)"'
_OF_KERNELS = ("tensile_missing", "kernels_missing")
_OF_THE_MAIN_RELEASE = ("rocm_sdk_version", "rocm_sdk_source", "rocm_sdk_remove_others")


def for_the_caller(facts: Facts, chosen: Install, finding: Finding) -> Finding:
    if finding.id == "install_alterable":
        return replace(_with(finding, Fix("user", "Choose it only if you trust that account.")), severity="info")
    fix = _fix(facts, chosen, finding)
    return _with(finding, fix) if fix else finding


def _fix(facts: Facts, chosen: Install, finding: Finding) -> Fix | None:
    gpu = next((each for each in facts.gpus if each.pci == finding.subject), None)
    if gpu and finding.id in _OF_KERNELS and not gpu.route_applied:
        is_allowed = facts.record.choices.override != "never" and not facts.record.runtime.withheld
        if gpu.works_as_it_is or (routes.override_target(gpu, chosen) and is_allowed):
            return Fix("user", f"Run {_EVAL}, which sets the variables for the release in ROCM_PATH.", _EVAL)
        if gpu.donor and chosen.package and chosen.version:
            return by_inventory(
                f'List "{chosen.version}" in rocm_sdk_extra_versions, and run {RUN_SITE}, which adds files.'
            )
    if any(name in finding.fix for name in _OF_THE_MAIN_RELEASE):
        return Fix(
            "user",
            f"ROCM_PATH chooses {chosen.path} for you alone. Choose another release, or unset it for this machine's. "
            "rocm_sdk_extra_versions adds releases to choose from.",
        )
    return None


def _with(finding: Finding, fix: Fix) -> Finding:
    return replace(finding, fix=fix.words, fix_by=fix.by, fix_command=fix.command)
