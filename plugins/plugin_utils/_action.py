"""What the actions that the roles run on a host have in common."""

from __future__ import annotations

from collections import ChainMap
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._formats.errors import Refused
from ..module_utils._formats.text import urls
from . import _facts, _variables

# Read before the workers fork, so that each does not read them again.
_variables.specs()
_NO_TEMPLATE = "cannot be worked out. It names a variable that is not there, or holds a brace that has to be %7B."


class ModuleFailed(Exception):
    """Ends the task with a module's own result."""


class RoleAction(ActionBase):
    """A lost connection ends as a failure, which stops the host whatever the play's `ignore_unreachable` says.

    A failure can also be rescued and reported. Ansible ends the whole run once a batch's hosts are all unreachable.
    """

    @property
    def is_a_step(self) -> bool:
        """Whether the task is one of the collection's own."""
        return True

    def work(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            try:
                result = self.work(task_vars or {})
            finally:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        except ModuleFailed as error:
            result = error.args[0]
        except Refused as error:
            result = {"failed": True, "msg": str(error)}
        except AnsibleConnectionFailure as error:
            if not self.is_a_step:
                raise
            self._connection._shell.tmpdir = None  # else Ansible tries to remove it, and takes the host for unreachable
            result = {"failed": True, "host_unreachable": True, "msg": str(error)}
        return {**result, "msg": urls.hide(str(result["msg"]))} if result.get("failed") and "msg" in result else result

    def variables(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """One may refer to another's default, though Ansible has only the defaults of the roles that it has loaded."""
        templar = self._templar.copy_with_new_env(available_variables=ChainMap(task_vars, _variables.defaults()))
        given = {}
        for name in (name for name in _variables.specs() if name in task_vars):
            try:
                given[name] = _facts.native(templar.template(task_vars[name]))
            except AnsibleError:  # Ansible would show the line that it stands in
                if name not in _variables.WITH_SECRETS:
                    raise
                raise Refused(f"{name} {_NO_TEMPLATE}") from None
        return _variables.validate(given)

    def run_module(
        self, module: str, arguments: Any, task_vars: dict[str, Any], rehearse: bool = False
    ) -> dict[str, Any]:
        """As if the task had named the module itself, with the play's module_defaults for it."""
        task, actions = self._task.copy(), self._shared_loader_obj.action_loader
        task.action, task.args, task._role = module, {}, None  # the guard is this task's
        for defaults in self._task.module_defaults or []:
            task.args.update(self._templar.template(defaults.get(module, {})))
        task.args.update(arguments)
        if rehearse:
            task.check_mode = True
        action = actions.get(
            module if actions.has_plugin(module) else "ansible.legacy.normal",
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )
        try:
            return dict(action.run(task_vars=task_vars))
        finally:
            action.cleanup()
