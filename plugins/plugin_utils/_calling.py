"""Calls one of the collection's modules, from the command's archive where that holds it.

For an ordinary call, Ansible parses every file that the module may import, and the host compiles each twice.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._model.managed import COMMAND
from . import _command_archive

_FROM_ARCHIVE = "gpulab.rocm.from_archive"


def call(action: ActionBase, module: str, arguments: Any, task_vars: dict[str, Any]) -> dict[str, Any]:
    name, is_async = module.rpartition(".")[2], bool(action._task.async_val)
    if name in _command_archive.MODULES and not is_async:
        options = {"archive_module": name, **_choose_archive(action, task_vars)}
        result = dict(action._execute_module(_FROM_ARCHIVE, {**arguments, **options}, task_vars=task_vars))
        is_unsupported = f"({_FROM_ARCHIVE})" in str(result.get("msg"))  # Ansible's message names the wrong module
        if not (is_unsupported or "archive_declined" in result):
            return _without_archive_options(result)
        Display().vvv(f"{module} is not run from the archive: {result.get('archive_declined')}")
    wrap_async = is_async and not action._connection.has_native_async
    return dict(action._execute_module(module, dict(arguments), task_vars=task_vars, wrap_async=wrap_async))


def _choose_archive(action: ActionBase, task_vars: dict[str, Any]) -> dict[str, str]:
    """A guess, from the facts or else from a shell. Whether the installed command will do is for the host to say."""
    facts = task_vars.get("ansible_facts", {}).get("rocm")
    if isinstance(facts, Mapping) and facts.get("root") == "/" and facts.get("managed") is not None:
        command = facts["managed"].get("command") or {}
        is_installed = command.get("source") == _command_archive.digest()
    else:
        is_installed = action._low_level_execute_command(f"test -x {COMMAND}", sudoable=False)["rc"] == 0
    if is_installed:
        return {"archive_digest": _command_archive.digest()}
    return {"archive_sources": _command_archive.as_text()}


def _without_archive_options(result: dict[str, Any]) -> dict[str, Any]:
    echoed = result.get("invocation", {}).get("module_args", {})
    for name in [name for name in echoed if name.startswith("archive_")]:
        del echoed[name]
    return result
