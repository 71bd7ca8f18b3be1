"""The variables that several plans read, and what follows from them."""

from __future__ import annotations

from contextlib import suppress
from typing import Literal, TypedDict

from ...module_utils._advice import tensile_plan
from ...module_utils._advice.environment import selection
from ...module_utils._advice.python import wheel_indexes
from ...module_utils._advice.sdk.package_names import Profile
from ...module_utils._advice.sdk.repositories import Mirror
from ...module_utils._advice.sdk.sdk_choice import Source, parse_version
from ...module_utils._formats.errors import Refused
from ...module_utils._model.facts import Facts
from ...module_utils._model.policy import Policy, WantedSdk
from ...module_utils._probe.asked import Asked
from . import python_variables
from .plan import for_tasks

State = Literal["present", "absent"]
NO = ("false", "no", "off", "n", "f", "0")
_NO_OPTIONS = ("policy", "subsets", "discover", "pythons", "with_trials", "with_health")


class Variables(TypedDict):
    rocm_workloads: list[str]
    rocm_search_homes: bool
    rocm_scripts: list[str]
    rocm_ignore_gpus: list[str]
    rocm_ignore_findings: list[str]
    rocm_use_integrated: bool
    rocm_best_effort: bool
    rocm_sdk_state: State
    rocm_sdk_version: object
    rocm_sdk_allow_unsupported: bool
    rocm_sdk_source: Literal[Source, "none"]
    rocm_sdk_profile: Profile
    rocm_sdk_mirror: str
    rocm_sdk_key_fingerprints: list[str]
    rocm_python_environments: list[python_variables.Entry]
    rocm_python_mirror: str
    rocm_tensile_targets: object
    rocm_tensile_workloads: list[str]
    rocm_runtime_state: State
    rocm_runtime_override: object
    rocm_runtime_users: list[str]
    rocm_runtime_groups: list[str]
    rocm_runtime_services: list[str]
    rocm_runtime_slurm: object
    rocm_smoke_test_user: str
    rocm_smoke_test_programs: list[dict[str, object]]


def asked(variables: Variables) -> Asked:
    """The facts cover what any role names. Only where no account and no group is, the one that Ansible connects as."""
    users = list(filter(None, [*variables["rocm_runtime_users"], variables["rocm_smoke_test_user"]]))
    declared = python_variables.parse(variables["rocm_python_environments"])
    return Asked(
        users=users if users or variables["rocm_runtime_groups"] else None,
        groups=variables["rocm_runtime_groups"],
        workloads=listed_programs(variables),
        environments=[each.path for each in declared],
        owners=[name for each in declared for name in each.accounts],
        testers=_testers(variables),
        search_homes=variables["rocm_search_homes"],
        search_breakable=_may_set_an_override_unasked(variables),
        scripts=variables["rocm_scripts"],
        services=variables["rocm_runtime_services"],
        policy=policy(variables),
        named_sdk=_named_sdk(variables),
    )


def _named_sdk(variables: Variables) -> WantedSdk | None:
    """None where the roles would install no release by that name. `doctor` goes on with one that is not understood."""
    source = variables["rocm_sdk_source"]
    if source == "none" or variables["rocm_sdk_state"] == "absent":
        return None
    try:
        version = parse_version(variables["rocm_sdk_version"])
    except Refused as error:
        return WantedSdk(error=str(error))
    return WantedSdk(version, source, variables["rocm_sdk_allow_unsupported"]) if version else None


def smoke_test_user(variables: Variables) -> str | None:
    """None is the account that Ansible connects as."""
    return variables["rocm_smoke_test_user"] or next(iter(variables["rocm_runtime_users"]), None)


def _testers(variables: Variables) -> list[str]:
    """An entry that is not understood is refused by the role's own plan."""
    named = (str(entry.get("user") or "").strip() for entry in variables["rocm_smoke_test_programs"])
    return list(filter(None, (name or smoke_test_user(variables) for name in named)))


def facts_options(variables: Variables) -> dict[str, object]:
    """The same, as the options of rocm_facts."""
    flat = asked(variables)._asdict() | policy(variables)._asdict()
    return {name: for_tasks(value) for name, value in flat.items() if value is not None and name not in _NO_OPTIONS}


def listed_programs(variables: Variables) -> list[str]:
    return [*variables["rocm_workloads"], *variables["rocm_tensile_workloads"]]


def _may_set_an_override_unasked(variables: Variables) -> bool:
    """A value that is not understood is refused by the role's own plan."""
    with suppress(Refused):
        is_automatic = selection.parse_override(variables["rocm_runtime_override"]) == "auto"
        return is_automatic and variables["rocm_runtime_state"] == "present"
    return False


def policy(variables: Variables) -> Policy:
    return Policy(
        ignore_gpus=variables["rocm_ignore_gpus"],
        ignore_findings=variables["rocm_ignore_findings"],
        use_integrated=variables["rocm_use_integrated"],
        best_effort=variables["rocm_best_effort"],
        sdk_wanted=variables["rocm_sdk_source"] != "none",
        python_mirror=wheel_indexes.parse_mirror(variables["rocm_python_mirror"])[0],
        slurm_wanted=str(variables["rocm_runtime_slurm"]).strip().strip("'\"").lower() not in NO,
    )


def mirror(variables: Variables) -> Mirror:
    return Mirror(variables["rocm_sdk_mirror"], variables["rocm_sdk_key_fingerprints"])


def named_targets(variables: Variables) -> list[str]:
    return tensile_plan.parse_targets(variables["rocm_tensile_targets"]) or []


def needs_rocm(facts: Facts, variables: Variables) -> bool:
    """A host without a compute GPU is passed over, unless targets are named for it."""
    return bool(facts.compute_gpus or named_targets(variables))


def require_accounts(facts: Facts) -> None:
    unknown = [user.name for user in facts.users if not user.exists]
    if unknown:
        raise Refused(
            f"rocm_runtime_users or rocm_smoke_test_user: there is no account {', '.join(unknown)} on this host."
        )
