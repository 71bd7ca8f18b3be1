"""What rocm_facts and tensile_library do when their host is a Windows one. Their Python modules never go there."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._change.tensile.tensile_library import WantedFolder
from ...module_utils._formats.errors import Refused
from ...module_utils._model.plain import plain
from ...module_utils._model.published import published
from ...modules import rocm_facts, tensile_library
from .. import _facts, _packs
from .._connection import send
from .._module_action import ModuleAction
from .._terminal import tell
from . import inspection, library
from .remote import Remote


def gather(action: ActionBase, task_vars: dict[str, Any]) -> dict[str, Any]:
    options = _facts.native(action.validate_argument_spec(rocm_facts.ARGUMENTS)[1])
    try:
        if options["root"] != "/":
            raise Refused("root: on Windows, only the host itself can be inspected.")
        facts = inspection.inspect(_remote(action, task_vars), rocm_facts.request(options))
    except Refused as error:
        return {"failed": True, "msg": str(error)}
    return {"changed": False, "ansible_facts": {"rocm": plain(published(facts))}}


def ensure_library(action: ModuleAction, pack: _packs.Pack | None, max_bytes: int) -> dict[str, Any]:
    # The type `path` would expand the controller's own variables and home.
    arguments = {**tensile_library.ARGUMENTS, "path": {"type": "str", "required": True}}
    checked = action.validate_argument_spec(arguments, mutually_exclusive=tensile_library.EXCLUSIVE)[1]
    request = WantedFolder(**{name: _facts.native(checked[name]) for name in WantedFolder._fields})
    request = request._replace(pack_id=pack.id if pack else None, pack_archive=str(pack.archive) if pack else None)
    try:
        result, warnings = library.ensure(
            _remote(action, action.task_vars), request, max_bytes, action._task.check_mode
        )
    except Refused as error:
        return {"failed": True, "msg": str(error)}
    tell(action.task_vars["inventory_hostname"], [], warnings)
    return dict(plain(result))


def _remote(action: ActionBase, task_vars: dict[str, Any]) -> Remote:
    def call(module: str, options: Mapping[str, object]) -> Mapping[str, object]:
        return dict(_facts.native(action._execute_module(module, dict(options), task_vars=task_vars)))

    def send_file(path: str) -> str:
        try:
            return send(action, path, os.path.basename(path))
        except AnsibleConnectionFailure:
            raise
        except AnsibleError as error:
            raise Refused(
                f"The files could not be copied to the host's temporary folder, whose drive may be full. "
                f"Nothing was changed. {error}"
            ) from None

    return Remote(call, send_file, constants.DEFAULT_LOCAL_TMP)
