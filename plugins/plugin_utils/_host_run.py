"""One host as the plan action sees it. Variables are checked, and facts gathered, when they are first asked for."""

from __future__ import annotations

import os
from functools import cached_property, partial
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._model.facts import Facts
from . import _calling, _facts, _ledger, _outcome, _variables
from ._action import ModuleFailed, RoleAction
from ._connection import is_windows
from ._plans import shared
from ._plans.plan import Call, for_tasks
from ._plans.run import Rehearsal, Use
from ._plays import questions
from ._standing import Standing
from ._terminal import warn


class HostRun:
    """Has what `_plans.run.Run` describes."""

    def __init__(self, action: RoleAction, task_vars: dict[str, Any], always_gather: bool, acts: bool = True) -> None:
        """A plan that `acts` goes by the roles' variables alone, whatever else the play has asked of the facts."""
        self._acts = acts
        self._action, self._task_vars, self._always_gather = action, task_vars, always_gather
        self.check_mode = bool(action._task.check_mode)
        self.gathered: dict[str, Any] = {}  # the result of rocm_facts, if it was called

    @cached_property
    def variables(self) -> Any:
        return self._action.variables(self._task_vars)

    @cached_property
    def facts(self) -> Facts:
        self.gather()
        if self._acts and self._all_options != self._own_options:
            return _facts.revive(self._call_for_facts(self._own_options)["ansible_facts"]["rocm"])
        return _facts.revive((self.gathered or self._task_vars)["ansible_facts"]["rocm"])

    @cached_property
    def failure(self) -> _outcome.Failure | None:
        return _outcome.kept_failure(self._task_vars, _ledger.read(_outcome.play_of(self._task_vars)))

    @property
    def rescued(self) -> _outcome.Failure:
        return _outcome.rescued_failure(self._task_vars, _ledger.read(_ledger.play_of(self._action)))

    @cached_property
    def fleet(self) -> dict[str, Standing]:
        """An earlier upgrade in the same run may have had another rocm_hosts."""
        hosts = set(self._task_vars["ansible_play_hosts_all"])
        return {host: standing for host, standing in _ledger.standings().items() if host in hosts}

    @property
    def standing(self) -> Standing:
        return self.fleet[self._task_vars["inventory_hostname"]]

    @property
    def newcomer(self) -> Standing:
        host = str(self._task_vars["inventory_hostname"])
        return Standing(host, list(self._task_vars["ansible_play_hosts_all"]).index(host), "waiting")

    @property
    def smoke(self) -> _outcome.SmokeTest | None:
        return _outcome.smoke_test(self._task_vars)

    @property
    def use(self) -> Use | None:
        variables = self._task_vars
        if variables.get("__rocm_share_facts") or _outcome.play_of(variables) == _ledger.play_of(self._action):
            return None
        role = str(variables["role_name"]).removeprefix("rocm_")
        names = [str(name).removeprefix("gpulab.rocm.") for name in variables["ansible_play_role_names"]]
        known = os.listdir(_variables.ROLES)
        ours = [name.removeprefix("rocm_") for name in names if name in known]
        later = ours[ours.index(role) + 1 :] if role in ours else []
        return Use(role, [name for name in later if self.selects(name)])

    @cached_property
    def _own_options(self) -> dict[str, object]:
        return shared.facts_options(self.variables)

    @cached_property
    def _all_options(self) -> dict[str, object]:
        """With what the play asks for in module_defaults, and what its last call of rocm_facts asked."""
        defaults = {}
        for key in questions.DEFAULTS:
            for each in self._action._task.module_defaults or []:
                defaults.update(_facts.native(self._action._templar.template(each.get(key, {}))))
        asked = [questions.of(defaults), _ledger.last_question(self._task_vars["inventory_hostname"])]
        return questions.joined(self._own_options, asked)

    def gather(self) -> None:
        options = self._all_options
        known = self._task_vars.get("ansible_facts", {}).get("rocm")
        if self.gathered or (_facts.are_whole(known) and not self._always_gather):
            return
        ignored = self.variables["rocm_ignore_findings"]
        for warning in (*_variables.misspelt(self._task_vars), *_variables.unknown_findings(ignored)):
            warn(warning)
        self.gathered = self._call_for_facts(options)

    def _call_for_facts(self, options: dict[str, object]) -> dict[str, Any]:
        # On Linux its action plugin is not needed, and going through it would take time.
        run = self._action.run_module if is_windows(self._action) else partial(_calling.call, self._action)
        result = run("gpulab.rocm.rocm_facts", options, {**self._task_vars, questions.BY_A_ROLE: True})
        if result.get("failed"):
            raise ModuleFailed(dict(result))
        return result

    def selects(self, role: str) -> bool:
        """Asks about a task in this one's place, with that role's tag."""
        task, variables = self._action._task.copy(), self._task_vars
        task.tags = [f"rocm_{role}"]
        return bool(task.evaluate_tags(variables["ansible_run_tags"], variables["ansible_skip_tags"], variables))

    def has_file(self, path: str) -> bool:
        try:
            return bool(self._action._find_needle("files", os.path.expanduser(path)))
        except AnsibleError:
            return False

    def ask(self, call: Call) -> Any:
        result = self._action.run_module(call.module, for_tasks(call.options), self._task_vars)
        if result.get("failed"):
            raise ModuleFailed(result)
        return _facts.native(result)

    def rehearse(self, call: Call) -> Rehearsal:
        """A call that fails has not converged: its role makes it again, and says why."""
        known = {**self._task_vars.get("ansible_facts", {}), **self.gathered.get("ansible_facts", {})}
        task_vars = {**self._task_vars, "ansible_facts": known}
        result = self._action.run_module(call.module, for_tasks(call.options), task_vars, rehearse=True)
        refusal = str(result.get("msg")) if result.get("failed") else None
        return Rehearsal(bool(result.get("converged")), bool(result.get("reboot_required")), refusal)
