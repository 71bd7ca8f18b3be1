"""rocm_smoke_test: whether to test, and as whom."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._advice.python import builds
from ...module_utils._advice.smoke import NO_SDK, Level
from ...module_utils._model.facts import Facts
from . import shared
from .plan import RolePlan


class Variables(shared.Variables):
    rocm_smoke_test_state: shared.State
    rocm_smoke_test_require: Level
    rocm_smoke_test_timeout: int
    rocm_smoke_test_pytorch: list[str]


class SmokeTest(NamedTuple):
    state: shared.State | None = None
    user: str | None = None
    require: Level | None = None
    timeout: int | None = None
    targets: list[str] | None = None
    pytorch: list[str] | None = None
    owned_pytorch: list[str] | None = None
    ignore_gpus: list[str] | None = None
    ignore_findings: list[str] | None = None
    use_integrated: bool | None = None
    best_effort: bool | None = None
    sdk_wanted: bool | None = None
    python_mirror: str | None = None


@dataclass(frozen=True, kw_only=True)
class SmokeTestPlan(RolePlan):
    arguments: SmokeTest | None = None

    def has_work(self) -> bool:
        """It proves the host anew on every run."""
        return True


def plan(facts: Facts, variables: Variables) -> SmokeTestPlan:
    if variables["rocm_smoke_test_state"] == "absent":
        return SmokeTestPlan(arguments=SmokeTest(state="absent") if facts.record.smoke else None)
    if not shared.needs_rocm(facts, variables):
        return SmokeTestPlan()
    policy, has_compiler = shared.policy(variables), bool(facts.active and facts.active.compiler)
    with_torch = _declared_with_torch(facts, variables)
    if policy.sdk_wanted and variables["rocm_sdk_profile"] == "runtime" and not has_compiler:
        if not with_torch:
            return SmokeTestPlan(notes=["The runtime profile has no compiler, so there is no smoke test."])
        policy = policy._replace(sdk_wanted=False)
    shared.require_accounts(facts)
    arguments = SmokeTest(
        user=variables["rocm_smoke_test_user"] or next(iter(variables["rocm_runtime_users"]), None),
        require=variables["rocm_smoke_test_require"],
        timeout=variables["rocm_smoke_test_timeout"],
        targets=shared.named_targets(variables),
        pytorch=variables["rocm_smoke_test_pytorch"],
        owned_pytorch=with_torch,
        **policy._asdict(),
    )
    return SmokeTestPlan(arguments=arguments, notes=[] if policy.sdk_wanted or has_compiler else [NO_SDK])


def _declared_with_torch(facts: Facts, variables: Variables) -> list[str]:
    """One that is named in rocm_smoke_test_pytorch too is tested as that says."""
    named = [path.rstrip("/") for path in variables["rocm_smoke_test_pytorch"]]
    places = [each.path for each in (facts.python.environments if facts.python else []) if each.declared_as]
    programs = filter(None, (builds.program_in(facts, path, "torch") for path in places if path not in named))
    return [each.path for each in programs if each.platform == "rocm"]
