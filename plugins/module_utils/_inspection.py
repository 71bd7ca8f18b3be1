"""Observe a host, then judge it. This needs nothing from Ansible."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Sequence

from ._advice.assessment import assess
from ._advice.environment import current_settings
from ._advice.gpus import runtime
from ._advice.gpus.routes import Policy
from ._advice.programs import subjects
from ._formats.errors import Refused
from ._model.facts import SUBSETS, Facts
from ._model.findings import Finding
from ._model.programs import Workload
from ._probe.fs.host import ABSENT, Host
from ._probe.host_facts import gather
from ._probe.places.accounts import connecting_user
from ._probe.programs.discovery import Asked

if TYPE_CHECKING:
    from ._model.programs import Breakable
    from ._probe.places.caller import Caller


class Question(NamedTuple):
    users: Sequence[str] | None = None  # None: on a live host, the connecting account, unless that is root
    workloads: Sequence[str] = ()
    scripts: Sequence[str] = ()
    services: Sequence[str] = ()
    subsets: Sequence[str] = ("all",)
    policy: Policy = Policy()
    search_homes: bool = False
    discover: bool = True  # with no workload listed, judge the programs that are plainly there
    groups: Sequence[str] = ()
    caller: Caller | None = None
    environments: Sequence[str] = ()
    owners: Sequence[str] = ()
    search_breakable: bool = False  # before the first override, look for the programs that it would break


def inspect(host: Host, request: Question) -> Facts:
    users = _default_users(host) if request.users is None else request.users
    asked = Asked(
        users,
        request.workloads,
        request.subsets,
        request.scripts,
        request.services,
        request.search_homes,
        request.discover,
        request.groups,
        request.caller,
        request.environments,
        request.owners,
    )
    facts = assess(gather(host, asked), host.problems, request.policy)
    return replace(facts, breakable=_breakable(host, facts, request)) if request.search_breakable else facts


def inspect_workload(host: Host, typed: str, request: Question) -> tuple[Workload, list[Finding]]:
    """What a pattern matches comes as one workload."""
    from ._advice.programs.judge import runs_on
    from ._probe.programs.summary import summarize

    facts = inspect(host, request._replace(workloads=[typed], discover=False))
    listed = [each for each in facts.workloads if each.is_among([typed])]
    if host.problems.get(listed[0].path) is ABSENT:
        raise Refused(f"path: {listed[0].path} does not exist.")
    findings = list(dict.fromkeys(finding for each in listed for finding in subjects.of_workload(facts, each)))
    if len(listed) == 1:
        return listed[0], findings
    programs = [program for each in listed for program in each.programs]
    together = summarize(typed, programs, {each.path: each for each in facts.installs})
    return replace(together, runs_on=runs_on(facts, programs), typed_as=[typed]), findings


def _breakable(host: Host, facts: Facts, request: Question) -> Breakable | None:
    """A host is searched once. Later runs only read the programs again that were found then."""
    held, current = facts.record.runtime.held_back, current_settings.current_variables(facts)
    is_settled = any(map(runtime.is_override, current)) and not held.accounts
    needs_override = any(gpu.route == "override" for gpu in facts.compute_gpus)
    may_need_one = request.environments or needs_override or len(facts.gpus) > 1
    if is_settled or not may_need_one or not facts.has(*SUBSETS) or (host.live and os.geteuid() != 0):
        return None
    from ._advice.environment import selection  # a module is compiled anew on every call, so only when needed
    from ._model import programs
    from ._probe.places import held_back
    from ._probe.programs.breakable import Search

    choice = selection.choice_for(facts, request.services, request.workloads, request.policy)
    effect = selection.effect(facts, choice)
    if not (effect.overridden or effect.hidden):
        return None
    installs = [install.path for install in facts.installs if not install.workload and install.layout != "distro"]
    search = Search(host, effect.breaks, installs)
    if held.by and search.still_breaks(held.by):
        return programs.Breakable(held.by, {}, [])
    if selection.is_first(facts, choice, current):
        return search.everywhere(user.name for user in facts.users)
    known = held_back.programs(host)
    for_no_program = [name for name in held.accounts if known.get(name) == ""]
    found = search.again({name: known.get(name, "") for name in held.accounts if name not in for_no_program})
    return found._replace(for_no_program=for_no_program)


def _default_users(host: Host) -> list[str]:
    return [connecting_user()] if host.live and connecting_user() != "root" else []
