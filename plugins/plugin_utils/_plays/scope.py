"""rocm_hosts: the hosts that the playbooks run on. Ansible takes much that is empty or misspelt for all of them."""

from __future__ import annotations

import difflib
import fnmatch
import re
from collections.abc import Collection, Iterable, Sequence

from ansible import constants
from ansible.inventory.manager import PATTERN_WITH_SUBSCRIPT, split_host_pattern

from ...module_utils._formats.errors import Refused

NAME = "rocm_hosts"
_NARROWING = ("!", "&")
_HOW = "Give a pattern such as gpu or gpu:!broken, or leave it out to run on all hosts."


def parse(typed: object) -> list[str]:
    """The terms of a pattern, or of a list of them."""
    parts = typed if isinstance(typed, list) else [typed]
    if not all(isinstance(part, str | int) and not isinstance(part, bool) for part in parts):
        raise Refused(f"{NAME} is neither text nor a list of texts, and so names no hosts. {_HOW}")
    texts = [str(part).strip() for part in parts]
    terms: list[str] = split_host_pattern(texts)
    if not terms or not all(term.lstrip("!&~") for term in terms) or _lacks_its_first_term(texts, terms):
        raise Refused(f"{NAME} is {typed!r}, which is empty in whole or in part. {_HOW}")
    return terms


def _lacks_its_first_term(texts: Sequence[str], terms: Sequence[str]) -> bool:
    """`{{ lab }}:!mail` with an empty `lab` would start from all hosts."""
    return all(term.startswith(_NARROWING) for term in terms) and not texts[0].startswith(_NARROWING)


def agreed(values: Iterable[object]) -> list[str] | None:
    """The one pattern of the hosts that set it in the inventory."""
    patterns = sorted({tuple(parse(value)) for value in values})
    if len(patterns) > 1:
        shown = " and ".join(",".join(terms) for terms in patterns[:2])
        raise Refused(f"{NAME} differs between the inventory's hosts: {shown}. Set it once, for the group all.")
    return list(patterns[0]) if patterns else None


def require_known(terms: Iterable[str], names: Collection[str]) -> None:
    """`names` are those of the groups and the hosts. Ansible only warns of `all:!mial`, and runs on `mail`."""
    for term in terms:
        name = term[1:] if term.startswith(_NARROWING) else term
        if not _matches(name, names):
            nearest = difflib.get_close_matches(name, list(names), 1)
            hint = f" The nearest is {nearest[0]}." if nearest else ""
            raise Refused(f"{NAME}: the inventory has no group or host that matches {name}.{hint}")


def _matches(name: str, names: Collection[str]) -> bool:
    if name in names or name in constants.LOCALHOST:
        return True
    if name.startswith("~"):
        try:
            return any(map(re.compile(name[1:]).match, names))
        except re.error as error:
            raise Refused(f"{NAME}: {name} is not a regular expression: {error}.") from None
    sliced = PATTERN_WITH_SUBSCRIPT.match(name)
    return bool(fnmatch.filter(names, sliced[1] if sliced else name))


def require_no_misspelling(variables: Iterable[str]) -> None:
    """For when it is not set. The warning that other variables get would come with the run under way."""
    for name in difflib.get_close_matches(NAME, [name for name in variables if isinstance(name, str)], 1, 0.9):
        raise Refused(f"{name} is set, and {NAME} is not. Correct the name, or set {NAME} to all.")
