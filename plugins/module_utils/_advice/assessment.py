"""Turns what was observed into routes, findings and verdicts."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from .._model.facts import Facts
from .._model.gpus import Verdict
from .._model.policy import Policy
from .._model.programs import Recalled
from .._probe import crashes
from .._probe.fs.host import Problem
from . import site_limits, symptoms, verdicts
from .gpus import cards, routes
from .programs import trials
from .rules.areas import rules_for
from .rules.rule import Rule


def assess(facts: Facts, problems: dict[str, Problem], policy: Policy, recalled: Sequence[Recalled] = ()) -> Facts:
    def find_routes(facts: Facts) -> Facts:
        facts = replace(facts, installs=routes.with_lead(facts, policy))
        facts = replace(facts, gpus=routes.assign(facts, policy))
        return replace(facts, missing_gpus=cards.gone_cards(facts, policy))

    def weigh_trials(facts: Facts) -> Facts:
        from .programs import overruling

        return overruling.with_trials(facts, recalled)

    def mark_symptoms(facts: Facts) -> Facts:
        return symptoms.mark(facts, policy)

    facts = replace(
        facts, sdk_wanted=policy.sdk_wanted, slurm_wanted=policy.slurm_wanted, best_effort=policy.best_effort
    )
    facts = crashes.attempt(facts, find_routes, gives=["gpus"])
    if facts.python:
        from .python.wheel_indexes import parse_mirror

        facts = replace(facts, python=facts.python._replace(mirror=parse_mirror(policy.python_mirror)[0]))
    if facts.workloads:
        facts = crashes.attempt(facts, _judge_programs, gives=["workloads"], needs=["gpus"])
    if recalled:
        facts = crashes.attempt(facts, weigh_trials, gives=["trials"], needs=["gpus", "workloads"])
    return crashes.attempt(conclude(facts, rules_for(facts), problems, policy), mark_symptoms, gives=[])


def _judge_programs(facts: Facts) -> Facts:
    from .programs import judge  # a module is compiled anew on every call, so only when needed

    if any(each.through_run for each in facts.programs):
        from .environment import launching

        facts = replace(facts, workloads=[launching.as_it_is_run(facts, each) for each in facts.workloads])
    return replace(facts, workloads=[judge.answered(facts, each) for each in facts.workloads])


def conclude(facts: Facts, rules: list[Rule], problems: dict[str, Problem], policy: Policy) -> Facts:
    """The findings and the verdicts, once the GPUs have their routes and the programs their answers."""
    raised = verdicts.findings_of(trials.as_shown(facts), rules, problems, policy)
    findings = site_limits.within_limits(facts, [each for each in raised if not trials.disprove(facts, each)])
    if_none: Verdict | None = "ready" if facts.subsets == ["all"] else None  # a partial look proves nothing
    return trials.with_bases(verdicts.with_verdicts(facts, findings, if_none))
