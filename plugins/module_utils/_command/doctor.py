"""`doctor`: the findings in plain words, for the calling account as it is now."""

from __future__ import annotations

import json
import os
import shutil
from typing import Iterator, Mapping, Sequence

from .._advice import symptoms
from .._advice.programs import subjects, trials
from .._advice.rules.health.areas import areas
from .._advice.rules.rule import rules_in
from .._formats.text import commands
from .._inspection import inspect_to_report
from .._model.facts import Facts
from .._model.findings import Finding
from .._model.gpus import Gpu, Verdict
from .._model.plain import plain
from .._model.policy import policy_of
from .._model.programs import Answer, Program, Trial, Workload
from .._probe.asked import Asked
from .._probe.fs import state_file
from .._probe.fs.host import Host
from .._probe.places import caller
from .._probe.programs import python_scripts
from . import process
from .findings import Reader, exit_status, finding_lines, reader

_VERDICTS: dict[Verdict, str] = {
    "ready": "Ready: no cause was found in the files. That is a prediction, and only a trial can prove it.",
    "degraded": "Degraded: the GPU can be used, but not by everything.",
    "blocked": "Blocked: see the errors above.",
    "no_gpu": "No AMD GPU for computing was found.",
}
_UNWELL = "Degraded: a card's health needs a look. See the warnings above."
_UNWELL_AND_DEGRADED = "Degraded: not everything can use the GPU, and a card's health needs a look."
_READY_AS_TRIED = "Ready: {} used the GPU when it was tried as you, and nothing that it rested on has changed."
_PREDICTED = {True: "will use", False: "will not use", None: "may or may not use"}
_OF_THE_ENVIRONMENT = ("override_invalid", "override_unsafe", "override_hits_other_gpu", "unfit_gpu_visible")
_FOR_THE_ADMINISTRATOR = "Playbooks and rocm_ variables are for whoever looks after this machine: send them this text."
_EVAL = f'eval "$({process.NAME} env)"'


def main(host: Host, variables: dict[str, str], typed: Sequence[str], as_json: bool) -> int:
    paths = paths_of(host, variables, typed)
    if paths is None:
        return os.EX_USAGE
    who = caller.this_process(host, variables)
    facts = examine(host, who, paths, with_trials=True, search_home=not paths)
    columns = shutil.get_terminal_size().columns
    lines = report(facts, columns, _pythons(host, who, paths), reader(host, variables, who.user.uid))
    text = json.dumps(plain(facts), indent=1) if as_json else "\n".join(lines)
    process.say(f"{text}\n")
    return exit_status(facts.verdict)


def paths_of(host: Host, variables: dict[str, str], typed: Sequence[str]) -> list[str] | None:
    """None, after a complaint, if one is not there."""
    paths = [name and (process.find_path(name, variables) or name) for name in typed]
    wrong = next(filter(None, (_why_wrong(host, path) for path in paths)), None)
    if wrong:
        process.complain(wrong)
    return None if wrong else paths


def _why_wrong(host: Host, path: str) -> str | None:
    """What is closed to the caller may well be there, and is a matter for the findings."""
    if not path:
        return "a PATH is empty."
    quiet, absolute = Host(host.root), host.absolute(path)
    if quiet.exists(absolute) or quiet.is_closed(absolute) or quiet.glob(absolute) or quiet.problems:
        return None
    return f"{path}: there is no such file or folder{'' if '/' in path else ', and no such program on PATH'}."


def examine(
    host: Host, who: caller.Caller, paths: Sequence[str], with_trials: bool = False, search_home: bool = False
) -> Facts:
    """By default the files alone, as the search for a failure's cause needs them: an earlier pass could hide it."""
    return inspect_to_report(host, question(host, who, paths, with_trials, search_home))


def question(host: Host, who: caller.Caller, paths: Sequence[str], with_trials: bool, search_home: bool) -> Asked:
    policy, pythons = policy_of(state_file.read_or_empty(host)[0].choices), _pythons(host, who, paths)
    asked = Asked(users=[], workloads=paths, policy=policy, caller=who, pythons=pythons, with_trials=with_trials)
    return asked._replace(search_homes=search_home)


def _pythons(host: Host, who: caller.Caller, paths: Sequence[str]) -> dict[str, str]:
    found = {path: python_scripts.callers_python(host, path, who.variables) for path in paths}
    return {script: python for script, python in found.items() if python}


def report(
    facts: Facts, columns: int, pythons: Mapping[str, str] | None = None, asker: Reader | None = None
) -> Iterator[str]:
    """A fix is not folded, so that a command in it can be copied. `pythons` has the one that runs each script."""
    asker = asker or Reader()
    shown = symptoms.for_reading([each for each in facts.findings if each.id != "kernel_log_closed"])
    yield from (process.printable(_describe(gpu)) for gpu in facts.gpus)
    yield from (process.printable(line) for program in facts.programs for line in _answers(facts, program))
    yield from (process.printable(_describe_trial(trial)) for trial in facts.trials)
    yield from asker.with_fitted_fixes(finding_lines(shown, columns))
    yield from map(asker.fitted, _of_health(facts))
    yield from map(asker.fitted, _advice(facts, shown, can_run_playbooks=asker.playbook_options is not None))
    if facts.compute_gpus:
        yield from map(asker.fitted, _how_to_try(facts, pythons or {}))
    yield _conclusion(facts)


def _conclusion(facts: Facts) -> str:
    """Where programs are named, a GPU's trial does not speak for them."""
    named = [workload for workload in facts.workloads if workload.typed_as]
    bases = {workload.basis for workload in named} or {facts.basis}
    if facts.verdict == "ready" and bases == {"tried"}:
        return _READY_AS_TRIED.format("what you named" if named else "the smoke test")
    are_of_health = {_is_of_a_cards_health(facts, each) for each in facts.findings if each.severity == "warning"}
    if facts.verdict == "degraded" and True in are_of_health:
        return _UNWELL_AND_DEGRADED if False in are_of_health else _UNWELL
    return _VERDICTS[facts.verdict or "no_gpu"]


def _is_of_a_cards_health(facts: Facts, finding: Finding) -> bool:
    """A unit that has failed is watched too, and is one thing that cannot use the GPU."""
    is_watched = any(rule.id == finding.id for area in areas(facts) for rule in rules_in(vars(area)))
    return is_watched and (finding.subject_kind == "gpu" or finding.subject == "amdgpu")


def _of_health(facts: Facts) -> Iterator[str]:
    log = facts.kernel_log
    if not (facts.compute_gpus or facts.missing_gpus):
        return
    if not (log and log.sources):
        yield "The kernel's log was not read, so hangs and resets are not known."
    elif log.as_of:
        yield process.printable(
            f"The kernel's log is closed to you, so hangs and resets after {log.as_of} are not known."
        )
    yield f"To see each card's health and who is on it: {process.NAME} status"


def _how_to_try(facts: Facts, pythons: Mapping[str, str]) -> Iterator[str]:
    named = [workload for workload in facts.workloads if workload.typed_as]
    if not named:
        yield f"To try a program of yours: {process.NAME} try PROGRAM [ARG...]"
    for workload in named:
        line = commands.line(process.NAME, "try", *_to_start(workload, pythons))
        if workload.basis != "tried" and all(finding.fix_command != line for finding in facts.findings):
            yield f"To try it, add any arguments that it needs to: {line}"


def _to_start(workload: Workload, pythons: Mapping[str, str]) -> list[str]:
    """`try` takes a program or a Python environment, and no other folder."""
    if workload.path in pythons:
        return [pythons[workload.path], workload.path]
    inside = [program.path for program in workload.programs if program.path.startswith(f"{workload.path}/")]
    is_itself = not inside or any(program.path == workload.path for program in workload.programs)
    return [workload.path if is_itself else inside[0]]


def _describe_trial(trial: Trial) -> str:
    standing = "" if trial.counts or trial.passed is False else " That no longer counts, or cannot be checked."
    return f"Tried at {trial.time}: {trials.title(trial)} {trials.WORDS[trial.result]}.{standing}"


def _describe(gpu: Gpu) -> str:
    passing = f", passing as {gpu.runs_as}" if gpu.runs_as not in (None, gpu.gfx) else ""
    return f"GPU {gpu.pci}: {gpu.name} ({gpu.gfx or 'unknown'}{passing}): {gpu.verdict or f'not used, {gpu.note}'}"


def _answers(facts: Facts, program: Program) -> Iterator[str]:
    title = program.path if program.path.endswith(f"/{program.name}") else f"{program.name} in {program.path}"
    compute = [gpu.pci for gpu in facts.compute_gpus]
    for answer in (each for each in program.answers if each.gpu in compute):
        down = [each for each in subjects.cards_down(facts, [answer.gpu]) if each.id != subjects.GONE]
        words = _in_words(answer, is_down=bool(down))
        yield f"{title} {words}{f': {answer.why}' if answer.why else ''}"


def _in_words(answer: Answer, is_down: bool) -> str:
    if is_down and answer.runs is not False:
        return f"{'would' if answer.runs else 'might'} use {answer.gpu}, but the errors below show a card hung or off the bus"
    if answer.basis == "tried":
        return f"{'used' if answer.runs else 'did not work on'} {answer.gpu} when it was tried"
    return f"{_PREDICTED[answer.runs]} {answer.gpu}"


def _advice(facts: Facts, shown: Sequence[Finding], can_run_playbooks: bool) -> Iterator[str]:
    """A way round the missing override is offered only where no fix above gives the reader one to type."""
    of_cards = [each for each in shown if each.subject_kind == "gpu"]
    has_a_way = any(_EVAL in each.fix or (can_run_playbooks and each.fix_by == "site") for each in of_cards)
    lacks_the_override = any(gpu.route == "override" and not gpu.route_applied for gpu in facts.compute_gpus)
    held = facts.record.runtime.held_back
    is_held_back = held.by or any(user.name in held.accounts for user in facts.users)
    if lacks_the_override and is_held_back:
        yield (
            "The override is held back for you, for a program that holds code for the card's real target alone. "
            f"Start other programs with {process.NAME} run."
        )
    elif (lacks_the_override and not has_a_way) or any(each.id in _OF_THE_ENVIRONMENT for each in facts.findings):
        yield f"To correct your variables in this shell, run: {_EVAL}"
    if not can_run_playbooks and any(each.fix_by in ("site", "inventory") for each in shown):
        yield _FOR_THE_ADMINISTRATOR
