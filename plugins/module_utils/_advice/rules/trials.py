"""Findings about what was tried."""

from __future__ import annotations

from ..._formats.text import commands
from ..._model.facts import Facts
from ..._model.findings import Fix, Subject, by_site
from ..._model.managed import MARK, RUN_SITE
from ..._model.programs import Trial
from ..programs import trials
from .rule import Raised, rule

_AGAIN = f"run {RUN_SITE}: its smoke test names the cause while it fails, and clears this once it passes."
GPU_FIX = by_site(f"Fix what stops it, and {_AGAIN}")
_LAPSED = " Something may have changed since, but no test has passed."


@rule(needs=["trials"])
def trial_failed(facts: Facts) -> Raised:
    """A GPU, a framework or one of the lab's programs failed its last smoke test. That stands until one passes."""
    for trial in trials.failures(facts):
        cause = f" ({trial.cause})" if trial.cause else ""
        message = f"{trials.title(trial)} {trials.WORDS[trial.result]} when it was tried as {trial.account}{cause}."
        subject = Subject("gpu" if trial.kind == "gpu" else "workload", trial.subject or "")
        yield "error", subject, message if trial.counts else message + _LAPSED, _fix(trial)


def _fix(trial: Trial) -> Fix:
    if trial.kind == "gpu":
        return GPU_FIX
    if trial.subject is None:
        return by_site(f"To learn which, {_AGAIN}")
    line = commands.line(MARK, "try", trial.subject)
    if trial.kind == "framework":
        return by_site(f"As {trial.account}, see why with {line} and fix that. Then {_AGAIN}")
    return by_site(
        f"As {trial.account}, see why with {line} and the rest of its command in rocm_smoke_test_programs. "
        f"Fix that, or take it off the list. Then {_AGAIN}"
    )
