"""Writes the report for all the hosts of a play."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._change import files
from ..plugin_utils._facts import native, will_do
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
            _entry(name, task_vars["hostvars"][name], name in running) for name in task_vars["ansible_play_hosts_all"]
        ]
        report = fleet.report(hosts)
        rows = [row for host in hosts for row in fleet.rows(host)]
        # The report is the task's output and no change to a host, so it is written in check mode too.
        result: dict[str, Any] = {
            "changed": False,
            "table": render.table(rows),
            "summary": report["summary"],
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


def _entry(name: str, variables: Any, running: bool) -> fleet.Host:
    facts = native(variables.get("ansible_facts", {}).get("rocm"))
    failure = native(variables.get("__rocm_failure")) or (
        None if running else {"msg": "It left the play before the report."}
    )
    if not variables.get("__rocm_gathered", {}).get("ansible_facts") and failure:
        facts = None  # from a fact cache, not from this run
    return fleet.host_entry(
        str(name), facts if will_do(facts) else None, native(variables.get("rocm_smoke_test_result")), failure
    )


def _query(expression: str, report: dict[str, Any]) -> dict[str, Any]:
    try:
        import jmespath
    except ImportError:
        return {"failed": True, "msg": "A query needs the Python package jmespath on the controller."}
    try:
        answer = jmespath.search(expression, report)
    except jmespath.exceptions.JMESPathError as error:
        return {"failed": True, "msg": f"The query is not valid JMESPath: {error}"}
    say(json.dumps(answer, indent=2))
    return {"query": answer}
