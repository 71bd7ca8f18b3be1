"""Runs a module of another collection for a role, so that a lost connection stops the host."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..plugin_utils._action import RoleAction

_ARGUMENTS = {
    "module": {"type": "str", "required": True},
    "arguments": {"type": "dict", "default": {}},
    "keepalive": {"type": "bool", "default": False},
}
_KEEPALIVE = "-o ServerAliveInterval=5 -o ServerAliveCountMax=4"


class ActionModule(RoleAction):
    def work(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = self.validate_argument_spec(_ARGUMENTS)[1]
        with self._keepalive(options["keepalive"]):
            return self.run_module(options["module"], options["arguments"], task_vars)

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
