"""Runs sweep, except on Windows. There tensile_library clears away the only things that a killed run can leave."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._connection import is_windows
from ..plugin_utils._module_action import ModuleAction


class ActionModule(ModuleAction):
    is_a_step = True  # of the uninstall playbook, outside any role

    def carry_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {"changed": False} if is_windows(self) else self.call()
