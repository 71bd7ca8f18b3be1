"""Observe a host, then judge it. This needs nothing from Ansible."""

from __future__ import annotations

import os
from dataclasses import replace

from ._advice.assessment import assess
from ._advice.environment import cdi, current_settings
from ._advice.gpus import runtime
from ._advice.programs import subjects
from ._formats.errors import Refused
from ._model.facts import SUBSETS, Facts
from ._model.findings import Finding
from ._model.managed import TRIALS_FILE
from ._model.programs import Breakable, Recalled, Workload
from ._probe.asked import Asked
from ._probe.crashes import attempt
from ._probe.fs.host import ABSENT, Host
from ._probe.host_facts import gather
from ._probe.places.accounts import connecting_user


def inspect(host: Host, asked: Asked) -> Facts:
    """Facts to act on, for which the cards' health does not count. They are refused if a probe has crashed."""
    facts = inspect_to_report(host, asked._replace(with_health=False))
    facts.require_known()
    return facts


def inspect_to_report(host: Host, asked: Asked) -> Facts:
    """All that can be known, also after a crash."""

    def describe_containers(facts: Facts) -> Facts:
        return cdi.with_containers(facts, asked.policy)

    def search_breakable(facts: Facts) -> Facts:
        return replace(facts, breakable=_breakable(host, facts, asked))

    def recall_changes(facts: Facts) -> Facts:
        from . import _history  # a module is compiled anew on every call, so only when needed

        return _history.add_to(host, facts, asked.caller.user.name if asked.caller else None)

    if host.capture:
        from ._probe import captured_question

        asked = captured_question.in_the_stead_of(asked, host.capture)
    if asked.users is None:
        asked = asked._replace(users=_default_users(host))
    facts = gather(host, asked)
    facts = replace(facts, root="/" if host.was_live else host.root)  # a running system's devices have to be there
    facts = assess(facts, host.problems, asked.policy, _recalled(host, facts, asked))
    facts = attempt(facts, describe_containers, gives=["gpus"], needs=["gpus"])
    if asked.with_trials and asked.with_health and (facts.gpus or facts.record.smoke):
        facts = attempt(facts, recall_changes, gives=[])
    if asked.search_breakable and not host.capture:
        facts = attempt(facts, search_breakable, gives=["breakable"])
    facts = replace(facts, root=host.root)
    return replace(facts, verdict="degraded") if facts.not_known and facts.verdict == "ready" else facts


def inspect_workload(host: Host, typed: str, asked: Asked) -> tuple[Workload, list[Finding]]:
    """What a pattern matches comes as one workload."""
    from ._advice.programs.judge import runs_on
    from ._probe.programs.summary import summarize

    facts = inspect(host, asked._replace(workloads=[typed], discover=False))
    listed = [each for each in facts.workloads if each.is_among([typed])]
    if host.problems.get(listed[0].path) is ABSENT:
        raise Refused(f"path: {listed[0].path} does not exist.")
    findings = list(dict.fromkeys(finding for each in listed for finding in subjects.of_workload(facts, each)))
    if len(listed) == 1:
        return listed[0], findings
    programs = [program for each in listed for program in each.programs]
    together = summarize(typed, programs, {each.path: each for each in facts.installs})
    return replace(together, runs_on=runs_on(facts, programs), typed_as=[typed]), findings


def _recalled(host: Host, facts: Facts, asked: Asked) -> list[Recalled]:
    """Only a whole look can tell whether a trial's grounds are the same. Nothing that fails here costs a finding."""
    quiet = Host(host.root)
    if not (asked.with_trials and facts.has(*SUBSETS) and not facts.not_known and quiet.exists(TRIALS_FILE)):
        return []
    from ._probe import trials  # a module is compiled anew on every call, so only when needed

    return trials.recall(quiet, facts, asked)


def _breakable(host: Host, facts: Facts, asked: Asked) -> Breakable | None:
    """A host is searched once. Later runs only read the programs again that were found then."""
    held, current = facts.record.runtime.held_back, current_settings.current_variables(facts)
    is_settled = any(map(runtime.is_override, current)) and not held.accounts
    needs_override = any(gpu.route == "override" for gpu in facts.compute_gpus)
    may_need_one = asked.environments or needs_override or len(facts.gpus) > 1
    if is_settled or not may_need_one or not facts.has(*SUBSETS) or (host.live and os.geteuid() != 0):
        return None
    from ._advice.environment import selection  # a module is compiled anew on every call, so only when needed
    from ._probe.places import held_back
    from ._probe.programs.breakable import Search

    choice = selection.choice_for(facts, asked.services, asked.workloads, asked.policy)
    effect = selection.effect(facts, choice)
    if not (effect.overridden or effect.hidden):
        return None
    installs = [install.path for install in facts.installs if not install.workload and install.layout != "distro"]
    search = Search(host, effect.breaks, installs)
    if held.by and search.still_breaks(held.by):
        return Breakable(held.by, {}, [])
    if selection.is_first(facts, choice, current):
        return search.everywhere(user.name for user in facts.users)
    known = held_back.programs(host)
    for_no_program = [name for name in held.accounts if known.get(name) == ""]
    found = search.again({name: known.get(name, "") for name in held.accounts if name not in for_no_program})
    return found._replace(for_no_program=for_no_program)


def _default_users(host: Host) -> list[str]:
    return [connecting_user()] if host.live and connecting_user() != "root" else []
