"""The findings as the terminal shows them: each cause once, with commands that work as they are printed."""

from __future__ import annotations

import re
from dataclasses import replace

from ....module_utils._advice import symptoms
from ....module_utils._model.facts import Facts
from ....module_utils._model.findings import PLAYBOOK, SUBCOMMAND, Finding
from ....module_utils._model.managed import MARK, RUN_SITE
from .. import terminal
from ..fleet import Host, Report
from ..next_step import Invocation


def explanation(report: Report, run: Invocation | None, is_preview: bool) -> str:
    """A playbook in a fix gets the options of this run, without which it would have no hosts."""
    text = terminal.explanation(report._replace(hosts=list(map(_by_cause, report.hosts))), is_preview)
    return re.sub(PLAYBOOK, lambda found: _as_typed(run, found[1]), text) if run else text


def _as_typed(run: Invocation, playbook: str) -> str:
    """Backticks may be pasted too, and would change what these two characters mean."""
    command = run.to_run(playbook)
    return f"the playbook {playbook}" if re.search(r"[`\\]", command) else f"`{command}`"


def _by_cause(host: Host) -> Host:
    facts = host.rocm
    if facts is None:
        return host
    findings = [_with_the_commands_absence(facts, each) for each in symptoms.for_reading(facts.findings)]
    return host._replace(rocm=replace(facts, findings=findings))


def _with_the_commands_absence(facts: Facts, finding: Finding) -> Finding:
    """It goes first, since a command to be copied may end the fix."""
    if facts.record.command or facts.record_error or not re.search(SUBCOMMAND, finding.fix):
        return finding
    how = "see rocm_runtime_command" if facts.record.runtime.cards else f"{RUN_SITE} installs it"
    return replace(finding, fix=f"({MARK} is not installed there: {how}.) {finding.fix}")
