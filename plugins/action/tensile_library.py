"""Prepares a pack on the controller, and sends it only to hosts that need its files. For Windows it does all the work."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ansible.module_utils.common.text.formatters import human_to_bytes

from ..module_utils._formats import gfx
from ..module_utils._formats.text import urls
from ..plugin_utils import _facts, _packs, _variables
from ..plugin_utils._connection import is_windows, send
from ..plugin_utils._module_action import ModuleAction
from ..plugin_utils._terminal import tell


class ActionModule(ModuleAction):
    def carry_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        src = str(arguments.get("src") or "").strip()
        if "://" in src:  # the host logs its arguments, and has no use for the URL
            arguments["src"] = urls.shown(src)
        needs_pack = src and not arguments.get("donor") and arguments.get("state") != "absent"
        try:
            max_bytes = human_to_bytes(str(arguments.get("max_size") or "8G"))
            pack = self._prepare(src, arguments, max_bytes) if needs_pack else None
        except ValueError as error:
            return {"failed": True, "msg": str(error)}
        if is_windows(self):
            from ..plugin_utils._windows import actions  # which a Linux host does not wait for

            return actions.ensure_library(self, pack, max_bytes)
        if arguments.get("generic_because") == "unproven":
            arguments["proven"] = self._past_proof(gfx.parse(arguments.get("gfx")))
        if pack is None:
            return self.call()
        result = self.call(pack_id=pack.id)
        if not result.get("pack_needed"):
            return result
        return self.call(pack_id=pack.id, pack_archive=send(self, str(pack.archive), "pack.tar.gz"))

    def _past_proof(self, target: str) -> str | None:
        from ..plugin_utils import _past_proof  # it loads the report's code, which few hosts need here

        facts = self.task_vars.get("ansible_facts", {}).get("rocm")
        typed = self.task_vars.get("rocm_report_dir", _variables.defaults()["rocm_report_dir"])
        folder = self._templar.template(typed)
        if not folder or not _facts.are_whole(facts):
            return None
        host = str(self.task_vars["inventory_hostname"])
        return _past_proof.digest(Path(os.path.expanduser(folder)), host, _facts.revive(facts), target)

    def _prepare(self, src: str, arguments: dict[str, Any], max_bytes: int) -> _packs.Pack:
        return _packs.prepare(
            src if "://" in src else self._find_needle("files", os.path.expanduser(src)),
            arguments.get("checksum"),
            gfx.parse(arguments.get("gfx")),
            max_bytes,
            _packs.default_cache(),
            arguments.get("inner_path") or "",
            lambda note: tell(self.task_vars["inventory_hostname"], [note], []),
        )
