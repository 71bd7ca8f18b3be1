"""rocm_smoke_test: whether to test, and as whom."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._advice import smoke_trials
from ...module_utils._advice.python import builds
from ...module_utils._advice.smoke import NO_SDK, Level
from ...module_utils._formats.errors import Refused
from ...module_utils._formats.text import lab_programs
from ...module_utils._model.facts import Facts
from . import shared
from .plan import RolePlan

PROGRAMS = "rocm_smoke_test_programs"
# A plan is printed with -v, and a command may hold a key. The action puts the list in the place of this.
PROGRAMS_LABEL = f"(kept in {PROGRAMS})"


class Variables(shared.Variables):
    rocm_smoke_test_state: shared.State
    rocm_smoke_test_require: Level
    rocm_smoke_test_timeout: int
    rocm_smoke_test_pytorch: list[str]
    rocm_smoke_test_accept_speed: bool


class SmokeTest(NamedTuple):
    state: shared.State | None = None
    user: str | None = None
    groups: list[str] | None = None
    require: Level | None = None
    timeout: int | None = None
    targets: list[str] | None = None
    pytorch: list[str] | None = None
    owned_pytorch: list[str] | None = None
    owned_frameworks: dict[str, list[str]] | None = None
    programs: str | None = None
    accept_speed: bool | None = None
    asker: str | None = None
    ignore_gpus: list[str] | None = None
    ignore_findings: list[str] | None = None
    use_integrated: bool | None = None
    best_effort: bool | None = None
    sdk_wanted: bool | None = None
    python_mirror: str | None = None
    slurm_wanted: bool | None = None


@dataclass(frozen=True, kw_only=True)
class SmokeTestPlan(RolePlan):
    arguments: SmokeTest | None = None
    has_incidents: bool = False  # a pass can clear one, so the facts are gathered again

    def has_work(self) -> bool:
        """It proves the host anew on every run."""
        return True


def plan(facts: Facts, variables: Variables) -> SmokeTestPlan:
    if variables["rocm_smoke_test_state"] == "absent":
        return SmokeTestPlan(arguments=SmokeTest(state="absent") if facts.record.smoke else None)
    programs = lab_programs.parse(variables["rocm_smoke_test_programs"], PROGRAMS)
    if not shared.needs_rocm(facts, variables):
        return SmokeTestPlan()
    policy, has_compiler = shared.policy(variables), bool(facts.active and facts.active.compiler)
    declared = _declared_frameworks(facts, variables)
    if policy.sdk_wanted and variables["rocm_sdk_profile"] == "runtime" and not has_compiler:
        policy = policy._replace(sdk_wanted=False)
    shared.require_accounts(facts)
    _require_ordinary_accounts(facts, programs, shared.smoke_test_user(variables))
    others = {path: [name for name in names if name != "torch"] for path, names in declared.items()}
    arguments = SmokeTest(
        user=shared.smoke_test_user(variables),
        groups=variables["rocm_runtime_groups"] if variables["rocm_runtime_state"] == "present" else [],
        require=variables["rocm_smoke_test_require"],
        timeout=variables["rocm_smoke_test_timeout"],
        targets=shared.named_targets(variables),
        pytorch=variables["rocm_smoke_test_pytorch"],
        owned_pytorch=[path for path, names in declared.items() if "torch" in names],
        owned_frameworks={path: names for path, names in others.items() if names},
        programs=PROGRAMS_LABEL if programs else None,
        accept_speed=variables["rocm_smoke_test_accept_speed"],
        asker="role",
        **policy._asdict(),
    )
    notes = [] if policy.sdk_wanted or has_compiler else [NO_SDK]
    return SmokeTestPlan(arguments=arguments, has_incidents=bool(facts.incidents), notes=notes)


def _require_ordinary_accounts(facts: Facts, programs: list[lab_programs.LabProgram], default: str | None) -> None:
    for program in programs:
        account = program.user or default or facts.connected_as or "root"
        why_not = smoke_trials.why_not_as(account, facts.tester_uids.get(account))
        if why_not:
            raise Refused(f"{PROGRAMS}: entry {program.number}: {why_not}")


def _declared_frameworks(facts: Facts, variables: Variables) -> dict[str, list[str]]:
    """The ROCm builds in each environment. A PyTorch that rocm_smoke_test_pytorch names too is tested as that says."""
    named = [(path.rstrip("/"), "torch") for path in variables["rocm_smoke_test_pytorch"]]
    places = [each.path for each in (facts.python.environments if facts.python else []) if each.declared_as]
    found = {
        path: [program.name for program in builds.on_rocm(facts, path) if (path, program.name) not in named]
        for path in places
    }
    return {path: names for path, names in found.items() if names}
