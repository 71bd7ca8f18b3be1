"""What `try` remembers of a program, and what it and `explain` say has changed."""

from __future__ import annotations

from typing import Mapping, Sequence

from .. import _history
from .._advice.history.suspects import Suspects
from .._formats import times
from .._model.facts import Facts
from .._model.findings import Cause
from .._model.history.snapshots import Passed
from .._model.trials import LastTry
from .._probe.fs.host import Host
from .._probe.history import file_times
from .._probe.places import caller
from .._probe.places.environment import is_shown
from . import diagnosis
from .own_records import OwnLastTry, OwnPasses
from .subjects import Tried


class OwnHistory:
    def __init__(self, host: Host, variables: Mapping[str, str]) -> None:
        self._host, self._variables = host, variables
        self._passes = OwnPasses(host, variables)

    def remember(self, program: str, facts: Facts, variables: Mapping[str, str], began: float) -> None:
        """The facts are from after the run, so they do not show what passed if something was installed meanwhile."""
        paths = [workload.path for workload in facts.workloads if workload.typed_as] or [program]
        if not file_times.has_changed_since(Host(self._host.root), paths, began):
            listings = _history.take(self._host, facts, variables)
            self._passes.keep(program, Passed(times.written(began), listings, paths))

    def remember_as_last(
        self, paths: Sequence[str], tried: Tried, causes: Sequence[Cause], variables: Mapping[str, str], began: float
    ) -> None:
        """For a capture, which tells what the card did."""
        run, error = tried.run, diagnosis.first_error(tried.run)
        last = LastTry(
            time=times.written(began),
            tried=paths,
            result=run.result,
            status=run.status,
            was_ended=run.was_ended,
            kernels=run.kernels,
            targets=run.targets,
            gpus=run.gpus,
            variables={name: value for name, value in variables.items() if is_shown(name)},
            steps={
                f"{each.framework} {step.name}": step.stage.result for each in tried.frameworks for step in each.steps
            },
            error=error.message.id if error else None,
            causes=list(dict.fromkeys(cause.id for cause in (*causes, *tried.incidents))),
        )
        OwnLastTry(self._host, self._variables).keep(last)

    def last_pass(self, program: str) -> Passed | None:
        """The program's own, else the smoke test's."""
        return self._passes.read(program) or self._of_the_host()

    def latest_pass(self) -> Passed | None:
        """Of any program, or of the smoke test."""
        found = filter(None, [self._passes.read(), self._of_the_host()])
        return max(found, key=lambda passed: passed.time, default=None)

    def suspects(
        self, passed: Passed | None, facts: Facts, variables: Mapping[str, str], signs: Sequence[str]
    ) -> Suspects:
        now = _history.take(self._host, facts, variables)
        recent = _history.since(self._host, facts, passed, now, signs)
        return _history.suspects(self._host, facts, recent, is_a_shells=True)

    def _of_the_host(self) -> Passed | None:
        return _history.of_the_host(self._host, caller.this_process(self._host, self._variables).user.name)
