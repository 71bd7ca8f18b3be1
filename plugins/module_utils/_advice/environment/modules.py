"""Environment modules: which installs get one, and what loading and unloading it does to a login."""

from __future__ import annotations

import re
from typing import Dict, Mapping, NamedTuple, Optional

from ..._formats.text import build_variables
from ..._formats.versions import natural_key
from ..._model.facts import Facts
from ..._model.installs import PLAIN_PATH, Install, Module
from ..._model.state import Runtime
from ..gpus import runtime
from .environment import GpuEnvironment

# By name, the value to set, or None to unset it.
Assignments = Dict[str, Optional[str]]

_OTHER_NAMES_OF_AN_INSTALL = ("ROCM_HOME", "HIP_DEVICE_LIB_PATH", "HIP_CLANG_PATH")


class Offer(NamedTuple):
    modules: list[Module]
    warnings: list[str]


def offer(facts: Facts) -> Offer:
    """Whoever loads a module runs what is in its install, so one that an ordinary account can alter gets none."""
    modules: dict[str, Module] = {}
    warnings = []
    for install in sorted((each for each in facts.installs if each.is_shared_in_opt), key=_claim_to_the_name):
        if install.alterable:
            warnings.append(f"{install.path} gets no module, since an ordinary account can alter {install.alterable}.")
        elif not all(re.fullmatch(PLAIN_PATH, path) for path in (install.path, install.device_libs or "/")):
            warnings.append(f"{install.path!r} gets no module, since its name cannot go on a search path.")
        else:
            folder = install.path[len("/opt/") :].replace("/", "-").lstrip(".-")
            name = next(
                each
                for each in (install.version, f"{install.version or 'in'}-{folder}")
                if each and each not in modules
            )
            modules[name] = Module(name, install.path, _device_libs_elsewhere(install), is_default=install.active)
    return Offer(sorted(modules.values(), key=lambda each: natural_key(each.version)), warnings)


def _claim_to_the_name(install: Install) -> tuple[bool, bool, str]:
    """Of two trees of one version, the first is called by it."""
    return not install.active, not install.package, install.path


def _device_libs_elsewhere(install: Install) -> str | None:
    """With ROCM_PATH set, clang looks in one place only."""
    return None if install.device_libs == f"{install.path}/amdgcn/bitcode" else install.device_libs


def naming(path: str, device_libs: str | None, login: Mapping[str, str]) -> Assignments:
    """The variables that lead tools to the install. None is left that leads to another."""
    others = {name: None for name in _OTHER_NAMES_OF_AN_INSTALL if name in login}
    return {
        **others,
        "ROCM_PATH": path,
        "HIP_PATH": path,
        **({"HIP_DEVICE_LIB_PATH": device_libs} if device_libs else {}),
    }


def made_for_the_host(record: Runtime, login: Mapping[str, str]) -> Assignments:
    """Unsets the choice of GPUs that we made for another release. A job's list of GPUs is Slurm's, and stays."""
    if "SLURM_JOB_ID" in login:
        return dict.fromkeys(filter(runtime.is_override, login))
    ours = {*record.variables.items(), *record.held_back.variables.items()}
    return {name: None for name, value in runtime.selection_in(login).items() if (name, value) in ours}


def for_the_gpus(answer: GpuEnvironment, login: Mapping[str, str]) -> Assignments:
    """The choice of GPUs and the builds' targets. The inventory's own variables are no matter of a release."""
    given = {**dict.fromkeys(answer.unset), **answer.variables}
    chosen = {
        name: value
        for name, value in given.items()
        if runtime.selects_gpus(name) or name in build_variables.TARGET_LISTS
    }
    flags = build_variables.flags_for(answer.aims.values())
    for name in build_variables.FLAG_LISTS:
        theirs = re.sub(f" ?{build_variables.OURS}", "", login.get(name, "")).strip()
        chosen[name] = build_variables.joined(theirs, flags) or None
    return chosen


def applied(assignments: Assignments, login: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in {**login, **assignments}.items() if value is not None}
