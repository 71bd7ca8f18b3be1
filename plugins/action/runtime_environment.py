"""Sends the command's code, only to a host that lacks it."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import _command_archive
from ..plugin_utils._connection import send
from ..plugin_utils._module_action import ModuleAction


class ActionModule(ModuleAction):
    def carry_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        wanted = arguments["wanted"] = dict(arguments["wanted"])
        if wanted.get("command"):
            wanted["command_source"] = _command_archive.digest()
        result = self.call()
        if not result.get("command_needed"):
            return result
        wanted["command_archive"] = send(self, _command_archive.sources(), "command.zip")
        return self.call()
