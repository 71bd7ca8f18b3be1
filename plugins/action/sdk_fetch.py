"""Says what is about to be fetched, before the wait begins."""

from __future__ import annotations

from typing import Any

from ..module_utils._formats.text import urls
from ..plugin_utils._module_action import ModuleAction
from ..plugin_utils._terminal import tell

_REPOSITORIES = ("repository", "libdrm")


class ActionModule(ModuleAction):
    silent_until = "they are here"

    def carry_out(self, arguments: dict[str, Any]) -> dict[str, Any]:
        first: dict[str, Any] = next(iter(arguments.get("candidates") or []), {})
        if first.get("installing") and not self._task.check_mode:
            named = (each["repository"]["url"] for each in (first, *first.get("beside", [])) if each.get("repository"))
            shown = dict.fromkeys(urls.hide(urls.split_mirror(str(url)).url) for url in named)
            source = " and ".join(shown) or "the host's package sources"
            note = (
                f"{first['title']}: fetching {', '.join(first['installing'])} and what they depend on, from {source}. "
                f"Nothing more is printed until {self.silent_until}."
            )
            tell(self.task_vars["inventory_hostname"], [note], [])
        return self.call(login=_take_out_the_login(arguments))


def _take_out_the_login(arguments: dict[str, Any]) -> str | None:
    """All the repositories are on one mirror. The host would log a login that is not an option of its own."""
    installs = [each for main in arguments.get("candidates", []) for each in (main, *main.get("beside", []))]
    of_candidates = [install.get(key) or {} for install in installs for key in _REPOSITORIES]
    logins = [repository.pop("login", None) for repository in (*of_candidates, *arguments.get("neighbours", []))]
    return next(filter(None, logins), None)
