"""Sends the command's code, only to a host that lacks it."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import _command_archive
from ..plugin_utils._connection import send
from ..plugin_utils._module_action import ModuleAction


class ActionModule(ModuleAction):
    def carry_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not boolean(arguments.get("command"), strict=False):
            return self.call()
        source = _command_archive.digest()
        result = self.call(command_source=source)
        if not result.get("command_needed"):
            return result
        return self.call(command_source=source, command_archive=send(self, _command_archive.sources(), "command.zip"))
