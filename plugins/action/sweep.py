"""Runs sweep, except on Windows. There tensile_library clears away the only things that a killed run can leave."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._sending import SendingAction, is_windows


class ActionModule(SendingAction):
    def work(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {"changed": False} if is_windows(self) else self.call()
