"""Takes the first candidate that the package manager can supply, and fetches it, before any package changes."""

from __future__ import annotations

import re
from contextlib import ExitStack, suppress
from typing import NamedTuple, Sequence

from ..._advice.sdk import candidates
from ..._advice.sdk.candidates import Candidate, ExtraRelease
from ..._advice.sdk.repository_files import Repository
from ..._advice.sdk.sdk_choice import EXTRAS
from ..._formats.errors import Absent, Refused
from ..._formats.families import Manager
from ..changes import Changes, Result
from . import holds, packages, repository, upgrade
from .package_queries import Queries
from .repository import Fetch

_FILE_IS_GONE = re.compile(r"\b404\b|not found", re.IGNORECASE)
_REASONS_SHOWN = 4
# On Arch, installing from newer lists without upgrading everything breaks the system, so no run fetches them.
_PACMANS_LISTS = "Run `pacman -Syu` on the host first."


class Download(NamedTuple):
    manager: Manager
    candidates: Sequence[Candidate]
    neighbours: Sequence[Repository] = ()  # a refusal names those that exist


class _Taken(NamedTuple):
    notes: list[str]
    extras: list[str]


class _ExtraIsAbsent(Refused):
    """Another main release would not help."""


def fetch(changes: Changes, request: Download, get: Fetch) -> Result:
    """Only what is not there is passed over. A dead server or a wrong key must not decide which SDK a host gets."""
    reasons: list[str] = []
    for index, candidate in enumerate(request.candidates):
        try:
            taken = _take(changes, request.manager, candidate, get)
        except Absent as error:
            reasons.append(f"{candidate.title}: {error}")
            continue
        except _ExtraIsAbsent as error:
            reasons = [str(error)]
            break
        passed_over = [*_shortened(reasons), f"{candidate.title} is taken instead."] if reasons else []
        return changes.result(chosen=index, notes=[*passed_over, *taken.notes], extras=taken.extras)
    found = [each.name for each in request.neighbours if repository.is_published(each, get)]
    elsewhere = [f"The server has these repositories for this system: {', '.join(found)}."] if found else []
    raise Refused(" ".join([*_shortened(reasons), *elsewhere, "No package was installed or removed."]))


def _shortened(reasons: list[str]) -> list[str]:
    more = len(reasons) - _REASONS_SHOWN
    return [*reasons[:_REASONS_SHOWN], f"{more} more cannot be had either."] if more > 0 else reasons


def _take(changes: Changes, manager: Manager, candidate: Candidate, get: Fetch) -> _Taken:
    if not candidate.installing:
        return _Taken([], [])
    packages.check_removal(changes, manager, [*candidate.removing, *candidate.afterwards])
    packages.spare_running_jobs(changes, manager, candidate.removing, [])
    queries, source = Queries(changes, manager), candidate.repository
    with ExitStack() as trial:
        was_in_place = trial.enter_context(repository.on_trial(changes, source, get)) if source else True
        were_in_place = [_add_for_extra(changes, trial, extra, get) for extra in candidate.beside]
        if changes.check_mode:
            return _Taken(_rehearse(changes, manager, candidate, was_in_place and all(were_in_place)), [])
        _require_offered(candidate.beside, queries)
        for name in candidate.without:
            trial.enter_context(repository.set_aside(changes, name))
        holds.make_way(changes, manager, candidate)
        notes = _check_version(candidate, queries)
        why_not = _why_unresolved(candidate, queries)
        if why_not and candidate.libdrm:
            with suppress(Absent):  # what the packages lack is the better reason
                trial.enter_context(repository.on_trial(changes, candidate.libdrm, get))
                why_not = _why_unresolved(candidate, queries)
        if why_not:
            holds.name_theirs(changes, manager, why_not)
            no_lists = _without_lists(manager, candidate, queries) if manager == "pacman" else None
            raise Refused(f"{candidate.title}: {no_lists}") if no_lists else Absent(why_not)
        extras = sorted(set(candidate.extras) & queries.offered()) if candidate.extras else []
        installing = [*candidate.installing, *extras]
        _require_spared(candidate, queries, installing)
        _download(queries, installing, candidate.removing)
        if candidate.in_place:
            upgrade.save(changes, manager, queries.replaced_by(installing))
        # Here, so that the repository goes again: with its priority, the next upgrade would do what has to wait.
        packages.spare_running_jobs(changes, manager, candidate.removing, installing)
        return _Taken(notes, extras)


def _add_for_extra(changes: Changes, trial: ExitStack, extra: ExtraRelease, get: Fetch) -> bool:
    """Returns whether its repository was in place."""
    try:
        return trial.enter_context(repository.on_trial(changes, extra.repository, get))
    except Absent as error:
        raise _ExtraIsAbsent(f"{EXTRAS}: {extra.title}: {error}") from None


def _require_offered(extras: Sequence[ExtraRelease], queries: Queries) -> None:
    offered = queries.offered() if extras else set()
    for extra in extras:
        if offered and not offered.issuperset(extra.installing):
            why = candidates.why_unresolved(Candidate(extra.title, extra.installing), offered, "")
            raise _ExtraIsAbsent(f"{EXTRAS}: {extra.title}: {why}")


def _rehearse(changes: Changes, manager: Manager, candidate: Candidate, has_repository: bool) -> list[str]:
    if not has_repository:
        return [_unverified(candidate, "it adds no repository")]
    queries = Queries(changes, manager)
    notes, why_not = _check_version(candidate, queries), _why_unresolved(candidate, queries)
    no_lists = _without_lists(manager, candidate, queries) if why_not else None
    if no_lists:
        return [*notes, _unverified(candidate, no_lists)]
    if why_not:
        holds.name_theirs(changes, manager, why_not)
        lifts = " and lifts none of our holds" if changes.state.sdk_hold and manager != "apt" else ""
        return [
            *notes,
            _unverified(candidate, f"it refreshes no package lists{lifts}. By those on the host, {why_not}"),
        ]
    _require_spared(candidate, queries, candidate.installing)
    return [*notes, "The packages resolve by the lists on the host. Check mode does not refresh those."]


def _without_lists(manager: Manager, candidate: Candidate, queries: Queries) -> str | None:
    """Where a package is not on offer for want of lists, nothing is known of what the repository has."""
    if queries.offered().issuperset(candidate.installing):
        return None
    lacking = queries.lists_lacking(queries.complaint(candidate.installing, candidate.removing) or "")
    if lacking is None:
        return None
    of_which = "" if lacking == "all" else " for some of its sources"
    way_out = _PACMANS_LISTS if manager == "pacman" else "A real run fetches them."
    return f"{manager} has no package lists on this host yet{of_which}. {way_out}"


def _require_spared(candidate: Candidate, queries: Queries, installing: Sequence[str]) -> None:
    changing = queries.changed_by(installing, candidate.removing) if candidate.spares else []
    in_the_way = candidates.trespasses(candidate, changing)
    if in_the_way:
        raise Refused(
            f"{candidate.title} would also change {', '.join(in_the_way)}. An upgrade changes no kernel, driver or "
            "local package, so no package was changed."
        )


def _why_unresolved(candidate: Candidate, queries: Queries) -> str | None:
    complaint = queries.complaint(candidate.installing, candidate.removing)
    return complaint and candidates.why_unresolved(candidate, queries.offered(), complaint)


def _unverified(candidate: Candidate, because: str) -> str:
    return f"{candidate.title}: check mode could not verify that its packages exist and resolve, since {because.rstrip('.')}."


def _check_version(candidate: Candidate, queries: Queries) -> list[str]:
    version = candidate.version_of and queries.version(candidate.version_of)
    if not version:
        return []
    unfit = candidates.why_unfit(candidate, version)
    if unfit:
        raise Absent(unfit)
    return [] if f" {version} " in candidate.title else [f"The distribution's index offers ROCm {version}."]


def _download(queries: Queries, installing: Sequence[str], removing: Sequence[str]) -> None:
    try:
        queries.download(installing, removing)
    except Refused as error:
        kept = ", so none of the old ones was removed" if removing else ""
        kind = Absent if _FILE_IS_GONE.search(str(error)) else Refused
        raise kind(f"The new packages cannot all be fetched{kept}. {error}") from None
