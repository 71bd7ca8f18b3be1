"""Sums up a rescued failure for the report, and for the batches to come."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils import _ledger, _outcome

_ARGUMENTS: dict[str, object] = {}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        self.validate_argument_spec(_ARGUMENTS)
        variables = task_vars or {}
        play = _ledger.play_of(self)
        failure = _outcome.rescued_failure(variables, _ledger.read(play))
        _ledger.add(play, _ledger.entry_for(variables)._replace(has_failed=failure.kind == "failed"))
        return {"changed": False, "failure": failure._asdict()}
