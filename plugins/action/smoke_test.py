"""Hands the smoke_test module the sources that it builds and runs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils._sending import SendingAction

_FILES = Path(__file__).resolve().parents[2] / "roles" / "rocm_smoke_test" / "files"
_SOURCES = {"source": "smoke.hip", "pytorch_source": "smoke_torch.py"}


class ActionModule(SendingAction):
    def work(self, arguments: dict[str, Any]) -> dict[str, Any]:
        for option, name in _SOURCES.items():
            arguments.setdefault(option, (_FILES / name).read_text(encoding="utf-8"))
        return self.call()
