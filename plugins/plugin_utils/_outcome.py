"""How a host's run went, read from the variables that the playbooks leave for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ..module_utils._advice import smoke, smoke_trials
from ..module_utils._formats.text import urls
from ..module_utils._model.facts import Facts
from ..module_utils._model.findings import SubjectKind
from ..module_utils._model.gpus import Basis, Verdict
from ..module_utils._model.health.last_test import LastTest
from ..module_utils._model.plain import decode
from ..module_utils._model.programs import Trial
from . import _facts, _ledger

# The result of the task that gathers. A rescue puts its failure in its place.
RUN = "__rocm_run"
_STREAM_CHARACTERS = 300
Stop = Literal["failed", "unreachable", "deferred", "left"]
HostVerdict = Literal[Verdict, Stop, "uninstalled"]


class Failure(NamedTuple):
    """Why a host did not finish."""

    msg: str
    kind: Stop = "failed"
    has_facts: bool = False  # whether this run had gathered them by then


class Removal(NamedTuple):
    """What an uninstall has done to a host, in words."""

    removed: list[str]
    kept: list[str]
    is_whole: bool  # False in check mode, and where tags left a part out
    reboot_required: bool = False


class SmokeTest(NamedTuple):
    """The result of smoke_test. The report keeps its lists as the module gave them."""

    result: smoke.Result
    passed: bool
    user: str
    gpus: list[dict[str, object]]
    pytorch: list[dict[str, object]]
    fell_short: bool | None = None  # None in the reports of earlier releases, where all else had `passed`
    frameworks: list[dict[str, object]] | None = None  # with those of `pytorch`. None in earlier releases' reports
    programs: list[dict[str, object]] | None = None
    suspects: list[str] | None = None  # of a failure: what has changed, in sentences
    releases: list[dict[str, object]] | None = None  # those beside the main one
    groups: list[dict[str, object]] | None = None

    @property
    def has_failed(self) -> bool:
        """A test that was skipped has neither passed nor failed."""
        return not self.passed if self.fell_short is None else self.fell_short

    def fell_short_in(self, stage: smoke.Stage) -> bool:
        return self.has_failed and (stage.result == self.result or smoke_trials.has_failed(stage))

    def of_gpu(self, pci: str) -> smoke.Stage | None:
        return next((stage for _kind, name, stage in self.stages() if name == pci), None)

    def of_each_stage(self) -> list[tuple[str, str, smoke.Result]]:
        """A GPU's address, the name of a stage, and its result."""
        by_gpu = {str(gpu["pci"]): decode(dict[str, smoke.Stage], gpu["stages"], exact=False) for gpu in self.gpus}
        return [(pci, name, stage.result) for pci, stages in by_gpu.items() for name, stage in stages.items()]

    def stages(self) -> list[tuple[SubjectKind, str, smoke.Stage]]:
        """Each GPU's, then each framework's, then each program's, each extra release's, and each failed group's."""
        tested: list[tuple[SubjectKind, object, object]] = [("gpu", each["pci"], each) for each in self.gpus]
        tested += [("workload", each["path"], each) for each in self.frameworks or self.pytorch]
        tested += [("workload", each["name"], each) for each in self.programs or []]
        tested += [("path", each["path"], each) for each in self.releases or []]
        tested += [("account", each["name"], each) for each in self.groups or [] if each["result"] == "failed"]
        return [(kind, str(name), decode(smoke.Stage, each, exact=False)) for kind, name, each in tested]


class Outcome(NamedTuple):
    facts: Facts | None
    smoke: SmokeTest | None = None
    failure: Failure | None = None

    @property
    def verdict(self) -> HostVerdict:
        """The one that every output shows."""
        if self.failure:
            return self.failure.kind
        if self.facts is None or (self.smoke and self.smoke.has_failed):
            return "failed"
        return self.facts.verdict or "failed"

    @property
    def basis(self) -> Basis | None:
        """Of the verdict, where that is about the GPUs. A run without root leaves no record for the facts to go by."""
        facts, tested = self.facts, self.smoke
        if self.verdict == "failed" and tested and tested.has_failed:
            return "tried"
        if facts is None or self.verdict not in ("ready", "degraded", "blocked"):
            return None
        stages = [tested.of_gpu(gpu.pci) if tested else None for gpu in facts.compute_gpus]
        have_run = bool(stages) and all(stage and stage.result in smoke.HAS_RUN for stage in stages)
        return "tried" if have_run and self.verdict == "ready" else facts.basis


def read(variables: Mapping[str, Any], in_the_play: bool, ledger: Sequence[_ledger.Entry] = ()) -> Outcome:
    failure = kept_failure(variables, ledger)
    if failure is None and not in_the_play:
        failure = Failure("It left the play before the report.", has_facts=_has_gathered(variables))
    facts = variables.get("ansible_facts", {}).get("rocm")
    is_from_a_cache = failure is not None and not failure.has_facts
    return Outcome(
        facts=_after_test(_facts.revive(facts), variables) if _facts.are_whole(facts) and not is_from_a_cache else None,
        smoke=smoke_test(variables),
        failure=failure,
    )


def _after_test(facts: Facts, variables: Mapping[str, Any]) -> Facts:
    """The facts are not gathered again for a test that went as before, so they have the last run's times and speeds."""
    tested = variables.get("rocm_smoke_test_result", {})
    times = {trial.identity: trial.time for trial in decode(list[Trial], _facts.native(tested.get("trials") or []))}
    last_tests = decode(dict[str, LastTest | None], _facts.native(tested.get("last_tests") or {}))
    return replace(
        facts,
        last_passed=_facts.native(tested.get("last_passed")) or facts.last_passed,
        trials=[trial._replace(time=times.get(trial.identity, trial.time)) for trial in facts.trials],
        gpus=[replace(gpu, last_test=last_tests.get(gpu.pci, gpu.last_test)) for gpu in facts.gpus],
    )


def smoke_test(variables: Mapping[str, Any]) -> SmokeTest | None:
    tested = variables.get("rocm_smoke_test_result", {})
    return SmokeTest(*(_facts.native(tested.get(key)) for key in SmokeTest._fields)) if "gpus" in tested else None


def first_plan(variables: Mapping[str, Any]) -> dict[str, Any]:
    """That of the playbook's first task. Empty once the host has failed."""
    return dict(_facts.native(variables.get(RUN, {}).get("plan", {})))


def needs_a_new_login(variables: Mapping[str, Any]) -> bool:
    return bool(variables.get("__rocm_runtime_environment", {}).get("login_required"))


def play_of(variables: Mapping[str, Any]) -> str | None:
    """The play of ours that last worked on the host, if that was one that changes hosts."""
    play = variables.get(RUN, {}).get("play")
    return str(play) if play else None


def kept_failure(variables: Mapping[str, Any], ledger: Sequence[_ledger.Entry] = ()) -> Failure | None:
    kept = variables.get(RUN, {}).get("failure")
    if kept:
        return Failure(**_facts.native(kept))
    deferred = _ledger.deferred_on(ledger, variables["inventory_hostname"]) if ledger else None
    return Failure(deferred.reason, "deferred", _has_gathered(variables)) if deferred else None


def rescued_failure(variables: Mapping[str, Any], ledger: Sequence[_ledger.Entry] = ()) -> Failure:
    """The task that has just failed. In a loop, the items say why."""
    result = variables["ansible_failed_result"]
    items = [each for each in result.get("results", []) if isinstance(each, Mapping)]
    why = " ".join(_why(each) for each in items if each.get("failed")) or _why(result)
    failure = Failure(urls.hide(str(why or "A task failed.")), "failed", _has_gathered(variables))
    if any("host_unreachable" in each for each in (result, *items)):
        return failure._replace(kind="unreachable")
    if "host_left" in result:
        return failure._replace(kind="left")
    if "host_deferred" in result:
        return failure._replace(kind="deferred")
    # The smoke test comes last, and may have needed the very work that waits.
    deferred = kept_failure(variables, ledger) if smoke_test(variables) else None
    return deferred or failure


def _why(result: Mapping[str, Any]) -> str:
    """Where a module could not start, as when sudo refuses, the message is Ansible's and the cause is in its streams."""
    streams = (str(result.get(name) or "").strip()[-_STREAM_CHARACTERS:] for name in ("module_stdout", "module_stderr"))
    return " ".join(filter(None, (str(result.get("msg") or ""), *streams)))


def _has_gathered(variables: Mapping[str, Any]) -> bool:
    return "ansible_facts" in variables.get(RUN, {})
