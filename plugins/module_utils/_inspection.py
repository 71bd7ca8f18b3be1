"""Observe a host, then judge it. This needs nothing from Ansible."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Sequence

from ._advice import subjects
from ._advice.assessment import assess
from ._advice.routes import Policy
from ._formats.errors import Refused
from ._probe.accounts import connecting_user
from ._probe.discovery import Asked
from ._probe.host import ABSENT, Host
from ._probe.model import Facts, Finding, Workload
from ._probe.survey import survey

if TYPE_CHECKING:
    from ._probe.caller import Caller


class Request(NamedTuple):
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


def inspect(host: Host, request: Request) -> Facts:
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
    return assess(survey(host, asked), host.problems, request.policy)


def inspect_workload(host: Host, typed: str, request: Request) -> tuple[Workload, list[Finding]]:
    """What a pattern matches comes as one workload."""
    from ._advice.judge import runs_on
    from ._probe.summary import summarize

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


def _default_users(host: Host) -> list[str]:
    return [connecting_user()] if host.live and connecting_user() != "root" else []
