"""Sums up a rescued failure for the report."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils import _outcome

_ARGUMENTS: dict[str, object] = {}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        self.validate_argument_spec(_ARGUMENTS)
        return {"changed": False, "failure": _outcome.rescued_failure(task_vars or {})._asdict()}
