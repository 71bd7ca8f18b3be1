"""rocm_runtime: the variables and the access to the devices, for logins, services, jobs and containers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...module_utils._advice.environment import cdi, environment_plan, extra_variables, jobs, modules, selection
from ...module_utils._advice.environment.environment_plan import UnitEnvironment
from ...module_utils._formats.errors import Refused
from ...module_utils._model.cluster import ENGINES, CdiDevice
from ...module_utils._model.facts import Facts
from ...module_utils._model.installs import Module
from ...module_utils._model.state import Builds, Choices, HeldBack, Runtime
from . import shared
from .plan import Call, RolePlan

_YES, _NO = ("true", "yes", "on", "y", "t", "1"), ("false", "no", "off", "n", "f", "0")


class Variables(shared.Variables):
    rocm_runtime_override_force: bool
    rocm_runtime_variables: dict[object, object]
    rocm_runtime_restart_services: bool
    rocm_runtime_exclusive: bool
    rocm_runtime_command: bool
    rocm_runtime_slurm: object
    rocm_runtime_cdi: object
    rocm_runtime_modules: object


class RuntimeEnvironment(NamedTuple):
    restart_services: bool
    state: shared.State | None = None
    variables: dict[str, str] | None = None
    extra_variables: dict[str, str | None] | None = None
    path: list[str] | None = None
    library_paths: list[str] | None = None
    users: list[str] | None = None
    groups: list[str] | None = None
    services: list[str] | None = None
    cards: dict[str, str] | None = None
    withheld: str | None = None
    service_variables: dict[str, UnitEnvironment] | None = None
    builds: Builds | None = None
    held_back: HeldBack | None = None
    held_for: dict[str, str] | None = None
    admit: list[str] | None = None
    exclusive: bool | None = None
    choices: Choices | None = None
    command: bool | None = None
    slurm: bool | None = None
    gres_lines: list[str] | None = None
    cdi: bool | None = None
    cdi_devices: list[CdiDevice] | None = None
    modules: list[Module] | None = None


class _Options(NamedTuple):
    wanted: RuntimeEnvironment


@dataclass(frozen=True, kw_only=True)
class RuntimePlan(RolePlan):
    arguments: RuntimeEnvironment | None = None

    def has_work(self) -> bool:
        return False

    def checks(self) -> list[Call]:
        return [Call("gpulab.rocm.runtime_environment", _Options(self.arguments))] if self.arguments else []


def plan(facts: Facts, variables: Variables) -> RuntimePlan:
    override = selection.parse_override(variables["rocm_runtime_override"])
    restart = variables["rocm_runtime_restart_services"]
    record = facts.record
    is_set_up = record.runtime != Runtime() or any(each.managed for each in facts.environment)
    is_set_up = is_set_up or bool(record.command or record.admitted or record.choices != Choices())
    if variables["rocm_runtime_state"] == "absent":
        return RuntimePlan(
            arguments=RuntimeEnvironment(restart, state="absent") if is_set_up or record.placed else None
        )
    extra = extra_variables.parse(variables["rocm_runtime_variables"])
    serves_slurm = _runs_the_command(variables, "rocm_runtime_slurm", "the prolog", facts.slurm is not None)
    has_modules = _runs_the_command(variables, "rocm_runtime_modules", "a module", bool(facts.system.module_system))
    engines = facts.containers.engines if facts.containers else []
    reads_cdi = any(ENGINES[name].reads_our_cdi for name in engines)
    serves_containers = _is_on(variables["rocm_runtime_cdi"], "rocm_runtime_cdi", reads_cdi)
    if not shared.needs_rocm(facts, variables) and not is_set_up:
        # slurm.conf names one prolog for all nodes, so one with no GPU needs the file too.
        only_slurm = RuntimeEnvironment(restart, slurm=serves_slurm, gres_lines=[])
        return RuntimePlan(arguments=only_slurm if serves_slurm or record.placed else None)
    shared.require_accounts(facts)
    _require_groups(facts)
    _require_services(facts)
    listed = shared.listed_programs(variables)
    automatic = selection.choice_for(facts, variables["rocm_runtime_services"], listed, shared.policy(variables))
    choice = automatic._replace(
        override=override,
        force=variables["rocm_runtime_override_force"],
        targets=shared.named_targets(variables),
        extra_variables=extra,
    )
    wanted = environment_plan.plan(facts, choice)
    offer = modules.offer(facts) if has_modules else modules.Offer([], [])
    arguments = RuntimeEnvironment(
        restart_services=restart,
        variables=wanted.variables,
        extra_variables=extra,
        path=wanted.path,
        library_paths=wanted.library_paths,
        users=_users(facts, variables),
        groups=wanted.groups,
        services=variables["rocm_runtime_services"],
        cards=wanted.cards,
        withheld=wanted.withheld,
        service_variables=wanted.units,
        builds=wanted.builds,
        held_back=wanted.held_back,
        held_for=wanted.held_for,
        admit=variables["rocm_runtime_groups"],
        exclusive=variables["rocm_runtime_exclusive"],
        choices=wanted.choices,
        command=variables["rocm_runtime_command"],
        slurm=serves_slurm,
        gres_lines=jobs.gres_file(facts) if serves_slurm and not wanted.is_blind else None,
        cdi=serves_containers,
        cdi_devices=cdi.devices(facts, wanted.choices) if serves_containers and not wanted.is_blind else None,
        modules=offer.modules,
    )
    return RuntimePlan(arguments=arguments, notes=wanted.notes, warnings=[*wanted.warnings, *offer.warnings])


def _is_on(typed: object, name: str, if_auto: bool) -> bool:
    word = str(typed).strip().strip("'\"").lower()
    if word not in ("auto", *_YES, *_NO):
        raise Refused(f"{name}: {typed!r} is not auto, true or false.")
    return if_auto if word == "auto" else word in _YES


def _runs_the_command(
    variables: Variables, name: Literal["rocm_runtime_slurm", "rocm_runtime_modules"], what: str, is_installed: bool
) -> bool:
    """Whether to provide something that is of no use without gpulab-rocm."""
    has_command = variables["rocm_runtime_command"]
    is_on = _is_on(variables[name], name, has_command and is_installed)
    if is_on and not has_command:
        raise Refused(f"{name}: {what} runs gpulab-rocm, so it needs rocm_runtime_command: true.")
    return is_on


def _require_groups(facts: Facts) -> None:
    """One that was admitted before may only be out of reach, with its directory down."""
    unknown = [each.name for each in facts.groups if each.gid is None and each.name not in facts.record.admitted]
    if unknown:
        raise Refused(f"rocm_runtime_groups: there is no group {', '.join(unknown)} on this host.")


def _require_services(facts: Facts) -> None:
    unknown = [unit for unit, exists in facts.services.items() if not exists]
    if unknown:
        raise Refused(f"rocm_runtime_services: there is no systemd unit {', '.join(unknown)} on this host.")


def _users(facts: Facts, variables: Variables) -> list[str]:
    """With no account named anywhere, the facts judge the one that Ansible connects as, and it joins the groups."""
    if variables["rocm_runtime_users"] or variables["rocm_smoke_test_user"]:
        return variables["rocm_runtime_users"]
    return [user.name for user in facts.users]
