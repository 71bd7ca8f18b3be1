"""How a host's run went, read from the variables that the playbooks leave for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..module_utils._advice import smoke
from ..module_utils._formats import urls
from ..module_utils._probe.model import Facts
from . import _facts

# The result of the task that gathers. A rescue puts the result of keep_failure in its place.
_RUN = "__rocm_run"


class Failure(NamedTuple):
    msg: str
    unreachable: bool = False
    has_facts: bool = False  # whether this run had gathered them by then


class SmokeTest(NamedTuple):
    """The result of smoke_test. The report keeps `gpus` and `pytorch` as the module gave them."""

    result: smoke.Result
    passed: bool
    user: str
    gpus: list[dict[str, object]]
    pytorch: list[dict[str, object]]

    def of_gpu(self, pci: str) -> smoke.Stage | None:
        return next((_facts.build(smoke.Stage, each) for each in self.gpus if each["pci"] == pci), None)


class Outcome(NamedTuple):
    facts: Facts | None
    smoke: SmokeTest | None = None
    failure: Failure | None = None


def read(variables: Mapping[str, Any], in_the_play: bool) -> Outcome:
    failure = kept_failure(variables)
    if failure is None and not in_the_play:
        failure = Failure("It left the play before the report.", has_facts=_has_gathered(variables))
    facts = variables.get("ansible_facts", {}).get("rocm")
    is_from_a_cache = failure is not None and not failure.has_facts
    tested = variables.get("rocm_smoke_test_result", {})
    return Outcome(
        facts=_facts.revive(facts) if _facts.are_whole(facts) and not is_from_a_cache else None,
        smoke=SmokeTest(*(_facts.native(tested[key]) for key in SmokeTest._fields)) if "gpus" in tested else None,
        failure=failure,
    )


def kept_failure(variables: Mapping[str, Any]) -> Failure | None:
    kept = variables.get(_RUN, {}).get("failure")
    return Failure(**_facts.native(kept)) if kept else None


def rescued_failure(variables: Mapping[str, Any]) -> Failure:
    """The task that has just failed. In a loop, the items say why."""
    result = variables["ansible_failed_result"]
    items = [each for each in result.get("results", []) if isinstance(each, Mapping)]
    why = " ".join(str(each.get("msg", "")) for each in items if each.get("failed")) or result.get("msg")
    return Failure(
        msg=urls.hide(str(why or "A task failed.")),
        unreachable=any("host_unreachable" in each for each in (result, *items)),
        has_facts=_has_gathered(variables),
    )


def _has_gathered(variables: Mapping[str, Any]) -> bool:
    return "ansible_facts" in variables.get(_RUN, {})
