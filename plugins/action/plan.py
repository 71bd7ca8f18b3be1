"""Gathers a host's facts where they are needed, and decides a role's work on the controller."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import _command_archive, _ledger, _outcome, _rollout, _secrets, _standing
from ..plugin_utils._action import ModuleFailed, RoleAction
from ..plugin_utils._host_run import HostRun
from ..plugin_utils._plans.parts import PARTS
from ..plugin_utils._plans.plan import for_tasks
from ..plugin_utils._plans.upgrade.steps import Step
from ..plugin_utils._terminal import is_for_people, tell

_ARGUMENTS = {
    "part": {"type": "str", "choices": [*PARTS, "failure"]},
    "gather": {"type": "bool", "default": True},
}
_FIRST_IN_A_PLAY = ("site", "uninstall", "upgrade_begin")
_ONLY_TELLING = ("report", "remaining")
_DOWN = "It cannot be reached. The report at the end says why."
# Before the workers fork, so that each does not build the archive again.
_command_archive.digest()


class ActionModule(RoleAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        """Ansible prints a failure's message twice. Where a report follows, a host that is down leaves its error to that."""
        result = super().run(tmp, task_vars)
        if task_vars and result.get("host_unreachable") and self._task.register == _outcome.RUN and is_for_people():
            _ledger.note_why_lost(task_vars["inventory_hostname"], result["msg"])
            return {**result, "msg": _DOWN}
        return result

    def work(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = self.validate_argument_spec(_ARGUMENTS)[1]
        run = HostRun(self, task_vars, always_gather=options["gather"], acts=options["part"] not in _ONLY_TELLING)
        if options["part"] == "failure":
            return {"changed": False, "failure": self._keep_failure(run, task_vars)._asdict()}
        if options["part"] is None:
            run.gather()
            return {"changed": False, **run.gathered}
        rollout = {}
        if options["part"] in _FIRST_IN_A_PLAY:
            self._require_rollout(run, task_vars)
            rollout = {"play": _ledger.play_of(self)}
        plan = PARTS[options["part"]](run)
        tell(task_vars["inventory_hostname"], plan.notes, plan.warnings)
        if isinstance(plan, Step):
            _take(plan)
        concealed = _secrets.conceal(for_tasks(plan), lambda: run.variables)
        return {"changed": False, **run.gathered, **rollout, "plan": concealed}

    def _keep_failure(self, run: HostRun, task_vars: dict[str, Any]) -> _outcome.Failure:
        """The one that was just rescued, for the report and for the batches to come."""
        failure = run.rescued
        if failure.msg == _DOWN:
            failure = failure._replace(msg=_ledger.why_lost(task_vars["inventory_hostname"]) or _DOWN)
        _ledger.add(_ledger.play_of(self), _ledger.entry_for(task_vars)._replace(has_failed=failure.kind == "failed"))
        if failure.kind == "failed" and task_vars["inventory_hostname"] in run.fleet:
            _ledger.note(_standing.after_a_failure(run.standing, failure.msg))
        return failure

    def _require_rollout(self, run: HostRun, task_vars: dict[str, Any]) -> None:
        why = _rollout.why_stopped(
            _ledger.read(_ledger.play_of(self)),
            _ledger.entry_for(task_vars).batch,
            run.variables["rocm_max_failures"],
            len(task_vars["ansible_play_hosts_all"]),
        )
        if why:
            raise ModuleFailed({"failed": True, "host_left": True, "msg": f"It was left as it is, since {why}."})


def _take(step: Step) -> None:
    if step.standing:
        _ledger.note(step.standing)
    if step.stop:
        raise ModuleFailed({"failed": True, f"host_{step.stop.kind}": True, "msg": step.stop.msg})
