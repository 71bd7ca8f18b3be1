"""What a rule is made of."""

from __future__ import annotations

from typing import Callable, Iterator, NamedTuple, Tuple

from ..._model.facts import Facts
from ..._model.findings import Severity, Subject
from ..._model.places import Need

# Each item is a severity, a subject, what was seen, and the fix.
Raised = Iterator[Tuple[Severity, Subject, str, str]]
Check = Callable[[Facts], Raised]


class Rule(NamedTuple):
    id: str
    subsets: tuple[str, ...]
    check: Check


def severity_of(need: Need) -> Severity:
    return "error" if need == "must" else "warning"


def rule(*subsets: str) -> Callable[[Check], Rule]:
    """The function's name is the finding's id, and its docstring the finding's row in the docs."""
    return lambda check: Rule(check.__name__, subsets, check)
