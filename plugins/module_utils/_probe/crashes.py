"""A fault in the collection's own code costs one finding, and only the facts that depend on it."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Sequence

from .._formats.errors import Refused
from .._model.facts import Facts
from .._model.findings import CRASH, Finding, Subject, finding

_MAX_CHARACTERS = 300
_REPORT_IT = (
    "This is a fault in gpulab.rocm, not in the host. Report it to the collection's maintainers, with this message."
)


def attempt(
    facts: Facts,
    step: Callable[[Facts], Facts],
    gives: Sequence[str],
    needs: Sequence[str] = (),
    no_crash: type[Exception] = Refused,
) -> Facts:
    """Take a step. The keys that it gives are not known if it crashes, or if one that it needs is not known."""
    try:
        if facts.knows(*needs):
            return step(facts)
    except (Refused, no_crash):
        raise
    except Exception as error:
        facts = replace(facts, findings=[*facts.findings, as_finding("probe", step.__name__.lstrip("_"), error)])
    return replace(facts, not_known=list(dict.fromkeys([*facts.not_known, *gives])))


def as_finding(kind: str, name: str, error: Exception) -> Finding:
    import traceback  # neither is needed on a good run

    from .._formats.text import urls

    place = traceback.extract_tb(error.__traceback__)[-1]
    seen = urls.hide(f"{type(error).__name__}: {error}")[:_MAX_CHARACTERS]
    where = f"{place.filename.rpartition('/')[2]}, line {place.lineno}"
    message = f"The {kind} {name} crashed, so what it would have found is not known: {seen} ({where})."
    return finding(CRASH, "warning", Subject("software", name), message, _REPORT_IT)
