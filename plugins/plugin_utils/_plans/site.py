"""site.yml: what any role would refuse stops the host before any change, and roles with nothing to do are left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from ...module_utils._formats.errors import Refused
from ...module_utils._formats.text import urls
from . import roles
from .plan import Plan, RolePlan
from .run import Run


@dataclass(frozen=True, kw_only=True)
class SitePlan(Plan):
    converged: Sequence[str] = ()  # the roles that need not run
    refusal: str | None = None  # a task that fails keeps no facts for the report, so the next one fails instead


def plan(run: Run) -> SitePlan:
    """Once one role has work, the later ones plan anew on what it leaves. Those left out have their say here."""
    try:
        plans = _selected_plans(run)
    except Refused as error:
        return SitePlan(refusal=urls.hide(str(error)))
    choose = filter if run.check_mode else takewhile  # in check mode, no role leaves anything new for the next
    converged = list(choose(lambda role: _is_converged(plans[role], run), plans))
    return SitePlan(
        converged=converged,
        notes=[note for role in converged for note in plans[role].notes],
        warnings=[warning for role in converged for warning in plans[role].warnings],
    )


def _selected_plans(run: Run) -> dict[str, RolePlan]:
    run.gather()  # for the report, even where the tags select no role
    return {role: roles.plan(role, run) for role in roles.ROLES if run.selects(role)}


def _is_converged(role: RolePlan, run: Run) -> bool:
    return not role.has_work() and all(run.rehearse(call).converged for call in role.checks())
