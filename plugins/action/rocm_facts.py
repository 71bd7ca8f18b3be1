"""Runs rocm_facts, and keeps the secrets of python_mirror here. A Windows host is judged from here."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._formats.errors import Refused
from ..plugin_utils import _calling, _facts, _ledger, _secrets
from ..plugin_utils._connection import is_windows
from ..plugin_utils._plays import questions


class ActionModule(ActionBase):
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        try:
            self._task.args = _secrets.for_the_host(self._task.args)
            result = self._gather(task_vars)
            if not result.get("failed") and questions.BY_A_ROLE not in task_vars:
                self._note_question(task_vars)
        except Refused as error:
            return {"failed": True, "msg": str(error)}
        return result

    def _gather(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        if is_windows(self):
            from ..plugin_utils._windows import actions  # which a Linux host does not wait for

            return actions.gather(self, task_vars)
        super().run(None, task_vars)
        return _calling.call(self, self._task.action, self._task.args, task_vars)

    def _note_question(self, task_vars: dict[str, Any]) -> None:
        """For the roles that follow. A delegated task's facts are another host's, unless that gets them too."""
        task = self._task
        if task.delegate_facts or not task.delegate_to:
            host = task.delegate_to or task_vars["inventory_hostname"]
            _ledger.note_question(str(host), questions.of(_facts.native(task.args)))
