"""Where `site` cannot do what a fix asks of it, the fix says what can."""

from __future__ import annotations

from dataclasses import replace

from .._formats import families
from .._model.facts import Facts
from .._model.findings import Finding
from .._model.managed import MARK, RUN_SITE
from .._model.scope import SYSTEM
from .._model.state import STATE_FILE
from .gpus import other_installs
from .sdk import sdk_request
from .sdk.sdk_choice import Choice

_NO_ROCM = "rocm_not_installed"
_BY_DECLARING = {
    _NO_ROCM: "Add ROCm, or the ROCm builds of the programs,",
    "device_access_denied": "Give it the devices' group",
}


def within_limits(facts: Facts, findings: list[Finding]) -> list[Finding]:
    configuration = families.configuration_of(facts.system.distribution)
    if configuration:
        return [
            _by_declaring(each, configuration) if _needs_site(each) or each.id == _NO_ROCM else each
            for each in findings
        ]
    if chosen := other_installs.chosen_in(facts, SYSTEM):
        from . import own_choice  # a module is compiled anew on every call, so only when needed

        findings = [own_choice.for_the_caller(facts, chosen, each) for each in findings]
    step = first_step(facts) if any(map(_needs_site, findings)) else None
    if step is None:
        return findings
    return [
        replace(each, fix=f"{each.fix} {step}", fix_by="inventory" if each.fix_by == "site" else each.fix_by)
        if _needs_site(each)
        else each
        for each in findings
    ]


def _needs_site(finding: Finding) -> bool:
    """Also where that is only a later way of those that its fix offers."""
    if finding.id == "probe_failed":  # its variables are about gathering the facts
        return False
    return finding.fix_by in ("site", "inventory") or RUN_SITE in finding.fix


def _by_declaring(finding: Finding, configuration: str) -> Finding:
    step = _BY_DECLARING.get(finding.id)
    hint = "" if step else f" `{MARK} env` prints the variables that suit the GPUs."
    words = f"This system is built from its configuration. {step or 'Correct that'} in {configuration}, and rebuild it."
    return replace(finding, fix=words + hint, fix_by="hand", fix_command=None)


def first_step(facts: Facts) -> str | None:
    """What has to be done before `site` takes the host at all."""
    if facts.record_error:
        return f"The playbook stops until it can read {STATE_FILE}."
    if facts.windows or facts.active or not (facts.sdk_wanted and facts.compute_gpus and facts.has("installs")):
        return None
    if sdk_request.refusal(facts, Choice(migrate=True)) is None:
        return None
    return "The playbook has no ROCm to install here, so it needs rocm_sdk_source: none."
