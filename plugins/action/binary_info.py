"""Runs binary_info as Ansible would, but keeps the secrets of python_mirror on the controller."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import normal

from ..module_utils._formats.errors import Refused
from ..plugin_utils import _secrets


class ActionModule(normal.ActionModule):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            self._task.args = _secrets.for_the_host(self._task.args)
        except Refused as error:
            return {"failed": True, "msg": str(error)}
        return dict(super().run(tmp, task_vars))
