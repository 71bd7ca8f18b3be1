"""What the actions that the roles run on a host have in common."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..module_utils._formats import urls
from ..module_utils._formats.errors import Refused
from . import _facts, _variables

# Read before the workers fork, so that each does not read them again.
_variables.specs()


class RoleAction(ActionBase):
    """A lost connection ends as a failure, which stops the host whatever the play's `ignore_unreachable` says.

    A failure can also be rescued and reported. Ansible ends the whole run once a batch's hosts are all unreachable.
    """

    def work(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            try:
                result = self.work(task_vars or {})
            finally:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        except Refused as error:
            result = {"failed": True, "msg": str(error)}
        except AnsibleConnectionFailure as error:
            self._connection._shell.tmpdir = None  # else Ansible tries to remove it, and takes the host for unreachable
            result = {"failed": True, "host_unreachable": True, "msg": str(error)}
        return {**result, "msg": urls.hide(str(result["msg"]))} if result.get("failed") and "msg" in result else result

    def variables(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        names = (name for name in _variables.specs() if name in task_vars)
        return _variables.validate({name: _facts.native(self._templar.template(task_vars[name])) for name in names})
