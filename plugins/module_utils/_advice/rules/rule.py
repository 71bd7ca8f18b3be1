"""What a rule is made of."""

from __future__ import annotations

from functools import wraps
from typing import Callable, Iterator, Mapping, NamedTuple, Sequence, Tuple, TypeVar, Union

from ..._model.facts import Facts
from ..._model.findings import Fix, Severity, Subject, by_inventory, by_site
from ..._model.managed import RUN_SITE
from ..._model.places import Need

# Each item is a severity, a subject, what was seen, and the fix. Bare words are a fix by hand.
Raised = Iterator[Tuple[Severity, Subject, str, Union[Fix, str]]]
Check = Callable[[Facts], Raised]
_Part = TypeVar("_Part")
SITE, SITE_AGAIN = by_site(f"Run {RUN_SITE}."), by_site(f"Run {RUN_SITE} again.")


class Rule(NamedTuple):
    id: str
    subsets: tuple[str, ...]
    needs: Sequence[str]  # attributes of the facts, none of which may be None or empty
    check: Check

    def applies_to(self, facts: Facts) -> bool:
        is_gathered = facts.has(*self.subsets) and facts.knows("gpus", "system", *self.needs)
        return is_gathered and all(getattr(facts, name) for name in self.needs)


def severity_of(need: Need) -> Severity:
    return "error" if need == "must" else "warning"


def by_new_release(facts: Facts, words: str) -> Fix:
    """The inventory chooses the release where the collection installs the SDK."""
    return by_inventory(words) if facts.sdk_wanted and not facts.windows else Fix("hand", words)


def rule(*subsets: str, needs: Sequence[str] = ()) -> Callable[[Check], Rule]:
    """The function's name is the finding's id, and its docstring the finding's row in the docs."""
    return lambda check: Rule(check.__name__, subsets, needs, check)


def rule_on(part: str, *subsets: str, needs: Sequence[str] = ()) -> Callable[[Callable[[Facts, _Part], Raised]], Rule]:
    """A rule that needs a part of the facts, such as `slurm`, and gets it as its second argument."""
    declare = rule(*subsets, needs=[part, *needs])
    return lambda check: declare(wraps(check)(lambda facts: check(facts, getattr(facts, part))))


def rules_in(names: Mapping[str, object]) -> list[Rule]:
    """Those of a file, in the order in which it has them."""
    return [value for value in names.values() if isinstance(value, Rule)]
