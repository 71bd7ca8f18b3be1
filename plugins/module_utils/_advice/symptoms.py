"""Which findings only follow from another, and how a person is shown them: each cause once, with one fix."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Iterator, Mapping, Sequence

from .._formats.text import lists
from .._model.facts import Facts
from .._model.findings import SEVERITIES, Finding
from .._model.policy import Policy

if TYPE_CHECKING:
    from .._model.programs import Answer, Program

# A card whose route is not applied has these, and then each program has the others.
_OF_THE_CARD = ("tensile_missing", "kernels_missing")
_OF_A_PROGRAM = ("workload_no_code", "workload_tensile_missing")
_FOR_WANT_OF_CODE = ("code", "kernels", "tensile")
_MOST_PROGRAMS = 5
_OR = " Or: "


def mark(facts: Facts, policy: Policy) -> Facts:
    """A finding follows from another if that one's fix, as it stands, would clear it too."""
    of_cards = [each for each in facts.findings if each.id in _OF_THE_CARD and each.fix_by in ("site", "user")]
    if not of_cards:
        return facts

    def cause_of(finding: Finding) -> Finding | None:
        if finding in of_cards:
            return next(each for each in of_cards if each.fix == finding.fix)
        cause = _of_a_program(facts, policy, finding, of_cards) if finding.id in _OF_A_PROGRAM else None
        return cause and cause_of(cause)

    def marked(finding: Finding) -> Finding:
        cause = cause_of(finding)
        if not cause or cause.id == finding.id or SEVERITIES.index(finding.severity) < SEVERITIES.index(cause.severity):
            return finding
        return replace(finding, follows_from=cause.id)

    return replace(facts, findings=list(map(marked, facts.findings)))


def _of_a_program(facts: Facts, policy: Policy, finding: Finding, of_cards: Sequence[Finding]) -> Finding | None:
    """None unless every place and card where it lacks code is put right."""
    causes = {each.subject: each for each in reversed(of_cards)}
    compute = {gpu.pci for gpu in facts.compute_gpus}
    failing = [
        (program, answer)
        for workload in facts.workloads
        for program in workload.programs
        for answer in program.answers
        if workload.path == finding.subject and answer.gpu in compute and answer.cause in _FOR_WANT_OF_CODE
    ]
    if not failing or any(answer.gpu not in causes for _program, answer in failing):
        return None
    is_cured = all(_is_cured(facts, policy, program, answer, causes[answer.gpu]) for program, answer in failing)
    return causes[failing[0][1].gpu] if is_cured else None


def _is_cured(facts: Facts, policy: Policy, program: Program, answer: Answer, cause: Finding) -> bool:
    """By the variables that logins will have, or by the Tensile files that the host's rocBLAS will have."""
    from .programs import judge  # a module is compiled anew on every call, so only when needed

    gpu = next(each for each in facts.gpus if each.pci == answer.gpu)
    place = next(each for each in facts.places if each.scope == answer.place)
    given = _for_logins(facts, policy, cause) if place.scope.kind in ("system", "user") else {}
    after = judge.judge_one(facts, program, place, gpu, {**given, **judge.variables_of(facts, program, place.scope)})
    uses_the_hosts = facts.active and program.install == facts.active.path and not program.tensile
    gets_files = (cause.id, cause.fix_by, after.cause) == ("tensile_missing", "site", "tensile") and uses_the_hosts
    return bool(after.runs or (gets_files and not program.framework))


def _for_logins(facts: Facts, policy: Policy, cause: Finding) -> Mapping[str, str]:
    from .environment import selection

    if cause.fix_by == "user":  # a new login has them already
        return facts.record.runtime.variables
    listed = [typed for workload in facts.workloads for typed in workload.typed_as]
    choice = selection.choice_for(facts, list(facts.services), listed, policy)
    is_refused = facts.record.choices.override == "never"
    return {} if is_refused else selection.choose(facts, choice, {}).variables


def for_reading(findings: Sequence[Finding]) -> list[Finding]:
    """Without those that follow from another, which its message then names. No pip command is given twice."""
    findings = list(
        {(each.id, each.severity, each.message, each.fix): each for each in findings}.values()
    )  # twin cards
    causes = {each.id: each for each in reversed(findings) if not each.follows_from}
    shown = []
    for finding in (each for each in findings if each.follows_from not in causes):
        effects = [each for each in findings if each.follows_from == finding.id and causes[finding.id] is finding]
        shown.append(replace(finding, message=f"{finding.message} {_in_words(effects)}") if effects else finding)
    return list(_with_each_pip_line_once(shown))


def _in_words(effects: Sequence[Finding]) -> str:
    programs = list(dict.fromkeys(each.subject for each in effects if each.subject_kind == "workload"))
    ids = ", ".join(dict.fromkeys(each.id for each in effects))
    stopped = f"This also stops {lists.some(programs, _MOST_PROGRAMS)}. " if programs else ""
    return f"{stopped}The fix clears {ids} too."


def _with_each_pip_line_once(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Such a line comes last in a fix, and is several hundred characters long."""
    given_for: dict[str, str] = {}
    for finding in findings:
        *others, last = finding.fix.split(_OR)
        if last in given_for:
            again = f"Run the pip command that is given for {given_for[last]}."
            yield replace(finding, fix=_OR.join([*others, again]))
            continue
        if " pip install " in last:
            given_for[last] = finding.id
        yield finding
