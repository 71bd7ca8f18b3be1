"""Prepares a pack on the controller, and sends it only to hosts that need its files."""

from __future__ import annotations

import os
from typing import Any

from ansible.module_utils.common.text.formatters import human_to_bytes
from ansible.plugins.action import ActionBase

from ..module_utils._formats import gfx, urls
from ..plugin_utils import _packs


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return self._run(dict(self._task.args), task_vars or {})
        except ValueError as error:
            return {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _run(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        src = str(arguments.get("src") or "").strip()
        if "://" in src:  # the host logs its arguments, and has no use for the URL
            arguments["src"] = urls.shown(src)

        def call(**more: str) -> dict[str, Any]:
            return dict(self._execute_module(module_args={**arguments, **more}, task_vars=task_vars))

        if not src or arguments.get("donor") or arguments.get("state") == "absent":
            return call()
        pack = _packs.prepare(
            src if "://" in src else self._find_needle("files", os.path.expanduser(src)),
            arguments.get("checksum"),
            gfx.parse(arguments.get("gfx")),
            human_to_bytes(str(arguments.get("max_size") or "8G")),
            _packs.default_cache(),
            arguments.get("inner_path") or "",
        )
        result = call(pack_id=pack.id)
        if not result.get("pack_needed"):
            return result
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        remote = self._transfer_file(str(pack.archive), self._connection._shell.join_path(folder, "pack.tar.gz"))
        self._fixup_perms2((folder, remote))
        return call(pack_id=pack.id, pack_archive=remote)
