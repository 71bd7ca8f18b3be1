"""The smoke test of a release beside the main one: the variables that it runs under, and what its stages amount to."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping, NamedTuple, Sequence

from .._model.facts import Facts
from .._model.installs import Install
from .._model.policy import Policy
from . import smoke
from .environment import modules
from .environment.environment import environment, in_reach
from .gpus import other_installs
from .gpus.runtime import is_override
from .smoke import Stage, StageName

_WAY_OUT = "Take it out of rocm_sdk_extra_versions for this host."


class Setting(NamedTuple):
    facts: Facts  # as if the release were the active one
    variables: dict[str, str | None]  # what differs from the login's. None unsets one


def setting(facts: Facts, install: Install, policy: Policy, login: Mapping[str, str]) -> Setting:
    """As under the release's module. The host's findings are about the main release, and so explain nothing here."""
    own = replace(other_installs.for_install(facts, install, policy), findings=[])
    dropped = {**modules.made_for_the_host(facts.record.runtime, login), **dict.fromkeys(filter(is_override, login))}
    without = modules.applied(dropped, login)
    choices = facts.record.choices._replace(best_effort=policy.best_effort)
    needed = environment(own, in_reach(own, without), [], choices, without)
    variables = {
        **dropped,
        **modules.for_the_gpus(needed, login),
        **modules.naming(install.path, install.device_libs, login),
        **_search_paths(install, login),
    }
    differing = {name: value for name, value in variables.items() if login.get(name) != value}
    # Where the inventory forbids the override, the card has only the Tensile files.
    gpus = [replace(gpu, route="tensile") if gpu.route == "override" and not needed.aims else gpu for gpu in own.gpus]
    return Setting(replace(own, gpus=gpus), differing)


def _search_paths(install: Install, login: Mapping[str, str]) -> dict[str, str]:
    first = {"PATH": f"{install.path}/bin", "LD_LIBRARY_PATH": f"{install.path}/lib"}
    return {name: ":".join(filter(None, [folder, login.get(name)])) for name, folder in first.items()}


def reason_to_wait(install: Install, earlier: Sequence[Stage]) -> Stage | None:
    """`earlier` are the stages that have run."""
    if any(stage.diagnosis in ("unkillable", "hang") for stage in earlier):
        return Stage("skipped", "An earlier stage hung the GPU.")
    return None if install.compiler else Stage("skipped", "It has no hipcc to build the test with.", "no_sdk")


def summary(by_gpu: Mapping[str, Mapping[StageName, Stage]], stopped: Stage | None) -> Stage:
    """A release is as good as its worst GPU. One that a job kept from the test counts before a pass."""
    if stopped or not by_gpu:
        return stopped or Stage("skipped", "There is no GPU here to run it on.")
    of_gpus = {pci: smoke.summary(stages) for pci, stages in by_gpu.items()}
    busy = [(pci, stage) for pci, stages in by_gpu.items() for stage in stages.values() if stage.diagnosis == "busy"]
    result = smoke.worst(of_gpus.values())
    worst = [(pci, stage) for pci, stage in of_gpus.items() if stage.result == result]
    pci, stage = busy[0] if busy and result != "failed" else worst[0]
    reason = stage.reason.replace(smoke.WAY_OUT, _WAY_OUT)
    return stage._replace(reason=reason if stage.result in smoke.NOT_RUN else f"On {pci}, {reason}")
