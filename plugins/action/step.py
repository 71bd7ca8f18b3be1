"""Runs one module for a role, so that a lost connection stops the host."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..module_utils._formats.text import urls
from ..module_utils._model.deferral import Deferral
from ..plugin_utils import _ledger, _outcome, _secrets
from ..plugin_utils._action import RoleAction
from ..plugin_utils._terminal import tell

_ARGUMENTS = {
    "module": {"type": "str", "required": True},
    "arguments": {"type": "dict", "default": {}},
    "keepalive": {"type": "bool", "default": False},
}
_KEEPALIVE = "-o ServerAliveInterval=5 -o ServerAliveCountMax=4"
_IN_EVERY_RESULT = {"gpulab.rocm.smoke_test": {"passed": False}}  # also after a lost connection
SPARING_JOBS = tuple(
    f"gpulab.rocm.{name}"
    for name in (
        "python_environment", "require_idle", "runtime_environment", "sdk_fetch", "sdk_hold", "sdk_link", "sdk_record",
        "tensile_library",
    )
)  # fmt: skip


class ActionModule(RoleAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        return {**_IN_EVERY_RESULT.get(self._task.args.get("module"), {}), **super().run(tmp, task_vars)}

    def work(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = self.validate_argument_spec(_ARGUMENTS)[1]
        arguments = _secrets.reveal(options["arguments"], lambda: self.variables(task_vars))
        if options["module"] in SPARING_JOBS:
            arguments = {**self._when_busy(task_vars), **arguments}
        with self._keepalive(options["keepalive"]):
            result = self.run_module(options["module"], arguments, task_vars)
        tell(task_vars["inventory_hostname"], map(urls.hide, result.get("notes", [])), [])
        return self._carry_on(result, task_vars) if result.get("deferred") else result

    def _when_busy(self, task_vars: dict[str, Any]) -> dict[str, object]:
        variables = self.variables(task_vars)
        return {"when_busy": variables["rocm_when_busy"], "own_services": variables["rocm_runtime_services"]}

    def _carry_on(self, result: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        """Our playbooks go on with what only adds, and fail the host at their end. In another play, nothing would."""
        play = _ledger.play_of(self)
        if _outcome.play_of(task_vars) != play:
            return result
        deferral = Deferral(**result["deferred"])
        _ledger.add(play, _ledger.entry_for(task_vars)._replace(deferred=deferral))
        tell(task_vars["inventory_hostname"], [deferral.reason], [])
        return {**{name: value for name, value in result.items() if name != "exception"}, "failed": False}

    @contextmanager
    def _keepalive(self, wanted: bool) -> Iterator[None]:
        """A host that goes down in mid-call closes nothing, and ssh waits for ever unless it asks for signs of life.

        ssh takes the option only when it opens its shared connection, so that is closed before and after. Other steps
        go without: a host that is slow under load must not be cut off in the middle of an install.
        """
        connection = self._connection
        if not (wanted and connection.has_option("ssh_extra_args")):
            yield
            return
        connection.reset()
        connection.set_option("ssh_extra_args", f"{connection.get_option('ssh_extra_args') or ''} {_KEEPALIVE}")
        try:
            yield
        finally:
            connection.reset()
