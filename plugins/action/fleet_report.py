"""Writes the report for all the hosts of a play."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._formats.errors import Refused
from ..module_utils._model.plain import decode, plain
from ..module_utils._module import names
from ..plugin_utils import _facts, _invocation, _ledger, _outcome, _standing
from ..plugin_utils._plans import uninstall
from ..plugin_utils._plans.plan import for_tasks
from ..plugin_utils._plans.report import ReportPlan, summed_up
from ..plugin_utils._report import fleet, next_step, rows, stored, terminal
from ..plugin_utils._report.ending import artifact, folder, reading, removal
from ..plugin_utils._terminal import is_for_people, printable, say, warn

_PLANNED = "__rocm_report"  # the result of the role's first task
_UNINSTALLING = "__rocm_uninstalling"  # set by that playbook
_TOLD_ABOVE = "It did not finish. The report above says why."
_ARGUMENTS = {
    "dest": {"type": "str"},
    "query": {"type": "str"},
    "forget": {"type": "list", "elements": "str", "default": []},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments, task_vars = self.validate_argument_spec(_ARGUMENTS)[1], task_vars or {}
        is_preview, is_uninstall = bool(self._task.check_mode), bool(task_vars.get(_UNINSTALLING))
        hosts = list(_entries(task_vars, is_uninstall, is_preview))
        plans = {host.name: _plan_of(task_vars["hostvars"][host.name]) for host in hosts}
        ignored = {name: plan.ignored for name, plan in plans.items()}
        # The report is the task's output and no change to a host, so it is written in check mode too.
        report, result, where = _store(fleet.report(hosts), arguments["dest"], names(arguments["forget"]), ignored)
        if is_uninstall and result.pop("failed", False):  # it needs no report to have done its work
            where = result.pop("msg")
        table = terminal.table(report, rows.of_report(report))
        run = _invocation.of_this_run(is_preview, _facts.native(self._templar.template(task_vars.get("rocm_hosts"))))
        paragraphs = [
            "" if is_uninstall else table,
            removal.explanation(report, is_preview) if is_uninstall else reading.explanation(report, run, is_preview),
            where,
            next_step.advise(report, run._replace(is_uninstall=is_uninstall)) if run else "",
        ]
        say("\n" + "\n\n".join(filter(None, paragraphs)) + "\n\n")
        if arguments["query"] and not result.get("failed"):
            result.update(_query(arguments["query"], report))
        pairs = zip(hosts, report.hosts, strict=True)
        revised = {host.name: _revised(alone, host, plans[host.name]) for alone, host in pairs}
        return {
            "changed": False,
            "table": table,
            "summary": report.summary,
            "revised": {name: for_tasks(plan) for name, plan in revised.items() if plan},
            # As set_stats returns it. Added up, two reports of one run would count a host twice.
            "ansible_stats": {"data": {artifact.KEY: artifact.of(report)}, "per_host": False, "aggregate": False},
            **result,
        }


def _entries(task_vars: dict[str, Any], is_uninstall: bool, is_preview: bool) -> Iterator[fleet.Host]:
    running = set(task_vars["ansible_play_hosts"])
    ledger_of, standings = functools.cache(_ledger.read), _ledger.standings()
    for name in map(str, task_vars["ansible_play_hosts_all"]):
        variables = task_vars["hostvars"][name]
        outcome = _outcome.read(variables, name in running, ledger_of(_outcome.play_of(variables)))
        stop = outcome.failure.kind if outcome.failure else None
        host = fleet.host_entry(name, outcome)._replace(
            upgrade=_standing.told(standings.get(name), stop) if standings else None,
            login_required=not is_preview and _outcome.needs_a_new_login(variables),
        )
        begun = _outcome.first_plan(variables) if is_uninstall else None
        if begun and host.rocm and not (is_preview and stop):  # what has to wait cannot be foretold
            host = fleet.after_removal(host, uninstall.removal(begun, host.rocm, is_preview))
        yield host


def _plan_of(variables: dict[str, Any]) -> ReportPlan:
    return decode(ReportPlan, _facts.native(variables.get(_PLANNED, {}).get("plan", {})))


def _revised(alone: fleet.Host, host: fleet.Host, plan: ReportPlan) -> ReportPlan | None:
    """In the place of the host's own plan, where the report knows more. No finding fails an uninstall."""
    if host.status != "ok":
        return ReportPlan(severe=[_TOLD_ABOVE]) if is_for_people() else None
    if host.rocm is None:
        return ReportPlan(groups=[f"rocm_verdict_{host.verdict}"])
    if host.removal:
        return summed_up(host.rocm, host.smoke, ())
    return None if host.rocm is alone.rocm else summed_up(host.rocm, host.smoke, plan.severities)


def _store(
    report: fleet.Report, dest: str | None, forget: list[str], ignored: stored.Ignored
) -> tuple[fleet.Report, dict[str, Any], str]:
    """Returns the report with its history, a part of the task's result, and the words on where it is."""
    if not dest:
        return stored.across_hosts(report, (), ignored), {"files": []}, ""
    path = Path(os.path.abspath(os.path.expanduser(dest)))
    try:
        report, warnings = stored.update(path, report, forget, ignored)
    except (OSError, Refused) as error:
        return stored.across_hosts(report, (), ignored), *_not_written(path, error)
    for warning in warnings:
        warn(warning)
    files = [str(path / f"report.{kind}") for kind in stored.KINDS]
    return report, {"files": files}, f"Report: {printable(files[0])} (and .json, .csv, .prom)"


def _not_written(path: Path, error: OSError | Refused) -> tuple[dict[str, Any], str]:
    """What sudo has left is no reason to fail hosts that are well."""
    why = f"{error.strerror}. {folder.fix(path)}" if isinstance(error, OSError) else str(error)
    words = f"The report cannot be written to {printable(path)}: {why}"
    if isinstance(error, PermissionError) and folder.was_left_by_root(path) and is_for_people():
        return {"files": []}, words
    return {"files": [], "failed": True, "msg": words}, ""


def _query(expression: str, report: fleet.Report) -> dict[str, object]:
    try:
        import jmespath
    except ImportError:
        return {"failed": True, "msg": "A query needs the Python package jmespath on the controller."}
    try:
        answer = jmespath.search(expression, plain(report))
    except jmespath.exceptions.JMESPathError as error:
        return {"failed": True, "msg": f"The query is not valid JMESPath: {error}"}
    say(json.dumps(answer, indent=2))
    return {"query": answer}
