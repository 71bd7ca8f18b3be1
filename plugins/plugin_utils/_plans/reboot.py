"""rocm_driver's last step: whether a reboot is due, and whether to carry it out."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._formats.errors import Refused
from ...module_utils._model.facts import Facts
from ...module_utils._probe.fs.host import Host
from ...module_utils._probe.machine import system
from . import driver
from .alone import remaining
from .plan import Plan
from .run import Run


@dataclass(frozen=True, kw_only=True)
class RebootPlan(Plan):
    due: bool
    wanted: bool  # it is due, and there is consent
    why_not: str | None


def plan(run: Run) -> RebootPlan:
    variables: driver.Variables = run.variables
    due, found = run.facts.reboot_required, run.facts.driver
    if run.check_mode and not due and not run.facts.windows:
        due = _would_be_due(driver.plan(run.facts, variables), run)
    if found and run.facts.rebooted_in_vain and variables["rocm_driver_reboot"] and not due:
        from ...module_utils._advice.rules.boot import why_in_vain  # it brings the boot loaders' readers along

        raise Refused(" ".join(why_in_vain(found)))
    wanted = due and variables["rocm_driver_reboot"]
    notes = [] if wanted else remaining.notes(run, due)  # after a reboot this plan is made again
    return RebootPlan(due=due, wanted=wanted, why_not=_why_not(run.facts), notes=notes)


def _would_be_due(changes: driver.DriverPlan, run: Run) -> bool:
    """In check mode the facts do not show the role's changes."""
    if changes.packages.install or changes.packages.remove:
        return True
    return any(run.rehearse(call).reboot_required for call in changes.boot_options())


def _why_not(facts: Facts) -> str | None:
    """Ansible itself spares only a local connection, and a controller is often reached over ssh like any host."""
    if facts.system.container:
        return "it is a container, and the driver is its host's"
    if facts.system.boot_id and facts.system.boot_id == system.boot_id(Host()):
        return "Ansible is running on it"
    return None
