"""Each listed or found path, with its programs as they are loaded in each place where they run."""

from __future__ import annotations

from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Iterator, NamedTuple, Sequence

from ..._formats.errors import FormatError, Inconclusive
from ..._model import known_programs
from ..._model.places import REDIRECT, Need, Place, Setting
from ..._model.programs import Fault, Program, Workload
from ..._model.scope import SYSTEM, Scope
from ..fs import rights
from ..fs.host import ABSENT, Problem
from ..places import accounts
from ..places.places import Places
from ..places.processes import Process
from ..places.units import Unit
from ..sdk.installs import Installs
from ..sdk.linking import Files
from . import intent, launchers, programs, python_programs, python_trust, unknown
from .inspector import Inspector
from .launchers import Follower, Launch
from .summary import summarize

_FOR_LOADING = (
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "GLIBC_TUNABLES",
    "BNB_ROCM_VERSION",
    REDIRECT,
    *known_programs.switches(),
)
_OPEN_IT = (
    "Gather facts as root (rocm_become: true). If that was so, let whoever can alter the path read what it leads to."
)
_MAX_LAUNCHERS = 256
_NAME_ANOTHER = "Name the program, or the Python environment, that does the computing."


class _Start(NamedTuple):
    """All that loading depends on. Places that agree in it share one inspection."""

    launch: Launch
    variables: tuple[tuple[str, str], ...]
    home: str | None  # where Python also looks in it


class Workloads:
    def __init__(self, files: Files, installs: Installs, places: Places, scripts: Sequence[str]) -> None:
        self._files, self._host, self._installs = files, files.host, installs
        self._places, self._logins = places, places.logins
        self._started: dict[str, tuple[Unit, Launch]] = {}
        self._inspected: dict[tuple[str, _Start], list[Program]] = {}
        self._scripts = scripts
        self._launchers: dict[str, intent.Launcher | None] = {}
        self._cmake: dict[str, set[str]] = {}
        self._programs: dict[str, list[Program]] = {}
        self._typed: dict[str, list[str]] = {}
        self._listed: set[str] = set()
        self._judged: set[str | Scope] = set()  # programs, and places

    def result(self) -> list[Workload]:
        return [
            replace(
                summarize(path, found, self._installs.found),
                cmake_packages=sorted(self._cmake.get(path, ())),
                typed_as=self._typed.get(path, []),
            )
            for path, found in self._programs.items()
        ]

    def follow(self, units: Sequence[Unit]) -> None:
        """Learn what each unit starts."""
        for unit in units:
            line = unit.last("ExecStart")
            variables = {
                "HOME": self._places.account_of(unit).home,
                "PWD": unit.value("WorkingDirectory").lstrip("-") or "/",
            }
            with self._quietly():
                follower = Follower(self._host, {**variables, **unit.variables}, unit.scope)
                self._started[unit.name] = unit, follower.command(unit.command, line.file if line else "/")

    def starts_a_known_program(self, unit: Unit) -> bool:
        return unit.name in self._started and self._started[unit.name][1].is_known

    def add_listed(self, typed: str) -> None:
        for path, logins in self._expand(typed).items():
            self._typed.setdefault(path, []).append(typed)
            self._listed.add(path)
            if path not in self._programs:
                with self._loudly(path):
                    self._add(path, logins, "must")

    def add_declared(self, typed: str) -> None:
        """An environment that the rocm_python role is to fill. It is no fault of a probe that it is empty."""
        named = self._host.absolute(typed)
        if python_programs.prefix_of(self._host, named) is None:
            return
        path = python_trust.place_of(self._host, self._host.way(python_programs.without_python(named)))
        self._typed.setdefault(path, []).append(typed)
        if path not in self._programs:
            with self._loudly(path), suppress(FormatError):
                self._add(path, self._logins_for(path, "must", by_owner=True), "must")

    def add_found(self, path: str) -> None:
        if self._where(path) not in self._judged:
            with self._unlisted(path, may_be_for_the_cpu=bool(python_programs.prefix_of(self._host, path))):
                self._add(path, self._logins_for(path, "should", by_owner=True), "should")

    def add_started(self, unit: Unit) -> None:
        launch = self._started.get(unit.name, (unit, None))[1]
        if launch and unit.scope not in self._judged:
            path = python_programs.prefix_of(self._host, launch.program) or launch.program
            with self._unlisted(path):
                self._keep(path, self._in_unit(path, unit, launch))

    def add_environment_of(self, unit: Unit) -> None:
        """For a unit that nobody named. PyPI's CUDA builds also come as dependencies, so one is only a warning."""
        launch = self._started.get(unit.name, (unit, None))[1]
        path = launch and python_programs.prefix_of(self._host, launch.program)
        if not launch or not path or unit.scope in self._judged:
            return
        if intent.keeps_off_the_gpu(unit, launch):
            self._judged.add(path)
            return
        with self._unlisted(path, may_be_for_the_cpu=True):
            found = self._in_unit(path, unit, launch)
            if not any(program.platform == "rocm" for program in found):
                found = [program._replace(need="should") for program in found]
                self._places.found[unit.scope] = Place(
                    unit.scope, self._places.found[unit.scope].account, "should", [], []
                )
            self._keep(path, found)

    def add_spawned(self, unit: Unit) -> None:
        """A named unit that computes nothing itself, such as JupyterHub, is taken to start what is listed."""
        for path in self._typed if unit.scope not in self._judged else ():
            if self._programs[path] and not accounts.at_home_in(self._host, path):
                with self._quietly():
                    launches = {unit.scope: self._launch(path, unit.scope)}
                    self._programs[path] += self._in_places(path, launches, "should")

    def add_running(self, process: Process) -> None:
        if Scope("service", process.unit or "") in self._judged:
            return
        with self._host.on_the_word_of(rights.account(process.uid)):
            path = python_programs.prefix_of(self._host, process.program) or process.program
            with self._unlisted(path):
                scope = self._places.process(process)
                launch = Launch(process.program, tuple(self._places.in_force(scope).values()), self._host.writers(path))
                self._keep(path, self._in_places(path, {scope: launch}, "should"))

    def _keep(self, path: str, found: list[Program]) -> None:
        self._programs.setdefault(path, []).extend(found)
        for program in found:
            self._judged.update([program.path], program.places)

    def _expand(self, typed: str) -> dict[str, list[Scope]]:
        """A path, a pattern or a name on PATH, to paths and the logins that each is judged in."""
        host, path = self._host, self._host.absolute(typed)
        found: dict[str, list[Scope]] = {}
        if any(sign in path for sign in "*?[") and not host.exists(path):
            for match in filter(host.exists, host.glob(path)):
                found[match] = self._logins_for(match, "must", by_owner=True)
        elif "/" not in typed and not host.exists(path):
            for scope in self._logins:
                with host.on_the_word_of(self._chosen_by(scope, "PATH")):
                    program = launchers.on_path(host, typed, self._variables(scope))
                if program:
                    found.setdefault(program, []).append(scope)
        return found or {path: self._logins_for(path, "must", by_owner=self._logins == [SYSTEM])}

    def _logins_for(self, path: str, need: Need, by_owner: bool) -> list[Scope]:
        """What lies in a home is its owner's, unless it was listed for other accounts."""
        owner = accounts.at_home_in(self._host, path)
        if owner and (by_owner or Scope("user", owner.name) in self._logins):
            return [self._places.login(owner, need)]
        return self._logins

    def _add(self, path: str, logins: Sequence[Scope], need: Need) -> None:
        """Where a unit starts a program, that is where it runs, and the logins' answers are only shown."""
        self._programs[path] = []
        if not self._host.exists(path):
            raise FileNotFoundError(path)
        launches = {scope: self._launch(path, scope) for scope in logins}
        tops = tuple({f"{self._where(each.program)}/" for each in launches.values()})
        started = [each for each in self._started.values() if self._starts_one_in(tops, *each)]
        in_units = [program for unit, launch in started for program in self._in_unit(path, unit, launch)]
        self._keep(path, in_units)
        if any(known_programs.named(program.known_as).is_a_server for program in in_units):
            return
        served = {each.path for each in in_units}
        in_logins = [
            program
            for settings in self._from_launchers(path) or [()]
            for program in self._in_places(path, _started_with(launches, settings), need)
        ]
        self._keep(path, [each._replace(need="may") if each.path in served else each for each in in_logins])
        for launch in launches.values() if need == "must" and not in_units else ():
            self._places.note(Scope("script", path), launch.settings)

    def _from_launchers(self, path: str) -> list[tuple[Setting, ...]]:
        """What each script that starts an environment gives it. None of that bears on what it loads."""
        prefix = python_programs.prefix_of(self._host, path)
        if prefix is None:
            return []
        scripts = self._scripts if path in self._typed else [*self._scripts, *intent.scripts_beside(self._host, prefix)]
        found = filter(None, map(self._launcher, dict.fromkeys(scripts)))
        return [launcher.settings for launcher in found if launcher.is_for(prefix)]

    def _launcher(self, script: str) -> intent.Launcher | None:
        """Each is read once, and an account can make any number."""
        if script not in self._launchers and len(self._launchers) < _MAX_LAUNCHERS:
            self._launchers[script] = None
            with self._quietly():
                self._launchers[script] = intent.launcher(self._host, script, leaving_out=_FOR_LOADING)
        return self._launchers.get(script)

    def _starts_one_in(self, tops: tuple[str, ...], unit: Unit, launch: Launch) -> bool:
        """The system's Python runs many units that have nothing to do with a GPU."""
        program = self._where(launch.program)
        if program.startswith("/usr/bin/python") and unit.scope not in self._places.found:
            return False
        known = known_programs.at(program)
        own_folder = known.own_folder_of(program) if known and known.own_folder else program
        return any(f"{path}/".startswith(tops) for path in (program, own_folder))

    def _where(self, program: str) -> str:
        return python_programs.prefix_of(self._host, program) or self._host.real(program) or program

    def _launch(self, path: str, scope: Scope) -> Launch:
        variables = {**self._variables(scope), "HOME": self._home(scope) or "/root"}
        follower = Follower(self._host, variables, Scope("script", path))
        try:
            if self._host.is_dir(path) and python_programs.prefix_of(self._host, path):
                return follower.activated(path)
            return follower.file(path)
        except Inconclusive:
            return Launch(path, writers=self._host.writers(path), is_followed=False)

    def _home(self, scope: Scope) -> str | None:
        user = self._places.users.get(scope)
        return user.home if user else None

    def _in_unit(self, path: str, unit: Unit, launch: Launch) -> list[Program]:
        self._places.note(unit.scope, launch.settings)
        return self._in_places(path, {self._places.service(unit): launch}, "must")

    def _in_places(self, path: str, launches: dict[Scope, Launch], need: Need) -> list[Program]:
        groups: dict[_Start, list[Scope]] = {}
        for scope, launch in launches.items():
            groups.setdefault(self._start(launch, scope, scope), []).append(scope)
        found = []
        for start, scopes in groups.items():
            for program in self._inspect(path, start, scopes[0]):
                closed = {str(each): why for each in scopes if (why := self._places.why_closed(each, program.path))}
                found.append(
                    program._replace(
                        places=scopes,
                        closed=closed,
                        need=need,
                        own_file=self._own_file(path, program, start.launch, scopes[0]),
                        steered_by=rights.listed(self._steerers(path, program, start, scopes[0])),
                    )
                )
        return found

    def _start(self, launch: Launch, scope: Scope, variables_of: Scope) -> _Start:
        given = launch.variables(self._variables(variables_of))
        variables = sorted((name, value) for name, value in given.items() if name in _FOR_LOADING)
        home = self._home(scope)
        has_own_packages = home and self._host.first(f"{home}/.local/lib/python*")
        return _Start(launch, tuple(variables), home if has_own_packages else None)

    def _inspect(self, path: str, start: _Start, scope: Scope) -> list[Program]:
        if (path, start) not in self._inspected:
            inspector = Inspector(self._files, self._installs, path, dict(start.variables))
            with self._host.on_the_word_of(self._chosen_by(scope, *inspector.variables)):
                self._inspected[path, start] = self._programs_of(path, inspector, start.launch, self._home(scope))
            self._cmake.setdefault(path, set()).update(inspector.cmake_packages)
        return self._inspected[path, start]

    def _programs_of(self, path: str, inspector: Inspector, launch: Launch, home: str | None) -> list[Program]:
        """A listed path gets an answer, even if that is "not known"."""
        try:
            return [_with_its_doubt(each, launch, path) for each in programs.of_launch(inspector, launch, home)]
        except Inconclusive:
            if path not in self._listed:
                raise
        with self._host.on_the_word_of(launch.writers):
            return [unknown.stand_in(inspector, launch, home)]

    def _own_file(self, path: str, program: Program, launch: Launch, scope: Scope) -> str | None:
        """The file of an account, if the program loads without what that account sets."""
        own = [
            each
            for each in self._places.in_force(scope).values()
            if each.scope.kind == "user" and each.name in _FOR_LOADING
        ]
        if not own or not (program.tensile or any(each.stops for each in program.faults)):
            return None
        twin = self._without_own_variables(path, program, launch, scope)
        return own[-1].file if twin and not any(each.stops for each in twin.faults) else None

    def _steerers(self, path: str, program: Program, start: _Start, scope: Scope) -> rights.Writers:
        """Whoever sets a variable counts only where it changes the program's rocBLAS."""
        steerers, setters = start.launch.writers.union(program.steered_by), self._chosen_by(scope, *_FOR_LOADING)
        if not program.install or setters <= steerers:
            return steerers
        twin = self._without_own_variables(path, program, start.launch, scope)
        return steerers if twin and twin.install == program.install else steerers | setters

    def _without_own_variables(self, path: str, program: Program, launch: Launch, scope: Scope) -> Program | None:
        found = self._inspect(path, self._start(launch, scope, SYSTEM), scope)
        return next((twin for twin in found if (twin.path, twin.name) == (program.path, program.name)), None)

    def _variables(self, scope: Scope) -> dict[str, str]:
        return {name: each.value or "" for name, each in self._places.in_force(scope).items()}

    def _chosen_by(self, scope: Scope, *names: str) -> rights.Writers:
        """Whoever can write the files that set these variables has chosen the paths in them."""
        settings = [each for name, each in self._places.in_force(scope).items() if name in names]
        user = self._places.users.get(scope)
        sets_its_own = any(each.scope.kind == "user" for each in settings)
        own = rights.account(user.uid) if user and sets_its_own else rights.ROOT_ALONE
        return own.union(*(self._host.writers(each.file) for each in settings if each.scope.kind == "service"))

    @contextmanager
    def _loudly(self, path: str) -> Iterator[None]:
        """A listed path that cannot be judged is a warning, wherever it lies."""
        try:
            with self._host.on_the_word_of():
                yield
        except FormatError as error:
            self._host.problems[path] = Problem(str(error), False, _NAME_ANOTHER)
        except (FileNotFoundError, NotADirectoryError):
            closed = self._host.problems.get(path)
            self._host.problems[path] = Problem(closed.reason, False, _OPEN_IT) if closed else ABSENT
        except OSError as error:
            self._host.problems[path] = Problem(error.strerror or str(error), False, _OPEN_IT)

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """What nobody listed costs no finding if it cannot be read, and its ROCm has no say in what the roles do."""
        problems, installs = dict(self._host.problems), set(self._installs.found)
        with suppress(FormatError, OSError), self._host.on_the_word_of():
            yield
        self._host.problems = problems
        for new in self._installs.found.keys() - installs:
            self._installs.found[new] = replace(self._installs.found[new], discovered=True)

    @contextmanager
    def _unlisted(self, path: str, may_be_for_the_cpu: bool = False) -> Iterator[None]:
        """A path that turns out to hold nothing for a GPU is dropped, with the places that came with it."""
        places, judged = dict(self._places.found), set(self._judged)
        with self._quietly():
            yield
        found = self._programs.get(path, [])
        if path not in self._typed and not any(intent.is_for_a_gpu(program, may_be_for_the_cpu) for program in found):
            self._programs.pop(path, None)
            self._places.found, self._judged = places, judged


def _started_with(launches: dict[Scope, Launch], settings: tuple[Setting, ...]) -> dict[Scope, Launch]:
    return {scope: launch._replace(settings=(*launch.settings, *settings)) for scope, launch in launches.items()}


def _with_its_doubt(program: Program, launch: Launch, path: str) -> Program:
    """A trial would start `path`, unless a unit has the launcher."""
    if not launch.unseen or program.platform != "rocm":
        return program
    starter = None if path == program.path else path
    fault = Fault("unreadable", known_programs.GPU_USE, program.path, found=launch.unseen, elsewhere=starter)
    return program._replace(faults=[fault, *program.faults])
