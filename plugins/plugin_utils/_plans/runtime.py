"""rocm_runtime: the variables, search paths and group memberships."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._advice import environment_plan, selection
from ...module_utils._formats.errors import Refused
from ...module_utils._probe.model import Facts
from ...module_utils._probe.state import Runtime
from . import shared
from .plan import Call, RolePlan


class Variables(shared.Variables):
    rocm_runtime_state: shared.State
    rocm_runtime_override_force: bool
    rocm_runtime_restart_services: bool


class RuntimeEnvironment(NamedTuple):
    restart_services: bool
    state: shared.State | None = None
    variables: dict[str, str] | None = None
    path: list[str] | None = None
    library_paths: list[str] | None = None
    users: list[str] | None = None
    groups: list[str] | None = None
    services: list[str] | None = None
    cards: dict[str, str] | None = None
    withheld: str | None = None


@dataclass(frozen=True, kw_only=True)
class RuntimePlan(RolePlan):
    arguments: RuntimeEnvironment | None = None

    def has_work(self) -> bool:
        return False

    def checks(self) -> list[Call]:
        return [Call("gpulab.rocm.runtime_environment", self.arguments)] if self.arguments else []


def plan(facts: Facts, variables: Variables) -> RuntimePlan:
    override = selection.parse_override(variables["rocm_runtime_override"])
    restart = variables["rocm_runtime_restart_services"]
    is_set_up = facts.record.runtime != Runtime() or any(each.managed for each in facts.environment)
    if variables["rocm_runtime_state"] == "absent":
        return RuntimePlan(arguments=RuntimeEnvironment(restart, state="absent") if is_set_up else None)
    if not shared.needs_rocm(facts, variables) and not is_set_up:
        return RuntimePlan()
    shared.require_accounts(facts)
    _require_services(facts)
    choice = selection.Choice(
        override=override,
        force=variables["rocm_runtime_override_force"],
        services=variables["rocm_runtime_services"],
        workloads=variables["rocm_workloads"],
        targets=shared.named_targets(variables),
        policy=shared.policy(variables),
    )
    wanted = environment_plan.plan(facts, choice)
    arguments = RuntimeEnvironment(
        restart_services=restart,
        variables=wanted.variables,
        path=wanted.path,
        library_paths=wanted.library_paths,
        users=_users(facts, variables),
        groups=wanted.groups,
        services=variables["rocm_runtime_services"],
        cards=wanted.cards,
        withheld=wanted.withheld,
    )
    return RuntimePlan(arguments=arguments, notes=wanted.notes, warnings=wanted.warnings)


def _require_services(facts: Facts) -> None:
    unknown = [unit for unit, exists in facts.services.items() if not exists]
    if unknown:
        raise Refused(f"rocm_runtime_services: there is no systemd unit {', '.join(unknown)} on this host.")


def _users(facts: Facts, variables: Variables) -> list[str]:
    """With no account named anywhere, the facts judge the one that Ansible connects as, and it joins the groups."""
    if variables["rocm_runtime_users"] or variables["rocm_smoke_test_user"]:
        return variables["rocm_runtime_users"]
    return [user.name for user in facts.users]
