"""Sends the command's code, only to a host that lacks it."""

from __future__ import annotations

import hashlib
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from ..plugin_utils import _command_archive


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return self._run(dict(self._task.args), task_vars or {})
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _run(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        def call(**more: str) -> dict[str, Any]:
            return dict(self._execute_module(module_args={**arguments, **more}, task_vars=task_vars))

        if not boolean(arguments.get("command"), strict=False):
            return call()
        archive = _command_archive.sources()
        source = hashlib.sha256(archive).hexdigest()
        result = call(command_source=source)
        if not result.get("command_needed"):
            return result
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        remote = self._transfer_data(self._connection._shell.join_path(folder, "command.zip"), archive)
        self._fixup_perms2((folder, remote))
        return call(command_source=source, command_archive=remote)
