"""Writes the report for all the hosts of a play."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._change import files
from ..module_utils._probe.records import plain
from ..plugin_utils import _outcome
from ..plugin_utils._report import fleet, render
from ..plugin_utils._terminal import say

_ARGUMENTS = {"dest": {"type": "str"}, "query": {"type": "str"}}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments, task_vars = self.validate_argument_spec(_ARGUMENTS)[1], task_vars or {}
        running = set(task_vars["ansible_play_hosts"])
        hosts = [
            fleet.host_entry(str(name), _outcome.read(task_vars["hostvars"][name], name in running))
            for name in task_vars["ansible_play_hosts_all"]
        ]
        report = fleet.report(hosts)
        rows = [row for host in hosts for row in fleet.rows(host)]
        # The report is the task's output and no change to a host, so it is written in check mode too.
        result: dict[str, Any] = {
            "changed": False,
            "table": render.table(rows),
            "summary": report.summary,
            "files": [],
        }
        say(f"\n{result['table']}\n")
        if arguments["dest"]:
            texts = {"html": render.page(report, rows), "json": render.as_json(report), "csv": render.spreadsheet(rows)}
            for kind, text in texts.items():
                result["files"].append(
                    os.path.abspath(os.path.join(os.path.expanduser(arguments["dest"]), f"report.{kind}"))
                )
                try:
                    files.write(result["files"][-1], text.encode("utf-8-sig" if kind == "csv" else "utf-8", "replace"))
                except OSError as error:
                    return {
                        **result,
                        "failed": True,
                        "msg": f"The report cannot be written to {arguments['dest']}: {error.strerror}.",
                    }
            say(f"Report: {result['files'][0]} (and .json, .csv)")
        if arguments["query"]:
            result.update(_query(arguments["query"], report))
        return result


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
