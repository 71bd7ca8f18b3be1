"""Gathers a host's facts where they are needed, and decides a role's work on the controller."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import _secrets
from ..plugin_utils._action import RoleAction
from ..plugin_utils._host_run import HostRun
from ..plugin_utils._plans.parts import PARTS
from ..plugin_utils._plans.plan import for_tasks
from ..plugin_utils._terminal import tell, warn

_ARGUMENTS = {
    "part": {"type": "str", "choices": list(PARTS)},
    "gather": {"type": "bool", "default": True},
    "after": {"type": "list", "elements": "str"},
}


class ActionModule(RoleAction):
    def work(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = self.validate_argument_spec(_ARGUMENTS)[1]
        if options["after"] is not None and not self._has_changed(options["after"], task_vars):
            return {"changed": False}
        run = HostRun(self, task_vars, always_gather=options["gather"])
        if options["part"] is None:
            run.gather()
            return {"changed": False, **run.gathered}
        plan = PARTS[options["part"]](run)
        tell(task_vars["inventory_hostname"], plan.notes, plan.warnings)
        return {"changed": False, **run.gathered, "plan": _secrets.conceal(for_tasks(plan), lambda: run.variables)}

    def _has_changed(self, names: list[str], task_vars: dict[str, Any]) -> bool:
        unknown = [name for name in names if name not in task_vars]
        if unknown:
            warn(f"after: no result is registered as {', '.join(unknown)}, so it counts as a change.")
        return not self._task.check_mode and any(name in unknown or task_vars[name].get("changed") for name in names)
