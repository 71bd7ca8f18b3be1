"""The few facts that choosing a process's variables needs. A program waits for this, so all else is left unread."""

from __future__ import annotations

import posixpath
import shlex
from dataclasses import replace
from typing import Collection, Mapping, NamedTuple, Sequence

from .._formats.errors import FormatError
from .._model import state
from .._model.facts import SCHEMA, Facts
from .._model.places import Setting
from .._model.programs import Program
from .._model.scope import SYSTEM
from .fs.host import Host
from .machine import gpus, system
from .places import caller
from .sdk import software
from .sdk.installs import Installs


class LaunchFacts(NamedTuple):
    facts: Facts
    programs: list[Program]
    settings: Sequence[Setting] = ()  # what the program's launcher sets


class LaunchReader:
    def __init__(self, host: Host, variables: Mapping[str, str]) -> None:
        self._host, self._variables = host, variables
        self.gpus, other_discrete_gpu = gpus.probe(host)
        self._system = system.probe(host, other_discrete_gpu)
        self._record = software.read_record(host)[0]
        self._settings = caller.settings(variables)

    def read_installs(self, targets: Collection[str]) -> None:
        """Only these targets' Tensile sets are read."""
        self._software = software.find(self._host, self._system, self._record, self._settings, [], only=targets)

    def at_the_host(self) -> LaunchFacts:
        return LaunchFacts(self._facts(self._software.installs), [])

    def at(self, command: Sequence[str], folder: str) -> LaunchFacts:
        """`command` starts with an absolute path. Raises where what it starts cannot be told, or holds no program."""
        from .programs import programs, python_programs, sandboxes  # a prolog needs none of these
        from .programs.inspector import Inspector
        from .programs.launchers import Follower
        from .sdk.linking import Files

        host, found = self._host, self._software
        follower = Follower(host, {**self._variables, "PWD": folder}, SYSTEM)
        if len(command) > 1:
            launch = follower.command(shlex.join(command), command[0])
        else:
            launch = follower.file(sandboxes.contents(host, command[0]))
        last = {**self._variables, **{each.name: each.value for each in launch.settings}}
        variables = {name: value for name, value in last.items() if value is not None}
        files = Files(host, found.configured, found.library_folders, briefly=True)
        inspector = Inspector(files, found.installs, posixpath.normpath(command[0]), variables)
        with host.on_the_word_of(launch.writers):
            # A Python loads its own packages, and not the programs beside it or those of other conda environments.
            environment = python_programs.find(host, launch.program, variables.get("HOME"))
            inspected = python_programs.inspect(inspector, environment) if environment else []
            if not inspected and (environment is None or host.is_dir(launch.program)):
                inspected = programs.inspect(inspector, launch.program, variables.get("HOME"))
        if not inspected:
            raise FormatError("it holds no program")
        judged = [each._replace(places=[SYSTEM], settings=list(launch.settings)) for each in inspected]
        return LaunchFacts(self._facts(found.installs), judged, launch.settings)

    def _facts(self, installs: Installs) -> Facts:
        """The program's own ROCm does not stand for the host's."""
        return Facts(
            schema=SCHEMA,
            root=self._host.root,
            subsets=["gpus", "installs", "environment"],
            verdict=None,
            system=self._system,
            gpus=self.gpus,
            installs=[replace(each, discovered=bool(each.workload)) for each in installs.found.values()],
            references=[],
            packages=None,
            driver=None,
            environment=self._settings,
            devices=[],
            users=[],
            services={},
            workloads=[],
            managed=state.to_stored(self._record),
            leftovers=[],
            findings=[],
        )
