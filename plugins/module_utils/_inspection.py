"""Observe a host, then judge it. This needs nothing from Ansible."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from ._advice import subjects
from ._advice.assessment import assess
from ._advice.routes import Policy
from ._formats.errors import Refused
from ._probe.accounts import connecting_user
from ._probe.host import Host
from ._probe.model import Facts, Finding, Workload
from ._probe.survey import survey


class Request(NamedTuple):
    users: Sequence[str] | None = None  # None: on a live host, the connecting account, unless that is root
    workloads: Sequence[str] = ()
    scripts: Sequence[str] = ()
    services: Sequence[str] = ()
    subsets: Sequence[str] = ("all",)
    policy: Policy = Policy()


def inspect(host: Host, request: Request) -> Facts:
    users = _default_users(host) if request.users is None else request.users
    observed = survey(host, users, request.workloads, request.subsets, request.scripts, request.services)
    return assess(observed, host.problems, request.policy)


def inspect_workload(host: Host, typed: str, request: Request) -> tuple[Workload, list[Finding]]:
    path = host.absolute(typed)
    if not host.exists(path) and not host.problems:
        raise Refused(f"path: {path} does not exist.")
    facts = inspect(host, request._replace(workloads=[path]))
    return facts.workloads[0], subjects.of_workload(facts, facts.workloads[0])


def _default_users(host: Host) -> list[str]:
    return [connecting_user()] if host.live and connecting_user() != "root" else []
