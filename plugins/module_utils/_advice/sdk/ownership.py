"""Which installed packages a role put there itself."""

from __future__ import annotations

import re
from typing import Iterable

from ..._model.installs import Package
from ..._model.state import Owner, Packages
from ..._probe.sdk.packages import FOR_VENVS
from . import package_names


def concerning(owner: Owner, packages: Iterable[Package]) -> list[Package]:
    """The packages that can be an owner's at all. No package can be two roles'."""
    if owner == "driver":
        return [each for each in packages if each.name.startswith(package_names.DKMS)]
    if owner == "python":
        return [each for each in packages if re.fullmatch(FOR_VENVS, each.name)]
    return [each for each in packages if each.vendor]


def owned(owner: Owner, entry: Packages | None, packages: list[Package], finished: bool = False) -> list[str]:
    """Those recorded, and those of a transaction that is still open. `finished` says that it has just succeeded."""
    if entry is None:
        return []
    candidates = concerning(owner, packages)
    ours = set(entry.added)
    if entry.before is not None:
        new = [each for each in candidates if each.name not in entry.before]
        ours.update(each.name for each in _brought(entry, new, {each.name for each in packages}, finished))
    return sorted({each.name for each in candidates} & ours)


def _brought(entry: Packages, new: list[Package], installed: set[str], finished: bool) -> list[Package]:
    """An administrator may have installed packages meanwhile, so being new does not make one ours."""
    asked = set(entry.installing or [])
    if finished and not (asked and asked <= installed):
        return new  # it asked for no package by its own name
    if entry.installing is None:  # a record that does not say what was asked for
        asked = {each.name for each in new if package_names.is_asked_for(each.name)}
    wanted = asked.union(*(each.needs or [] for each in new if each.name in asked))
    if asked <= installed:
        return [each for each in new if each.name in wanted]
    # Our install never ran to its end. What is whole may be someone's; what is half there is what it left.
    return [each for each in new if not each.configured]
