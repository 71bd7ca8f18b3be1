"""The environment for this process's GPUs, and perhaps a program."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Mapping, Sequence

from .._advice.environment import compiling
from .._advice.environment.environment import GpuEnvironment, environment, in_reach
from .._advice.gpus import isa, routes, runtime
from .._model.facts import Facts
from .._model.policy import policy_of
from .._probe.fs.host import Host
from .._probe.launch_facts import LaunchFacts, LaunchReader
from .._probe.places import caller


class Asking:
    def __init__(self, host: Host, variables: Mapping[str, str]) -> None:
        self._host, self._variables = host, variables
        self._glancing = LaunchReader(host, variables)
        self._glancing.read_installs({each for gpu in self._glancing.gpus for each in isa.relatives(gpu.gfx)})

    @property
    def facts(self) -> Facts:
        return self._glancing.at_the_host().facts

    def for_any_program(self, corrected: Mapping[str, str] | None = None) -> GpuEnvironment:
        """`corrected` holds variables that are to count in the place of the process's own."""
        return _answer(self._glancing.at_the_host(), {**self._variables, **(corrected or {})})

    def for_this_login(self, corrected: Mapping[str, str], in_a_job: bool) -> GpuEnvironment:
        """As `for_any_program`, unless the override is held back for the caller. A job then loses an inherited one."""
        glance, variables = self._glancing.at_the_host(), {**self._variables, **corrected}
        held = glance.facts.record.runtime.held_back
        if not held.by and not (held.accounts and self._account() in held.accounts):
            return _answer(glance, variables)
        dropped = set(filter(runtime.OVERRIDE_NAME.fullmatch, variables)) if in_a_job else set()
        kept = {name: value for name, value in variables.items() if name not in dropped}
        answer = _answer(glance, kept, override="never")
        return answer._replace(unset=sorted({*answer.unset, *dropped}))

    def _account(self) -> str:
        return caller.this_process(self._host, self._variables).user.name

    def for_command(self, command: Sequence[str], corrected: Mapping[str, str] | None = None) -> GpuEnvironment:
        """Raises FormatError or OSError where there is no program to judge."""
        glance = self._glancing.at(command, os.getcwd())
        last = {**self._variables, **(corrected or {}), **{each.name: each.value for each in glance.settings}}
        variables = {name: value for name, value in last.items() if value is not None}
        return _answer(glance, variables)


def _answer(glance: LaunchFacts, variables: Mapping[str, str], override: str | None = None) -> GpuEnvironment:
    record = glance.facts.record
    choices = record.choices._replace(override=override or record.choices.override)
    facts = replace(glance.facts, sdk_wanted=choices.sdk_wanted)
    facts = replace(facts, gpus=routes.assign(facts, policy_of(choices)))
    reach = in_reach(facts, variables)
    answer = environment(facts, reach, glance.programs, choices, variables)
    shown = [gpu for gpu in reach if gpu.compute and gpu not in answer.hidden]
    targets = compiling.targets_for(shown, answer.aims, record.runtime, variables)
    return answer._replace(variables={**answer.variables, **targets})
