"""Runs rocm_facts, and keeps the secrets of python_mirror here. A Windows host is judged from here."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._formats.errors import Refused
from ..plugin_utils import _calling, _secrets
from ..plugin_utils._connection import is_windows


class ActionModule(ActionBase):
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            self._task.args = _secrets.for_the_host(self._task.args)
        except Refused as error:
            return {"failed": True, "msg": str(error)}
        if is_windows(self):
            from ..plugin_utils._windows import actions  # which a Linux host does not wait for

            return actions.gather(self, task_vars or {})
        super().run(tmp, task_vars)
        return _calling.call(self, self._task.action, self._task.args, task_vars or {})
