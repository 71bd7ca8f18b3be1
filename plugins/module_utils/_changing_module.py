"""What the entry points of the modules that change a host share."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Callable

from ansible.module_utils.basic import AnsibleModule

from ._change.changes import Changes, Result
from ._module import finish
from ._probe.host import Host


def change(module: AnsibleModule, work: Callable[[Changes], Result], exclusive: bool = True) -> None:
    """Do the work while other runs are kept out, and end the module."""
    changes = Changes(Host(), module.check_mode)

    def guarded() -> Result:
        with changes.exclusive() if exclusive else nullcontext():
            result = work(changes)
        if module.check_mode:  # a record that is out of date, or a warning to give, needs the real call too
            result["converged"] = not (changes.changed or changes.record_changed or changes.warnings)
        return result

    finish(module, guarded, changes.warnings)
