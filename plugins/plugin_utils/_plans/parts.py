"""What the plan action can be asked for."""

from __future__ import annotations

import functools
from collections.abc import Callable

from . import reboot, report, roles, site, uninstall
from .alone import remaining
from .plan import Plan
from .run import Run
from .upgrade import steps

PARTS: dict[str, Callable[[Run], Plan]] = {
    "site": site.plan,
    "uninstall": uninstall.begin,
    **{role: functools.partial(roles.plan, role) for role in roles.ROLES},
    **steps.STEPS,
    "reboot": reboot.plan,
    "remaining": remaining.plan,
    "report": report.plan,
}
