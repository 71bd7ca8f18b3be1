"""Installs beside the active one, which a login can choose."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from ..._model.facts import Facts
from ..._model.installs import Install
from ..._model.places import in_force
from ..._model.policy import Policy, policy_of
from ..._model.scope import SYSTEM, Scope
from . import routes

_OF_THE_HOST = ("/etc/", "/proc/")  # the files of all logins, and what a container was started with


def for_install(facts: Facts, install: Install, policy: Policy | None = None) -> Facts:
    """The facts as if that install were the active one. By default the recorded policy counts.

    The variables and the findings are still the host's.
    """
    installs = [replace(each, active=each.path == install.path, leads=False) for each in facts.installs]
    unrouted = [replace(gpu, route=None, donor=None, route_applied=False, runs_as=None) for gpu in facts.gpus]
    facts = replace(facts, installs=installs, gpus=unrouted)
    return replace(facts, gpus=routes.assign(facts, policy or policy_of(facts.record.choices)))


def chosen_in(facts: Facts, scope: Scope) -> Install | None:
    """The install that an account, a unit or the caller names in its own ROCM_PATH, in the place of the host's."""
    setting = in_force(facts.environment, scope).get("ROCM_PATH")
    if setting is None or (setting.scope == SYSTEM and setting.file.startswith(_OF_THE_HOST)):
        return None
    path, shared = (
        posixpath.normpath(setting.value or ""),
        [each for each in facts.installs if each.usable and not each.workload],
    )
    install = next((each for each in shared if path in (each.path, *each.aliases)), None)
    if install is None or len(shared) == 1:
        return None
    if setting.scope != SYSTEM:
        return None if install.active else install
    # The caller's variables stand for the system's, so its choice is the active install.
    hosts = ("/opt/rocm", "/opt/rocm/core", facts.record.runtime.variables.get("ROCM_PATH"))
    return None if any(name in hosts for name in (install.path, *install.aliases)) else install


def chosen_anywhere(facts: Facts) -> list[Install]:
    scopes = dict.fromkeys(setting.scope for setting in facts.environment if setting.name == "ROCM_PATH")
    return list(filter(None, (chosen_in(facts, scope) for scope in scopes)))
