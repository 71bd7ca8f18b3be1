"""Prepares a pack on the controller, and sends it only to hosts that need its files."""

from __future__ import annotations

import os
from typing import Any

from ansible.module_utils.common.text.formatters import human_to_bytes

from ..module_utils._formats import gfx, urls
from ..plugin_utils import _packs
from ..plugin_utils._sending import SendingAction


class ActionModule(SendingAction):
    def work(self, arguments: dict[str, Any]) -> dict[str, Any]:
        src = str(arguments.get("src") or "").strip()
        if "://" in src:  # the host logs its arguments, and has no use for the URL
            arguments["src"] = urls.shown(src)
        if not src or arguments.get("donor") or arguments.get("state") == "absent":
            return self.call()
        try:
            pack = _packs.prepare(
                src if "://" in src else self._find_needle("files", os.path.expanduser(src)),
                arguments.get("checksum"),
                gfx.parse(arguments.get("gfx")),
                human_to_bytes(str(arguments.get("max_size") or "8G")),
                _packs.default_cache(),
                arguments.get("inner_path") or "",
            )
        except ValueError as error:
            return {"failed": True, "msg": str(error)}
        result = self.call(pack_id=pack.id)
        if not result.get("pack_needed"):
            return result
        return self.call(pack_id=pack.id, pack_archive=self.send(str(pack.archive), "pack.tar.gz"))
