"""Says what is about to be fetched before the wait begins, and sends wheels only to a host that needs them."""

from __future__ import annotations

import os
from typing import Any

from ..plugin_utils._connection import send
from ..plugin_utils._module_action import ModuleAction
from ..plugin_utils._terminal import tell

_PLAN, _HOLDERS = "__rocm_python", "__rocm_python_holders"


class ActionModule(ModuleAction):
    def carry_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments["elsewhere"] = self._holders_by_host(arguments.get("path"))
        if self._task.check_mode or arguments.get("state") == "absent":
            return self.call()
        wheels = [self._find_needle("files", os.path.expanduser(path)) for path in arguments.get("wheels") or []]
        survey = self.call(survey_bytes=sum(map(os.path.getsize, wheels)))
        if survey.get("failed"):
            return survey
        tell(self.task_vars["inventory_hostname"], survey["notes"], [])
        if not survey["wheels_needed"]:
            return self.call()
        return self.call(wheels=[send(self, path, os.path.basename(path)) for path in wheels])

    def _holders_by_host(self, path: object) -> dict[str, list[str]]:
        """What the role's task before this one has learnt, on each host of the batch that shares the environment."""
        if "busy_with" not in self.task_vars.get(_HOLDERS, {}):
            return {}
        batch = (self.task_vars["hostvars"][name] for name in self.task_vars["ansible_play_batch"])
        asked = [(each[_PLAN]["plan"], each[_HOLDERS]) for each in batch if "busy_with" in each.get(_HOLDERS, {})]
        return {plan["host"]: list(answer["busy_with"]) for plan, answer in asked if path in plan["shared"]}
