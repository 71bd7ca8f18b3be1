"""`try`: runs a program or a Python environment's frameworks, and says whether that used the GPU."""

from __future__ import annotations

import gc
import json
import os
import shutil
import time
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, Sequence

from .._advice import cures
from .._advice.history.suspects import Suspects
from .._formats.errors import FormatError, Refused
from .._model.facts import Facts
from .._model.findings import Cause
from .._model.trials import Run, TrialResult
from .._probe.fs.host import Host
from .._probe.places import caller
from .._probe.programs import lab_commands, python_programs, python_scripts
from .._probe.programs.launchers import PYTHON
from .._trial import diagnosis, frameworks, interruption, subjects
from .._trial.own_history import OwnHistory
from .._trial.search import MOST_RUNS, Found, Search
from .._trial.streams import Streams
from .._trial.vigil import Vigil
from .._trial.watching import Launch
from . import process, run, trial_report
from .answer import Asking
from .findings import reader

STATUSES: dict[TrialResult, int] = {"used_gpu": 0, "no_gpu_work": 1, "failed": 2, "unknown": 3}
_CXX_LIBRARIES = tuple(f"{folder}/libstdc++.so.6" for folder in ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"))


class Request(NamedTuple):
    command: Sequence[str]
    seconds: float | None = None
    search: bool = False
    as_json: bool = False


def main(host: Host, variables: dict[str, str], request: Request) -> int:
    gc.enable()  # a trial may last for days
    try:
        trial = _Trial(host, variables, request)
    except process.UsageError as error:
        process.complain(str(error))
        return os.EX_USAGE
    with interruption.caught():
        answer = trial.carry_out()
        if request.as_json:
            process.say(json.dumps(trial_report.as_data(answer), indent=1) + "\n")
        else:
            lines = trial_report.lines(answer, shutil.get_terminal_size().columns)
            process.tell("".join(f"{line}\n" for line in reader(host, variables, os.getuid()).with_fitted_fixes(lines)))
        trial.remember(answer.first, answer.causes)
    return STATUSES[answer.tried.run.result]


class _Trial:
    def __init__(self, host: Host, variables: dict[str, str], request: Request) -> None:
        self._host, self._variables, self._request = host, variables, request
        self._history, self._began = OwnHistory(host, variables), time.time()
        self._subject: subjects.Program | subjects.Environment
        python = _python_of_environment(request.command, variables)
        if python:
            names = frameworks.frameworks_in(host, python, variables.get("HOME"))
            self._subject = subjects.Environment(host, python, names, request.seconds, process.complain)
            self._command = self._typed = [python]
        else:
            self._typed = _runnable(host, request.command, variables)
            self._command = [process.absolute(process.find_program(self._typed[0], variables) or ""), *self._typed[1:]]
            streams: Streams = "to_stderr" if request.as_json else "own"
            launch = Launch(self._typed, variables, request.seconds, streams=streams, tell=process.complain)
            self._subject = subjects.Program(host, launch, is_repeated=request.search)

    def carry_out(self) -> trial_report.Answer:
        if self._request.search:
            process.complain(
                f"--search may run this up to {MOST_RUNS + 1} times, with other variables. "
                "Whatever it writes or sends, it does each time. Ctrl-C stops."
            )
        vigil = Vigil(self._host)
        first = vigil.after(self._subject.attempt(self._variables), self._variables)
        causes = self._causes(first)
        suspects = self._suspects(first.run, causes)
        is_worth_searching = first.run.result != "used_gpu" and first.run.was_started and not first.run.interrupted
        last, found = self._search(first, vigil) if self._request.search and is_worth_searching else (first, None)
        return trial_report.Answer(self._typed, vigil.facts, first, last, causes, found, vigil.why_to_stop, suspects)

    def remember(self, first: subjects.Tried, causes: Sequence[Cause]) -> None:
        """A pass is only a run that used the GPU as it is, in every step, and met no incident."""
        was_cut_short = first.frameworks and first.run.interrupted
        with suppress(Refused):  # the answer is out, and its status must stand
            paths, variables = self._launched
            self._history.remember_as_last(paths or [self._program], first, causes, variables, self._began)
            if first.run.result == "used_gpu" and not (was_cut_short or first.incidents):
                self._history.remember(self._program, self._facts, variables, self._began)

    def _suspects(self, run: Run, causes: Sequence[Cause]) -> Suspects | None:
        if run.result in ("used_gpu", "unknown") or run.interrupted:
            return None
        error = diagnosis.first_error(run)
        signs = [*(cause.id for cause in causes[:1]), *([error.message.id] if error else [])]
        return self._history.suspects(self._history.last_pass(self._program), self._facts, self._launched[1], signs)

    def _causes(self, tried: subjects.Tried) -> list[Cause]:
        """The answer waits for the host to be judged only where there is something to explain."""
        if isinstance(self._subject, subjects.Environment) and not tried.frameworks:
            return [trial_report.NO_FRAMEWORK]
        if tried.run.result == "used_gpu" and not diagnosis.first_error(tried.run):
            return []
        return diagnosis.causes(tried.run, self._facts, tried.occasion)

    def _search(self, first: subjects.Tried, vigil: Vigil) -> tuple[subjects.Tried, Found | None]:
        if vigil.why_to_stop:
            return first, Found(first.run, runs=0)
        if not self._subject.can_repeat:
            process.complain("there is no search, since its input is too long to repeat. Give it a file, with <")
            return first, None
        process.tell("\n")  # its last line may be unfinished
        process.complain(f"that {trial_report.outcome(first.run)}. Each further run has {self._subject.seconds:g} s.")
        last = first

        def attempt(variables: cures.Variables, aside: cures.Changes) -> Run:
            nonlocal last
            last = vigil.after(self._subject.attempt(cures.changed(variables, aside)), variables)
            changes = trial_report.in_words(cures.changes_between(self._variables, variables))
            process.complain(f"{changes}: {trial_report.outcome(last.run)}")
            return last.run

        situation = cures.Situation(self._facts, self._variables, self._suited, self._host.first(*_CXX_LIBRARIES))
        search = Search(situation, attempt, lambda run: diagnosis.clues(run, self._facts), lambda: vigil.why_to_stop)
        found = search.find(first.run)
        return (first if found.cure is None else last), found

    def _suited(self, variables: cures.Variables) -> cures.Variables:
        return run.suited(self._host, variables, None, self._command)

    @cached_property
    def _facts(self) -> Facts:
        from . import doctor  # the answer for a run that works is not kept waiting for it

        paths, variables = self._launched
        return doctor.examine(self._host, caller.this_process(self._host, variables), paths)

    @cached_property
    def _launched(self) -> tuple[list[str], dict[str, str]]:
        """What the command line starts, and the variables that it gives that, as far as files tell."""
        with suppress(FormatError, OSError):
            programs, launch = Asking(self._host, self._variables).reader.programs(self._command, os.getcwd())
            return sorted({program.path for program in programs}), launch.variables(self._variables)
        return [], self._variables

    @cached_property
    def _program(self) -> str:
        """What its passes are kept under. The scripts of one environment share theirs."""
        host, started = Host(self._host.root), None
        with suppress(FormatError, OSError):
            started = lab_commands.started_by(host, self._command, self._variables, os.getcwd())
        path = (started.python or started.path) if started else self._command[0]
        return python_programs.prefix_of(host, path) or path


def _python_of_environment(command: Sequence[str], variables: dict[str, str]) -> str | None:
    """For an environment's folder, or a Python with no arguments."""
    typed = command[0]
    program = process.find_program(typed, variables)
    if os.path.isdir(typed) and ("/" in typed or not program):
        python = next(filter(os.path.exists, (f"{typed}/bin/python", f"{typed}/bin/python3")), None)
        if python is None:
            raise process.UsageError(f"{typed} is a folder, and no Python environment: it has no working bin/python")
        if command[1:]:
            raise process.UsageError(f"an environment takes no arguments. To run a script in it, try {python} SCRIPT")
        return process.absolute(python)
    is_python = PYTHON.fullmatch(os.path.basename(typed))
    return process.absolute(program) if program and is_python and not command[1:] else None


def _runnable(host: Host, command: Sequence[str], variables: dict[str, str]) -> list[str]:
    """A Python script that cannot be executed gets the caller's Python: the one that `doctor` judges it by."""
    typed = command[0]
    program = process.find_program(typed, variables) if typed else None
    if program and os.access(program, os.X_OK):
        return list(command)
    if typed.endswith(".py") and os.path.isfile(typed):
        judged = python_scripts.callers_python(host, process.absolute(typed), variables)
        python = judged or process.find_program("python3", variables) or process.find_program("python", variables)
        if python:
            return [python, *command]
    if program:
        raise process.UsageError(f"{typed}: it may not be executed")
    if os.path.isfile(typed):
        raise process.UsageError(
            f"{typed}: there is no such program on PATH. For the file in this folder, type ./{typed}"
        )
    hint = ". Variables go before the whole command, or after `env`" if "=" in typed else ""
    raise process.UsageError(f"{typed!r}: there is no such program{hint}")
