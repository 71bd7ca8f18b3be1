"""Runs rocm_facts as Ansible would, but keeps the secrets of python_mirror here. A Windows host is judged from here."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import normal

from ..module_utils._formats.errors import Refused
from ..plugin_utils import _secrets
from ..plugin_utils._connection import is_windows


class ActionModule(normal.ActionModule):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            self._task.args = _secrets.for_the_host(self._task.args)
        except Refused as error:
            return {"failed": True, "msg": str(error)}
        if is_windows(self):
            from ..plugin_utils._windows import actions  # which a Linux host does not wait for

            return actions.gather(self, task_vars or {})
        return dict(super().run(tmp, task_vars))
