"""Writes the report for all the hosts of a play."""

from __future__ import annotations

import functools
import json
import os
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._formats.errors import Refused
from ..module_utils._model.plain import plain
from ..module_utils._module import names
from ..plugin_utils import _invocation, _ledger, _outcome
from ..plugin_utils._report import fleet, next_step, rows, stored, terminal
from ..plugin_utils._terminal import printable, say, warn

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
        running = set(task_vars["ansible_play_hosts"])
        ledger_of = functools.cache(_ledger.read)

        def entry(name: str) -> fleet.Host:
            variables = task_vars["hostvars"][name]
            ledger = ledger_of(_outcome.play_of(variables))
            return fleet.host_entry(name, _outcome.read(variables, name in running, ledger))

        hosts = [entry(str(name)) for name in task_vars["ansible_play_hosts_all"]]
        # The report is the task's output and no change to a host, so it is written in check mode too.
        report, result = _store(fleet.report(hosts), arguments["dest"], names(arguments["forget"]))
        table, run = terminal.table(report, rows.of_report(report)), _invocation.of_this_run(self._task.check_mode)
        paragraphs = [
            table,
            terminal.explanation(report),
            f"Report: {printable(result['files'][0])} (and .json, .csv, .prom)" if result["files"] else "",
            next_step.advise(report, run) if run else "",
        ]
        say("\n" + "\n\n".join(filter(None, paragraphs)) + "\n\n")
        if arguments["query"] and not result.get("failed"):
            result.update(_query(arguments["query"], report))
        return {"changed": False, "table": table, "summary": report.summary, **result}


def _store(report: fleet.Report, dest: str | None, forget: list[str]) -> tuple[fleet.Report, dict[str, Any]]:
    if not dest:
        return report, {"files": []}
    folder = Path(os.path.abspath(os.path.expanduser(dest)))
    try:
        report, warnings = stored.update(folder, report, forget)
    except (OSError, Refused) as error:
        why = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
        return report, {"files": [], "failed": True, "msg": f"The report cannot be written to {dest}: {why}."}
    for warning in warnings:
        warn(warning)
    return report, {"files": [str(folder / f"report.{kind}") for kind in stored.KINDS]}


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
