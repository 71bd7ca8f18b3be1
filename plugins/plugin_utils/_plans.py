"""From the roles' variables and a host's facts to the arguments of each role's tasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..module_utils._advice import driver_plan, environment_plan, repositories, sdk_choice, sdk_plan, tensile_plan
from ..module_utils._advice.assessment import SEVERITIES
from ..module_utils._advice.routes import Policy
from ..module_utils._formats.errors import Refused
from ..module_utils._probe import system
from ..module_utils._probe.host import Host
from ..module_utils._probe.model import Facts
from ..module_utils._probe.state import Runtime
from ._packs import parse_checksum

Variables = dict[str, Any]
Plan = dict[str, Any]


def policy(variables: Variables) -> dict[str, Any]:
    return {
        name: variables[f"rocm_{name}"] for name in ("ignore_gpus", "ignore_findings", "use_integrated", "best_effort")
    }


def facts_arguments(variables: Variables) -> dict[str, Any]:
    users = [*variables["rocm_runtime_users"], *filter(None, [variables["rocm_smoke_test_user"]])]
    workloads = [*variables["rocm_workloads"], *variables["rocm_tensile_workloads"]]
    return {
        **policy(variables),
        "workloads": workloads,
        "scripts": variables["rocm_scripts"],
        "services": variables["rocm_runtime_services"],
        **({"users": users} if users else {}),
    }


def _named_targets(variables: Variables) -> list[str]:
    return tensile_plan.parse_targets(variables["rocm_tensile_targets"]) or []


def _is_served(facts: Facts, variables: Variables) -> bool:
    return bool(facts.compute_gpus or _named_targets(variables))


def _mirror(variables: Variables) -> repositories.Mirror:
    return repositories.Mirror(variables["rocm_sdk_mirror"] or "", variables["rocm_sdk_key_fingerprints"])


def _has_package_work(packages: Plan) -> bool:
    return bool(packages["work"] or packages["repository"] or packages["drop_repositories"])


def sdk(facts: Facts, variables: Variables) -> Plan:
    plan: Plan = {
        "link": None,
        "restore_link": False,
        "local_packages": [],
        "packages": sdk_plan.transaction(facts, "sdk"),
    }
    version = sdk_choice.parse_version(variables["rocm_sdk_version"])
    if variables["rocm_sdk_state"] == "absent":
        plan.update(packages=sdk_plan.removal(facts, "sdk"), restore_link=bool(facts.record.link))
    elif _is_served(facts, variables):
        options = {
            name: variables[f"rocm_sdk_{name}"]
            for name in ("source", "profile", "local_packages", "migrate", "remove_others", "allow_unsupported")
        }
        choice = sdk_choice.Choice(
            version=version, targets=_named_targets(variables), mirror=_mirror(variables), **options
        )
        plan.update(sdk_plan.plan(facts, choice), local_packages=choice.local_packages)
    plan["local_transaction"] = {**sdk_plan.transaction(facts, "sdk"), "work": True}
    plan["holds"] = bool(plan["local_packages"] or facts.record.holds)
    plan["work"] = _has_package_work(plan["packages"]) or any(plan[key] for key in ("link", "restore_link", "holds"))
    return plan


def driver(facts: Facts, variables: Variables) -> Plan:
    options = {
        name: variables[f"rocm_driver_{name}"]
        for name in ("source", "ppfeaturemask", "features_on", "features_off", "apu_memory", "replace")
    }
    if variables["rocm_driver_state"] == "absent":
        plan = driver_plan.removal(facts)
    elif _is_served(facts, variables):
        plan = driver_plan.plan(
            facts, driver_plan.Choice(mirror=_mirror(variables), policy=Policy(**policy(variables)), **options)
        )
    else:
        plan = {"mask": None, "ttm": None, "packages": sdk_plan.transaction(facts, "driver")}
    plan["package_work"] = _has_package_work(plan["packages"])
    if plan["packages"]["remove"]:
        plan["notes"] = ["AMD's DKMS driver will be removed. The kernel's own takes over at the next boot."]
    plan["work"] = bool(plan["mask"] or plan["ttm"] or plan["package_work"])
    why_no_reboot = driver_plan.why_no_reboot(facts, system.boot_id(Host()))
    return {**plan, "reboot": variables["rocm_driver_reboot"], "why_no_reboot": why_no_reboot}


def tensile(facts: Facts, variables: Variables) -> Plan:
    if variables["rocm_tensile_state"] == "absent":
        return tensile_plan.removal(facts)
    options = {name: variables[f"rocm_tensile_{name}"] for name in ("packs", "installs", "workloads", "verify")}
    targets = tensile_plan.parse_targets(variables["rocm_tensile_targets"])
    return tensile_plan.plan(facts, tensile_plan.Choice(targets, best_effort=variables["rocm_best_effort"], **options))


def _check_accounts(facts: Facts) -> None:
    unknown = [user.name for user in facts.users if not user.exists]
    if unknown:
        raise Refused(
            f"rocm_runtime_users or rocm_smoke_test_user: there is no account {', '.join(unknown)} on this host."
        )


def runtime(facts: Facts, variables: Variables) -> Plan:
    override = environment_plan.parse_override(variables["rocm_runtime_override"])
    is_set_up = facts.record.runtime != Runtime() or any(each.managed for each in facts.environment)
    if variables["rocm_runtime_state"] == "absent":
        return {
            "arguments": {"state": "absent", "restart_services": variables["rocm_runtime_restart_services"]}
            if is_set_up
            else None
        }
    if not _is_served(facts, variables) and not is_set_up:
        return {"arguments": None}
    _check_accounts(facts)
    unknown = [unit for unit, exists in facts.services.items() if not exists]
    if unknown:
        raise Refused(f"rocm_runtime_services: there is no systemd unit {', '.join(unknown)} on this host.")
    choice = environment_plan.Choice(
        override,
        variables["rocm_runtime_override_force"],
        variables["rocm_runtime_services"],
        variables["rocm_workloads"],
        _named_targets(variables),
        Policy(**policy(variables)),
    )
    arguments = environment_plan.plan(facts, choice)
    # With no account named anywhere, the facts judge the one that Ansible connects as, and it is the one to serve.
    users = variables["rocm_runtime_users"] or (
        [] if variables["rocm_smoke_test_user"] else [user.name for user in facts.users]
    )
    arguments.update(users=users, services=choice.services, restart_services=variables["rocm_runtime_restart_services"])
    return {"notes": arguments.pop("notes"), "warnings": arguments.pop("warnings"), "arguments": arguments}


def smoke_test(facts: Facts, variables: Variables) -> Plan:
    if variables["rocm_smoke_test_state"] == "absent":
        return {"arguments": {"state": "absent"} if facts.record.smoke else None}
    if not _is_served(facts, variables):
        return {"arguments": None}
    if variables["rocm_sdk_profile"] == "runtime" and not (facts.active and facts.active.compiler):
        return {"arguments": None, "notes": ["The runtime profile has no compiler, so there is no smoke test."]}
    _check_accounts(facts)
    user = variables["rocm_smoke_test_user"] or next(iter(variables["rocm_runtime_users"]), None)
    options = {name: variables[f"rocm_smoke_test_{name}"] for name in ("require", "timeout", "pytorch")}
    return {"arguments": {**policy(variables), **options, "targets": _named_targets(variables), "user": user}}


def report(facts: Facts, variables: Variables) -> Plan:
    threshold = variables["rocm_report_fail_on"]
    severe = SEVERITIES[: SEVERITIES.index(threshold) + 1] if threshold in SEVERITIES else ()
    return {
        "groups": [
            *dict.fromkeys(f"rocm_{gpu.gfx}" for gpu in facts.compute_gpus if gpu.gfx),
            f"rocm_verdict_{facts.verdict}",
        ],
        "severe": [f"{finding.id}: {finding.message}" for finding in facts.findings if finding.severity in severe],
    }


ROLES: dict[str, Callable[[Facts, Variables], Plan]] = {
    role.__name__: role for role in (sdk, driver, tensile, runtime, smoke_test)
}


def preflight(facts: Facts, variables: Variables, selected: Sequence[str] = tuple(ROLES)) -> Plan:
    """Make each selected role's plan once, so that what a later role would refuse stops the host before any change.

    `files` are those that the controller has to have.
    """
    plans = {name: make(name, facts, variables) for name in selected}
    adds_files = "tensile" in plans and _is_served(facts, variables) and variables["rocm_tensile_state"] == "present"
    packs = variables["rocm_tensile_packs"] if adds_files else []
    for pack in packs:
        if pack["checksum"]:
            parse_checksum(pack["checksum"])
    sources = [pack["src"].strip() for pack in packs if "://" not in pack["src"]]
    local_packages = plans["sdk"]["local_packages"] if "sdk" in plans else []
    return {"files": {"rocm_sdk_local_packages": local_packages, "rocm_tensile_packs": sources}}


PARTS: dict[str, Callable[[Facts, Variables], Plan]] = {"preflight": preflight, **ROLES, "report": report}


def make(part: str, facts: Facts, variables: Variables) -> Plan:
    if part in ROLES:
        facts.require_record()
    return PARTS[part](facts, variables)
