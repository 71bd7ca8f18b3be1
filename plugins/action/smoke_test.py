"""Hands the smoke_test module the sources that it builds and runs, and sees that every result says whether it passed."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils._sending import SendingAction, is_windows

_FILES = Path(__file__).resolve().parents[2] / "roles" / "rocm_smoke_test" / "files"
_SOURCES = {"source": "smoke.hip", "pytorch_source": "smoke_torch.py"}
_NOT_TESTED = {"changed": False, "skipped": True, "passed": False, "fell_short": False, "proof_changed": False}


class ActionModule(SendingAction):
    def work(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if boolean(arguments.get("skip", False), strict=False) or is_windows(self):
            return {**_NOT_TESTED, "msg": "There is nothing to test."}
        for option, name in _SOURCES.items():
            arguments.setdefault(option, (_FILES / name).read_text(encoding="utf-8"))
        return {"passed": False, **self.call()}
