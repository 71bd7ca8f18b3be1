"""Says what is about to be fetched before the wait begins, and sends wheels only to a host that needs them."""

from __future__ import annotations

import os
from typing import Any

from ..plugin_utils._sending import SendingAction, send
from ..plugin_utils._terminal import tell


class ActionModule(SendingAction):
    def work(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if self._task.check_mode or arguments.get("state") == "absent":
            return self.call()
        wheels = [self._find_needle("files", os.path.expanduser(path)) for path in arguments.get("wheels") or []]
        survey = self.call(survey_bytes=sum(map(os.path.getsize, wheels)))
        if survey.get("failed"):
            return survey
        tell(self.task_vars["inventory_hostname"], survey["notes"], [])
        if not survey["wheels_needed"]:
            return self.call()
        return self.call(wheels=[send(self, path, os.path.basename(path)) for path in wheels])
