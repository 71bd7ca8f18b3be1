"""An environment that several hosts use, as in a shared home. Each lists itself in the receipt, with what it needs."""

from __future__ import annotations

from typing import Mapping, Sequence

from ..._formats import gfx
from ..._model.facts import Facts
from ..._model.programs import Program
from ..._model.python import PythonEnvironment, Receipt
from ..._probe.programs.frameworks import is_of_a_build
from . import builds
from .wheel_choice import Card, Wanted

Hosts = Mapping[str, Sequence[str]]  # by name, the targets whose code each runs
_DEVICE_PACKAGE = "rocm_sdk_device_"


def others(receipt: Receipt | None, host: str | None) -> Hosts:
    return {name: targets for name, targets in (receipt.hosts if receipt else {}).items() if name != host}


def may_be_shared(found: PythonEnvironment, host: str | None) -> bool:
    return found.kind != "missing" and (found.is_on_a_network or bool(others(found.receipt, host)))


def holders_elsewhere(receipt: Receipt | None, host: str | None, asked: Mapping[str, Sequence[str]]) -> list[str]:
    """Who may be running it on another host. A listed host that was not asked cannot count as idle."""
    known = [f"{holder} on {name}" for name, holders in asked.items() if name != host for holder in holders]
    unasked = [name for name in others(receipt, host) if name not in asked]
    return [*known, *(f"whatever runs on {name}, which shares it and is not in this batch" for name in unasked)]


def needed_here(facts: Facts, path: str, cards: Sequence[Card], listed: Sequence[str]) -> list[str]:
    """What is listed already stays while the build has it, since its card may only be missing for now."""
    needed = set()
    for program in builds.on_rocm(facts, path):
        in_use = [builds.runs_as(facts, program, card.gfx, takes_a_pack=True) for card in cards]
        passed_as = [target for card in cards for target in card.passes_as]
        needed |= _served(facts, program, [*filter(None, in_use), *passed_as, *listed])
    return sorted(needed, key=gfx.sort_key)


def needed_elsewhere(facts: Facts, path: str, hosts: Hosts) -> dict[str, set[str]]:
    """By framework, the targets that it supports now and that these hosts need."""
    targets = [target for listed in hosts.values() for target in listed]
    return {program.name: _served(facts, program, targets) for program in builds.on_rocm(facts, path)}


def is_unlisted(facts: Facts, found: PythonEnvironment, cards: Sequence[Card], host: str | None) -> bool:
    """Whether a host has to list itself. Nothing is written into someone's own environment on a local disk."""
    receipt = found.receipt or Receipt()
    if host is None or not (receipt.created or receipt.hosts or found.is_on_a_network):
        return False
    listed = receipt.hosts.get(host)
    return listed is None or not set(needed_here(facts, found.path, cards, ())) <= set(listed)


def wanted(
    facts: Facts, found: PythonEnvironment, frameworks: Sequence[str], cards: Sequence[Card], python: str
) -> Wanted:
    """For these cards and for the other hosts. One that has not listed itself yet shows by its card's package."""
    hosts = others(found.receipt, facts.python.host if facts.python else None)
    needed = needed_elsewhere(facts, found.path, hosts)
    keeps = sorted({target for name in frameworks for target in needed.get(name, ())}, key=gfx.sort_key)
    installed = [name[len(_DEVICE_PACKAGE) :] for name in found.packages if name.startswith(_DEVICE_PACKAGE)]
    if_offered = [*installed, *(target for listed in hosts.values() for target in listed)]
    glibc, mirror = (facts.python.glibc, facts.python.mirror) if facts.python else (None, "")
    return Wanted(frameworks, cards, python, glibc, facts.system.kernel, facts.best_effort, mirror, keeps, if_offered)


def fingerprint(found: PythonEnvironment) -> str:
    """What a plan rests on. Another host may change it before the plan is carried out."""
    python = found.interpreter.version if found.interpreter else found.kind
    parts = (f"{name}=={version}" for name, version in found.packages.items() if is_of_a_build(name))
    return " ".join([python, *sorted(parts)])


def _served(facts: Facts, program: Program, targets: Sequence[str]) -> set[str]:
    return {target for target in set(targets) if builds.serves(facts, program, target, takes_a_pack=True)}
