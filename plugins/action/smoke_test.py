"""Hands the smoke_test module the sources that it builds and runs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

_FILES = Path(__file__).resolve().parents[2] / "roles" / "rocm_smoke_test" / "files"


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        sources = {"source": "smoke.hip", "pytorch_source": "smoke_torch.py"}
        arguments = {option: (_FILES / name).read_text(encoding="utf-8") for option, name in sources.items()}
        try:
            result: dict[str, Any] = self._execute_module(
                module_args={**arguments, **self._task.args}, task_vars=task_vars
            )
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result
