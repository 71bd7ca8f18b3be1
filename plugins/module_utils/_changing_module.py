"""What the entry points of the modules that change a host share."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Callable

from ansible.module_utils.basic import AnsibleModule

from ._change.changes import Changes, Result
from ._formats.errors import Deferred
from ._module import finish, names
from ._probe.fs.host import Host

# The options of a module that can take something away from a running job.
BUSY = {
    "when_busy": {"type": "str", "choices": ["defer", "proceed"], "default": "defer"},
    "own_services": {"type": "list", "elements": "str", "default": []},
}


def change(module: AnsibleModule, work: Callable[[Changes], Result], exclusive: bool = True) -> None:
    """Do the work while other runs are kept out, and end the module. Work that was deferred is a failure."""
    changes = Changes(Host(), module.check_mode)
    if module.params.get("when_busy") == "defer":
        changes.spare_jobs(own_services=names(module.params["own_services"]))

    def guarded() -> Result:
        try:
            with changes.exclusive() if exclusive else nullcontext():
                result = work(changes)
        except Deferred:
            result = changes.result()
        if changes.deferral:
            return {**result, "failed": True, "deferred": changes.deferral._asdict(), "msg": changes.deferral.message}
        if module.check_mode:  # a record that is out of date, or a warning to give, needs the real call too
            result["converged"] = not (changes.changed or changes.record_changed or changes.warnings)
        return result

    finish(module, guarded, changes.warnings)
