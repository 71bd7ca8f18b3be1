"""What a rule is made of."""

from __future__ import annotations

from functools import wraps
from typing import Callable, Iterator, NamedTuple, Sequence, Tuple, TypeVar

from ..._model.facts import Facts
from ..._model.findings import Severity, Subject
from ..._model.places import Need

# Each item is a severity, a subject, what was seen, and the fix.
Raised = Iterator[Tuple[Severity, Subject, str, str]]
Check = Callable[[Facts], Raised]
_Part = TypeVar("_Part")


class Rule(NamedTuple):
    id: str
    subsets: tuple[str, ...]
    needs: Sequence[str]  # attributes of the facts, none of which may be None or empty
    check: Check

    def applies_to(self, facts: Facts) -> bool:
        return facts.has(*self.subsets) and all(getattr(facts, name) for name in self.needs)


def severity_of(need: Need) -> Severity:
    return "error" if need == "must" else "warning"


def rule(*subsets: str, needs: Sequence[str] = ()) -> Callable[[Check], Rule]:
    """The function's name is the finding's id, and its docstring the finding's row in the docs."""
    return lambda check: Rule(check.__name__, subsets, needs, check)


def rule_on(part: str, *subsets: str, needs: Sequence[str] = ()) -> Callable[[Callable[[Facts, _Part], Raised]], Rule]:
    """A rule that needs a part of the facts, such as `slurm`, and gets it as its second argument."""
    declare = rule(*subsets, needs=[part, *needs])
    return lambda check: declare(wraps(check)(lambda facts: check(facts, getattr(facts, part))))
