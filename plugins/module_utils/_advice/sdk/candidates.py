"""One way to get an install, as the package manager is asked about it."""

from __future__ import annotations

import re
from typing import NamedTuple, Optional, Sequence

from ..._formats.versions import version_tuple
from . import package_names
from .repository_files import Repository


class Limit(NamedTuple):
    """The versions that will do."""

    before: str
    why: str
    since: str = "0"


class ExtraRelease(NamedTuple):
    """One that is installed in the same transaction as the main release."""

    title: str
    installing: Sequence[str]
    repository: Repository


class Candidate(NamedTuple):
    title: str
    installing: Sequence[str]
    removing: Sequence[str] = ()
    repository: Optional[Repository] = None
    without: Sequence[str] = ()  # repositories of ours that have to go for it
    extras: Sequence[str] = ()  # installed too, where they are offered
    version_of: Optional[str] = None  # a distribution's package that has the number of its ROCm
    limits: Sequence[Limit] = ()
    afterwards: Sequence[str] = ()  # removed once it is installed
    libdrm: Optional[Repository] = None  # added for this install alone, if the packages do not resolve without it
    spares: Sequence[str] = ()  # patterns of the packages that it may neither bring, replace nor remove
    in_place: bool = False  # `installing` has newer versions of installed packages, and those are saved first
    beside: Sequence[ExtraRelease] = ()  # `installing` has their packages too

    def with_login(self, login: str | None) -> Candidate:
        return self._replace(
            repository=self.repository and self.repository._replace(login=login),
            libdrm=self.libdrm and self.libdrm._replace(login=login),
            beside=[each._replace(repository=each.repository._replace(login=login)) for each in self.beside],
        )


def why_unfit(candidate: Candidate, version: str) -> str | None:
    for limit in candidate.limits:
        if not version_tuple(limit.since) <= version_tuple(version) < version_tuple(limit.before):
            return f"the index offers ROCm {version}. {limit.why}"
    return None


def trespasses(candidate: Candidate, changing: Sequence[str]) -> list[str]:
    """Those of the packages that an install would change which it has to spare."""
    names = (name.partition(":")[0] for name in changing)
    return [name for name in names if any(re.fullmatch(pattern, name) for pattern in candidate.spares)]


def why_unresolved(candidate: Candidate, offered: set[str], complaint: str) -> str:
    """`complaint` is what the package manager said."""
    lacking = [name for name in candidate.installing if name not in offered]
    if not lacking or candidate.in_place:
        return f"its packages do not resolve. {complaint}"
    series = package_names.therock_targets(offered)
    if series and lacking[0].startswith("amdrocm"):
        instead = "; ".join(f"{name} for {', '.join(targets)}" for name, targets in series.items())
    else:
        instead = ", ".join(name for name in candidate.installing if name in offered) or "none of its packages"
    return f"the repository lacks {', '.join(lacking)}. It offers {instead}."
