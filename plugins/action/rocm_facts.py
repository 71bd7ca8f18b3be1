"""Runs rocm_facts as Ansible would, with Python's collector of cycles paused. A Windows host is judged from here.

Ansible parses each file that it packs with a module. The syntax trees set off one collection after another, and each
goes over the whole of the worker's memory. That is a quarter of the time that packing takes.
"""

from __future__ import annotations

import gc
from typing import Any

from ansible.plugins.action import normal

from ..module_utils._formats.errors import Refused
from ..plugin_utils import _secrets
from ..plugin_utils._sending import is_windows


class ActionModule(normal.ActionModule):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            self._task.args = _secrets.for_the_host(self._task.args)
        except Refused as error:
            return {"failed": True, "msg": str(error)}
        if is_windows(self):
            from ..plugin_utils._windows import actions  # which a Linux host does not wait for

            return actions.gather(self, task_vars or {})
        gc.disable()
        try:
            return dict(super().run(tmp, task_vars))
        finally:
            gc.enable()
