"""`module load` and `module unload`: what the modules rocm/VERSION ask, and nobody types.

Each line is `set NAME VALUE`, or `restore NAME VALUE` for the value from before loading. No value unsets the variable.
Loading keeps what it replaces in one more variable.
"""

from __future__ import annotations

import json
import os
from typing import Mapping, NamedTuple, Optional
from urllib.parse import quote, unquote

from ..._advice.environment import modules
from ..._advice.environment.modules import Assignments
from ..._advice.gpus import runtime
from ..._formats.errors import FormatError, Refused
from ..._formats.text.build_variables import FLAG_LISTS, TARGET_LISTS
from ..._model.managed import BEFORE_THE_MODULE, BEFORE_THE_MODULE_SCHEMA, decode_record
from ..._model.plain import decode
from ..._probe.fs.host import Host
from ..._probe.places.environment import GPU_VARIABLE
from .. import process
from ..answer import Asking


class _Before(NamedTuple):
    place: str  # the machine and the job, whose GPUs these suited
    values: Mapping[str, Optional[str]]


def main(host: Host, variables: dict[str, str], words: list[str]) -> int:
    earlier: Mapping[str, str | None] = {}
    if words[:1] == ["load"] and len(words) in (2, 3):
        assignments = load(host, variables, *words[1:])
    elif words == ["unload"]:
        assignments, earlier = unload(host, variables), {**_before(variables).values, BEFORE_THE_MODULE: None}
    else:
        process.complain("to choose a release, run: module load rocm/VERSION")
        return os.EX_USAGE
    for name, value in assignments.items():
        verb = "restore" if (name, value) in earlier.items() else "set"
        process.say(f"{verb} {name}\n" if value is None else f"{verb} {name} {value}\n")
    return 0


def load(host: Host, variables: Mapping[str, str], path: str, device_libs: str | None = None) -> Assignments:
    login = _without_those_just_unset(variables)
    earlier = unload(host, login)  # a module is loaded, and this one is only shown or loaded again
    login = modules.applied(earlier, login)
    wanted = modules.naming(path, device_libs, login)
    asking = Asking(host, modules.applied(wanted, login))
    active = asking.reader.facts().active
    if active is None or active.path != host.real(path):
        raise Refused(f"there is no ROCm in {path} any more. The next run of gpulab.rocm.site removes its module.")
    wanted.update(_for_the_gpus(host, modules.applied(wanted, login)))
    wanted = {name: value for name, value in wanted.items() if _can_be_restored(login.get(name, ""))}
    replaced = {name: login.get(name) for name, value in wanted.items() if login.get(name) != value}
    stored = json.dumps({"schema": BEFORE_THE_MODULE_SCHEMA, **_Before(_place(login), replaced)._asdict()})
    return {**earlier, **{name: wanted[name] for name in replaced}, BEFORE_THE_MODULE: quote(stored, safe="")}


def unload(host: Host, variables: Mapping[str, str]) -> Assignments:
    """A job inherits its modules from the machine that it was submitted on, whose GPUs are not the job's."""
    if not variables.get(BEFORE_THE_MODULE):
        return {}
    before = _before(variables)
    restored = {name: value for name, value in before.values.items() if _is_set_by_modules(name)}
    if before.place != _place(variables):
        restored = {name: value for name, value in restored.items() if not runtime.selects_gpus(name)}
        restored.update(dict.fromkeys(filter(runtime.is_override, variables)))
        restored.update(_for_the_gpus(host, modules.applied(restored, variables)))
    return {**restored, BEFORE_THE_MODULE: None}


def _before(variables: Mapping[str, str]) -> _Before:
    try:
        stored = decode_record(unquote(variables.get(BEFORE_THE_MODULE, "")).encode(), BEFORE_THE_MODULE_SCHEMA)
        return decode(_Before, stored, exact=False)
    except FormatError:
        return _Before("", dict.fromkeys(["ROCM_PATH", "HIP_PATH"]))


def _for_the_gpus(host: Host, login: dict[str, str]) -> Assignments:
    dropped = modules.made_for_the_host(Asking(host, login).reader.record.runtime, login)
    answer = Asking(host, modules.applied(dropped, login)).for_this_login({}, in_a_job="SLURM_JOB_ID" in login)
    return {**dropped, **modules.for_the_gpus(answer, login)}


def _without_those_just_unset(variables: Mapping[str, str]) -> dict[str, str]:
    """Within one command, such as `module switch`, Environment Modules shows them as empty."""
    is_switching = variables.get(BEFORE_THE_MODULE) == ""
    return {name: value for name, value in variables.items() if value or not is_switching}


def _is_set_by_modules(name: str) -> bool:
    return bool(GPU_VARIABLE.fullmatch(name)) or name in (*TARGET_LISTS, *FLAG_LISTS)


def _can_be_restored(value: str) -> bool:
    return value.isprintable()


def _place(variables: Mapping[str, str]) -> str:
    return " ".join([os.uname().nodename, variables.get("SLURM_JOB_ID", ""), variables.get("SLURM_STEP_ID", "")])
