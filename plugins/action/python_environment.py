"""Sends the wheels that a host lacks, and tells it who keeps the other hosts busy."""

from __future__ import annotations

import os
from typing import Any

from ..plugin_utils._connection import send
from ..plugin_utils._module_action import ModuleAction

_HOLDERS = "__rocm_python_holders"


class ActionModule(ModuleAction):
    def carry_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        wanted = arguments["wanted"] = dict(arguments["wanted"])
        arguments.update({name: wanted.pop(name) for name in ("login", "secret_path") if name in wanted})
        wanted["elsewhere"] = self._holders_by_host(wanted["path"])
        if wanted["wheels"] and not self._task.check_mode:
            paths = [self._find_needle("files", os.path.expanduser(path)) for path in wanted["wheels"]]
            room = self.call(wanted={**wanted, "unsent_bytes": sum(map(os.path.getsize, paths))})
            if room.get("failed"):
                return room
            wanted["wheels"] = [send(self, path, os.path.basename(path)) for path in paths]
        return self.call()

    def _holders_by_host(self, path: object) -> dict[str, list[str]]:
        """What the role's task before this one has learnt, on each host of the batch that shares the environment."""
        if "busy_with" not in self.task_vars.get(_HOLDERS, {}):
            return {}
        batch = (self.task_vars["hostvars"][name] for name in self.task_vars["ansible_play_batch"])
        asked = [
            (each["__rocm_python"]["plan"], each[_HOLDERS]) for each in batch if "busy_with" in each.get(_HOLDERS, {})
        ]
        return {plan["host"]: list(answer["busy_with"]) for plan, answer in asked if path in plan["shared"]}
