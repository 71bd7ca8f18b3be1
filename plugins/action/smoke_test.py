"""Hands the smoke_test module the sources that it builds and runs, and sees that every result says whether it passed."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils._connection import is_windows
from ..plugin_utils._module_action import ModuleAction

_FILES = Path(__file__).resolve().parents[2] / "roles" / "rocm_smoke_test" / "files"
_SOURCES = {"source": "smoke.hip", "pytorch_source": "smoke_torch.py"}
_NOT_TESTED = {"changed": False, "skipped": True, "passed": False, "fell_short": False, "proof_changed": False}


class ActionModule(ModuleAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        return {"passed": False, **super().run(tmp, task_vars)}

    def carry_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if boolean(arguments.get("skip", False), strict=False) or is_windows(self):
            return {**_NOT_TESTED, "msg": "There is nothing to test."}
        for option, name in _SOURCES.items():
            arguments.setdefault(option, (_FILES / name).read_text(encoding="utf-8"))
        return self.call()
