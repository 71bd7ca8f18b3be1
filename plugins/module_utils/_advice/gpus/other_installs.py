"""Installs beside the active one, which a login can choose."""

from __future__ import annotations

from dataclasses import replace

from ..._model.facts import Facts
from ..._model.installs import Install
from ..._model.policy import Policy, policy_of
from . import routes


def for_install(facts: Facts, install: Install, policy: Policy | None = None) -> Facts:
    """The facts as if that install were the active one. By default the recorded policy counts.

    The variables and the findings are still the host's.
    """
    installs = [replace(each, active=each.path == install.path, leads=False) for each in facts.installs]
    unrouted = [replace(gpu, route=None, donor=None, route_applied=False, runs_as=None) for gpu in facts.gpus]
    facts = replace(facts, installs=installs, gpus=unrouted)
    return replace(facts, gpus=routes.assign(facts, policy or policy_of(facts.record.choices)))
