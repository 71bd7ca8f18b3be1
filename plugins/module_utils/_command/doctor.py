"""`doctor`: the findings in plain words, for the calling account as it is now."""

from __future__ import annotations

import json
import shutil
import textwrap
from typing import Iterator, Sequence

from .._inspection import inspect_to_report
from .._model.facts import Facts
from .._model.findings import Finding
from .._model.gpus import Gpu, Verdict
from .._model.plain import plain
from .._model.policy import policy_of
from .._model.programs import Program
from .._probe.asked import Asked
from .._probe.fs.host import Host
from .._probe.places import caller
from .._probe.sdk import software
from . import process

_VERDICTS: dict[Verdict, tuple[int, str]] = {
    "ready": (0, "Ready: nothing was found that keeps you from the GPU."),
    "degraded": (1, "Degraded: the GPU can be used, but not by everything."),
    "blocked": (2, "Blocked: see the errors above."),
    "no_gpu": (3, "No AMD GPU for computing was found."),
}
_LABELS = {"error": "Error", "warning": "Warning", "info": "Note"}
_OF_THE_ENVIRONMENT = ("override_invalid", "override_unsafe", "override_hits_other_gpu", "unfit_gpu_visible")
_FOR_THE_ADMINISTRATOR = (
    "ansible-playbook and rocm_ variables are for whoever looks after this machine: send them this text."
)


def main(host: Host, variables: dict[str, str], typed: Sequence[str], as_json: bool) -> int:
    facts = examine(
        host, caller.this_process(host, variables), [process.find_path(each, variables) or each for each in typed]
    )
    text = (
        json.dumps(plain(facts), indent=1) if as_json else "\n".join(report(facts, shutil.get_terminal_size().columns))
    )
    process.say(f"{text}\n")
    return _VERDICTS[facts.verdict or "no_gpu"][0]


def examine(host: Host, who: caller.Caller, paths: Sequence[str]) -> Facts:
    policy = policy_of(software.read_record(host)[0].choices)
    return inspect_to_report(host, Asked(users=[], workloads=paths, policy=policy, caller=who))


def report(facts: Facts, columns: int) -> Iterator[str]:
    """A fix is not folded, so that a command in it can be copied."""
    yield from (process.printable(_describe(gpu)) for gpu in facts.gpus)
    yield from (process.printable(line) for program in facts.programs for line in _answers(facts, program))
    closed = [each for each in facts.findings if (each.id, each.severity) == ("probe_failed", "info")]
    findings = [each for each in facts.findings if each not in closed]
    for finding in findings:
        yield ""
        seen = process.printable(f"{_LABELS[finding.severity]}: {finding.message} ({finding.id})")
        yield from textwrap.wrap(
            seen, max(columns, 40), subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        yield f"  Fix: {process.printable(finding.fix)}"
    yield ""
    if closed:
        yield process.printable(f"Closed to you, and so not judged: {', '.join(each.subject for each in closed)}.")
    yield from _advice(facts, findings)
    yield _VERDICTS[facts.verdict or "no_gpu"][1]


def _describe(gpu: Gpu) -> str:
    passing = f", passing as {gpu.runs_as}" if gpu.runs_as not in (None, gpu.gfx) else ""
    return f"GPU {gpu.pci}: {gpu.name} ({gpu.gfx or 'unknown'}{passing}): {gpu.verdict or f'not used, {gpu.note}'}"


def _answers(facts: Facts, program: Program) -> Iterator[str]:
    title = program.path if program.path.endswith(f"/{program.name}") else f"{program.name} in {program.path}"
    compute = [gpu.pci for gpu in facts.compute_gpus]
    for answer in (each for each in program.answers if each.gpu in compute):
        verb = {True: "will use", False: "will not use", None: "may or may not use"}[answer.runs]
        yield f"{title} {verb} {answer.gpu}{f': {answer.why}' if answer.why else ''}"


def _advice(facts: Facts, findings: Sequence[Finding]) -> Iterator[str]:
    lacks_the_override = any(gpu.route == "override" and not gpu.route_applied for gpu in facts.compute_gpus)
    held = facts.record.runtime.held_back
    is_held_back = held.by or any(user.name in held.accounts for user in facts.users)
    if lacks_the_override and is_held_back:
        yield (
            "The override is held back for you, for a program that holds code for the card's real target alone. "
            f"Start other programs with {process.NAME} run."
        )
    elif lacks_the_override or any(each.id in _OF_THE_ENVIRONMENT for each in findings):
        yield f'To correct your variables, run eval "$({process.NAME} env)", or start programs with {process.NAME} run.'
    if any(each.fix_by in ("site", "inventory") for each in findings):
        yield _FOR_THE_ADMINISTRATOR
