"""Gathers a host's facts where they are needed, and decides a role's work on the controller."""

from __future__ import annotations

import os
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._formats.errors import Refused
from ..module_utils._probe.model import Facts
from ..plugin_utils import _facts, _plans, _secrets, _variables
from ..plugin_utils._action import RoleAction
from ..plugin_utils._terminal import printable, say

_ARGUMENTS = {
    "part": {"type": "str", "choices": list(_plans.PARTS)},
    "gather": {"type": "bool", "default": True},
    "after": {"type": "list", "elements": "str"},
}


class ActionModule(RoleAction):
    def work(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments = self.validate_argument_spec(_ARGUMENTS)[1]
        # Results come by name: as an argument, each of their keys would be read, Ansible's deprecated ones too.
        changed = any(task_vars.get(name, {}).get("changed") for name in arguments["after"] or [])
        if arguments["after"] is not None and (self._task.check_mode or not changed):
            return {"changed": False}

        variables = self.variables(task_vars)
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
            plan = self._plan(arguments["part"], _facts.revive(facts), variables, task_vars)
            result["plan"] = _secrets.conceal(plan, variables)
        return result

    def _plan(self, part: str, facts: Facts, variables: dict[str, Any], task_vars: dict[str, Any]) -> _plans.Plan:
        if part == "preflight":
            plan = _plans.preflight(facts, variables, [role for role in _plans.ROLES if self._runs(role, task_vars)])
        else:
            plan = _plans.make(part, facts, variables)
        for variable, paths in plan.pop("files", {}).items():
            self._find_files(variable, paths)
        name = task_vars["inventory_hostname"]
        for note in plan.pop("notes", []):
            say(printable(f"{name}: {note}"))
        for warning in plan.pop("warnings", []):
            self._display.warning(printable(f"{name}: {warning}"))
        return plan

    def _runs(self, role: str, task_vars: dict[str, Any]) -> bool:
        """Whether --tags and --skip-tags select a role: a task in this one's place, with that role's tags."""
        task = self._task.copy()
        task.tags = [role, f"rocm_{role}"]
        return bool(task.evaluate_tags(task_vars["ansible_run_tags"], task_vars["ansible_skip_tags"], task_vars))

    def _find_files(self, variable: str, paths: list[str]) -> None:
        for path in paths:
            try:
                self._find_needle("files", os.path.expanduser(path))
            except AnsibleError:
                raise Refused(f"{variable}: there is no {path} on the controller.") from None
