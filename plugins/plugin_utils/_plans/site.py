"""site.yml: what any role would refuse stops the host before any change, and roles with nothing to do are left out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from ...module_utils._formats.errors import Refused
from ...module_utils._formats.text import urls
from . import roles
from .plan import Plan, RolePlan, for_tasks
from .run import Run
from .sdk import SdkPlan
from .transaction import Transaction


@dataclass(frozen=True, kw_only=True)
class SitePlan(Plan):
    converged: Sequence[str] = ()  # the roles that need not run
    # In check mode, by role: what its preview.yml shows. That has none of the tasks which would only be skipped.
    previews: Mapping[str, object] = field(default_factory=dict)
    refusal: str | None = None  # a task that fails keeps no facts for the report, so the next one fails instead


def plan(run: Run) -> SitePlan:
    """Once one role has work, the later ones plan anew on what it leaves. Those left out have their say here."""
    try:
        plans = _selected_plans(run)
    except Refused as error:
        return SitePlan(refusal=urls.hide(str(error)))
    choose = filter if run.check_mode else takewhile  # in check mode, no role leaves anything new for the next
    converged = list(choose(lambda role: _is_converged(plans[role], run), plans))
    previews = _previews({role: plans[role] for role in plans if role not in converged}) if run.check_mode else {}
    settled = [made for role, made in plans.items() if role in converged or role in previews]
    return SitePlan(
        converged=converged,
        previews=previews,
        notes=[note for made in settled for note in made.notes],
        warnings=[warning for made in settled for warning in made.warnings],
    )


def _previews(plans: Mapping[str, RolePlan]) -> dict[str, object]:
    previews = {role: for_tasks(plans[role]) for role in ("tensile", "runtime") if role in plans}
    sdk = plans.get("sdk")
    if isinstance(sdk, SdkPlan) and _only_installs(sdk):
        previews["sdk"] = for_tasks(sdk.packages)
    return previews


def _only_installs(sdk: SdkPlan) -> bool:
    """From the sources that the host has: with no repository, link, hold or removal."""
    idle = Transaction(owner="sdk", manager=sdk.packages.manager, work=False)
    without_installs = (
        replace(each, work=False, install=(), candidates=(), fallbacks=(), neighbours=())
        for each in (sdk.packages, *sdk.packages.fallbacks)
    )
    is_plain = all(for_tasks(each) == for_tasks(idle) for each in without_installs)
    return is_plain and sdk.holds.sdk is None and not replace(sdk, packages=idle).has_work()


def _selected_plans(run: Run) -> dict[str, RolePlan]:
    run.gather()  # for the report, even where the tags select no role
    return {role: roles.plan(role, run) for role in roles.ROLES if run.selects(role)}


def _is_converged(role: RolePlan, run: Run) -> bool:
    return not role.has_work() and all(run.rehearse(call).converged for call in role.checks())
