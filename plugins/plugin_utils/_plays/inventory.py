"""The inventory's variables, for a play's `hosts`. Ansible gives that keyword none, and the first play no `hostvars`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator, Mapping

from ansible import context
from ansible.playbook.play import Play
from ansible.vars.plugins import get_vars_from_path


def variables() -> Iterator[Mapping[str, object]]:
    """Each host's; then each group's beside the playbooks that were typed, which one that they import is not given."""
    play = _calling_play()
    if play is None:
        return
    manager = play.get_variable_manager()
    inventory = manager._inventory
    for name in dict.fromkeys([*inventory.hosts, "localhost"]):
        yield manager.get_vars(host=inventory.get_host(name))
    playbooks = filter(os.path.isfile, context.CLIARGS.get("args", ()))
    for folder in {os.path.dirname(os.path.abspath(path)) for path in playbooks}:
        for group in inventory.groups.values():
            yield get_vars_from_path(play.get_loader(), folder, [group], "task")


def _calling_play() -> Play | None:
    """A lookup is not handed its play. Reading the inventory again would run its scripts twice, and find a pipe empty."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Play):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None
