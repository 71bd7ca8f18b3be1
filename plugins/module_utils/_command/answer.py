"""The environment for this process's GPUs, and perhaps a program."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Mapping, Sequence

from .._advice import isa, routes
from .._advice.environment import GpuEnvironment, environment, in_reach
from .._probe.glance import Glance, Glancing
from .._probe.host import Host
from .._probe.model import Facts


class Asking:
    def __init__(self, host: Host, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._glancing = Glancing(host, variables)
        self._glancing.read_installs({each for gpu in self._glancing.gpus for each in isa.relatives(gpu.gfx)})

    @property
    def facts(self) -> Facts:
        return self._glancing.at_the_host().facts

    def for_any_program(self, corrected: Mapping[str, str] | None = None) -> GpuEnvironment:
        """`corrected` holds variables that are to count in the place of the process's own."""
        return _answer(self._glancing.at_the_host(), {**self._variables, **(corrected or {})})

    def for_command(self, command: Sequence[str], corrected: Mapping[str, str] | None = None) -> GpuEnvironment:
        """Raises FormatError or OSError where there is no program to judge."""
        glance = self._glancing.at(command, os.getcwd())
        last = {**self._variables, **(corrected or {}), **{each.name: each.value for each in glance.settings}}
        variables = {name: value for name, value in last.items() if value is not None}
        return _answer(glance, variables)


def _answer(glance: Glance, variables: Mapping[str, str]) -> GpuEnvironment:
    choices = glance.facts.record.choices
    facts = replace(glance.facts, sdk_wanted=choices.sdk_wanted)
    facts = replace(facts, gpus=routes.assign(facts, routes.policy_of(choices)))
    return environment(facts, in_reach(facts, variables), glance.programs, choices, variables)
