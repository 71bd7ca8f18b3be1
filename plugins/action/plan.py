"""Gathers a host's facts where they are needed, and decides a role's work on the controller."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._formats.errors import Refused
from ..plugin_utils import _facts, _plans, _variables
from ..plugin_utils._terminal import printable, say

_ARGUMENTS = {
    "part": {"type": "str", "choices": list(_plans.PARTS)},
    "gather": {"type": "bool", "default": True},
    "after": {"type": "list", "elements": "str"},
}

# Read before the workers fork, so that each does not read them again.
_variables.specs()


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self.validate_argument_spec(_ARGUMENTS)[1]
        try:
            return self._plan(arguments, task_vars or {})
        except Refused as error:
            return {"failed": True, "msg": str(error)}
        except AnsibleConnectionFailure as error:
            # A failure can be rescued and reported; Ansible gives up on a play whose hosts are all unreachable.
            return {"failed": True, "host_unreachable": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _plan(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Results come by name: as an argument, each of their keys would be read, Ansible's deprecated ones too.
        results = [task_vars.get(name, {}) for name in arguments["after"] or []]
        steps = [each for step in results for each in (step, *step.get("results", []))]
        lost = next((step for step in steps if isinstance(step, Mapping) and step.get("unreachable")), None)
        if lost:
            raise AnsibleConnectionFailure(lost.get("msg") or "The connection was lost.")
        if arguments["after"] is not None and (self._task.check_mode or not any(r.get("changed") for r in results)):
            return {"changed": False}

        given = {
            name: _facts.native(self._templar.template(task_vars[name]))
            for name in _variables.specs()
            if name in task_vars
        }
        variables = _variables.validate(given)
        result: dict[str, Any] = {"changed": False}
        facts = task_vars.get("ansible_facts", {}).get("rocm")
        if arguments["gather"] or not _facts.will_do(facts):
            for warning in _variables.misspelt(task_vars):
                self._display.warning(warning)
            result = self._execute_module(
                "gpulab.rocm.rocm_facts", _plans.facts_arguments(variables), task_vars=task_vars
            )
            if result.get("failed"):
                return dict(result)
            facts = result["ansible_facts"]["rocm"]
        if arguments["part"]:
            plan = _plans.PARTS[arguments["part"]](_facts.revive(facts), variables)
            for variable, paths in plan.pop("files", {}).items():
                self._find_files(variable, paths)
            name = task_vars["inventory_hostname"]
            for note in plan.pop("notes", []):
                say(printable(f"{name}: {note}"))
            for warning in plan.pop("warnings", []):
                self._display.warning(printable(f"{name}: {warning}"))
            result["plan"] = plan
        return result

    def _find_files(self, variable: str, paths: list[str]) -> None:
        for path in paths:
            try:
                self._find_needle("files", os.path.expanduser(path))
            except AnsibleError:
                raise Refused(f"{variable}: there is no {path} on the controller.") from None
