"""What `try` is given: a program, or a Python environment. Either can be run again, with other variables."""

from __future__ import annotations

import re
import time
from typing import Callable, Mapping, NamedTuple, Sequence

from .._advice.errors.occasions import UNREAD, Occasion
from .._formats import gfx
from .._model.findings import Cause
from .._model.trials import Run, TrialResult
from .._probe.fs.host import Host
from . import frameworks, interruption
from .frameworks import FrameworkTrial
from .replay import Input
from .streams import Streams
from .watching import Launch, watch

STEP_SECONDS = 600.0  # MIOpen compiles its kernels on first use
LEAST_SECONDS_AGAIN = 120.0
# Python 3.13 imports linecache before the job can take the current folder off its path.
_NOTHING_FROM_HERE = {"PYTHONSAFEPATH": "1"}
_VERDICT = re.compile(r"^verdict \w+ ")
_WORST_FIRST: tuple[TrialResult, ...] = ("failed", "no_gpu_work", "unknown", "used_gpu")


class Tried(NamedTuple):
    run: Run
    frameworks: Sequence[FrameworkTrial] = ()
    occasion: Occasion = UNREAD
    incidents: Sequence[Cause] = ()  # its own, and those of the cards that it used


class Program:
    """Only its first run is shown. Without a limit, the later ones get twice its time."""

    def __init__(self, host: Host, launch: Launch, is_repeated: bool) -> None:
        self._host, self._launch = host, launch
        self._input = Input() if is_repeated else None

    @property
    def can_repeat(self) -> bool:
        return bool(self._input and self._input.can_repeat)

    @property
    def seconds(self) -> float | None:
        return self._launch.seconds

    def attempt(self, variables: Mapping[str, str]) -> Tried:
        launch, started = self._launch._replace(variables=variables), time.monotonic()
        if self._input is None:
            return Tried(watch(self._host, launch))
        with self._input.for_one_run() as stdin:
            run = watch(self._host, launch._replace(stdin=stdin))
        unseen: Streams = "none"
        seconds = launch.seconds or round(max(LEAST_SECONDS_AGAIN, 2 * (time.monotonic() - started)))
        self._launch = launch._replace(streams=unseen, seconds=seconds)
        return Tried(run)


class Environment:
    can_repeat = True

    def __init__(
        self, host: Host, python: str, names: Sequence[str], seconds: float | None, tell: Callable[[str], None]
    ) -> None:
        self._host, self._python, self._names, self._tell = host, python, names, tell
        self.seconds = seconds or STEP_SECONDS

    def attempt(self, variables: Mapping[str, str]) -> Tried:
        def run(command: Sequence[str]) -> Run:
            return watch(self._host, Launch(command, {**variables, **_NOTHING_FROM_HERE}, self.seconds, streams="none"))

        trials: list[FrameworkTrial] = []
        for name in self._names:
            if not (trials and interruption.count()):
                self._tell(f"Trying {name} ...")
                trials.append(frameworks.try_framework(self._python, name, run))
        self._tell = lambda _text: None
        return Tried(as_one_run(trials), trials)


def as_one_run(trials: Sequence[FrameworkTrial]) -> Run:
    """The worst step decides, and gives the status and the errors. The counts are those of all."""
    steps = [step for trial in trials for step in trial.steps if step.run]
    runs = [step.run for step in steps if step.run]
    judged = [run._replace(result=_result_of(step, run)) for step, run in zip(steps, runs)]
    telling = [run for step, run in zip(steps, judged) if step.stage.result != "skipped"]
    worst = min(
        telling, key=lambda run: _WORST_FIRST.index(run.result), default=Run("unknown", 0, was_started=bool(runs))
    )
    return worst._replace(
        errors=[said._replace(line=_VERDICT.sub("", said.line)) for said in worst.errors],
        interrupted=any(run.interrupted for run in runs),
        kernels=sum(run.kernels for run in runs),
        targets=sorted({target for run in runs for target in run.targets}, key=gfx.sort_key),
        gpus=sorted({pci for run in runs for pci in run.gpus}),
        pids=frozenset(pid for run in runs for pid in run.pids),
    )


def _result_of(step: frameworks.Step, run: Run) -> TrialResult:
    """A job reports a wrong number or a failed call, and exits with 0."""
    if step.stage.result != "failed":
        return run.result
    return "no_gpu_work" if step.stage.diagnosis == "no_device" else "failed"
