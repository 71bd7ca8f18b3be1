"""Which units are read and which programs are judged: those that were asked for, and those that are plainly there."""

from __future__ import annotations

import posixpath
import re

from ..._model.known_programs import KNOWN
from ..._model.programs import Workload
from ..._model.scope import Scope
from ..asked import Asked
from ..fs import rights
from ..fs.host import Host, Problem
from ..places import accounts, units
from ..places.places import Places
from ..places.processes import Process
from ..places.units import Unit
from ..sdk.installs import Installs
from ..sdk.linking import Files

_ENVIRONMENTS = ("*", ".venv", "*/venv", "*/.venv", ".virtualenvs/*", ".venvs/*", ".conda/envs/*")
_HOME_FOLDERS = ("bin", ".local/bin", "*", "*/build/bin")
_MAX_FOLDERS = 256


def units_to_read(host: Host, asked: Asked, named: list[str], running: list[Process]) -> list[Unit]:
    """Packages bring many units, so an enabled one is read only if it may start a program that is to be judged."""
    lists_some = asked.workloads or asked.environments
    enabled = [name for name in units.enabled(host) if lists_some or _may_start_a_known_program(name)]
    names = {*named, *units.written_here(host), *enabled, *(each.unit for each in running if each.unit)}
    return [units.read(host, name) for name in sorted(names)]


def workloads(files: Files, installs: Installs, places: Places, asked: Asked) -> list[Workload]:
    host, discovers = files.host, asked.discover and not asked.workloads
    folders = dict.fromkeys(folder for known in KNOWN for folder in known.folders)
    usual = _known_programs_in(host, host.glob(*folders, private=True)) if discovers else []
    holders = [each for each in places.running if each.holds_kfd and discovers]
    for_the_gpu = {*places.found, *(Scope("service", process.unit) for process in holders if process.unit)}
    candidates = [
        unit
        for unit in places.units
        if unit.scope in for_the_gpu or (discovers and _may_start_a_known_program(unit.command))
    ]
    if not (asked.workloads or asked.environments or asked.search_homes or usual or holders or candidates):
        return []
    from .workloads import Workloads  # a module is compiled anew on every call, so only when needed

    found = Workloads(files, installs, places)
    found.follow(places.units)
    for typed in asked.workloads:
        found.add_listed(typed)
    for typed in asked.environments:
        found.add_declared(typed)
    for unit in candidates:
        if unit.scope in for_the_gpu or found.starts_a_known_program(unit):
            found.add_started(unit)
            found.add_spawned(unit)
    for path in [*usual, *(_in_homes(host, places) if asked.search_homes else [])]:
        found.add_found(path)
    for process in holders:
        found.add_running(process)
    return found.result()


def _may_start_a_known_program(text: str) -> bool:
    """Whether a unit's name or command has such a name as a word. That only tells which units are worth following."""
    names = "|".join(re.escape(name) for known in KNOWN for name in known.files)
    return bool(re.search(rf"(?<![a-z])({names})(?![a-z])", text))


def _in_homes(host: Host, places: Places) -> list[str]:
    found = []
    for user in accounts.with_homes(host, list(places.users.values())):
        with host.on_the_word_of(rights.account(user.uid)):
            found += _in_home(host, user.home)
    return found


def _in_home(host: Host, home: str) -> list[str]:
    """Many links can lead to one `envs`, which is searched once."""
    of_conda = {host.real(path): path for path in reversed(host.glob(f"{home}/*/envs", private=True))}
    patterns = [*(f"{home}/{folder}" for folder in _ENVIRONMENTS), *(f"{path}/*" for path in sorted(of_conda.values()))]
    marks = (f"{pattern}/{mark}" for pattern in patterns for mark in ("pyvenv.cfg", "conda-meta"))
    environments = [posixpath.dirname(path) for path in host.glob(*marks, private=True)]
    if len(environments) > _MAX_FOLDERS:
        reason = f"it holds more than {_MAX_FOLDERS} Python environments"
        host.problems.setdefault(home, Problem(reason, True, "List those that matter (rocm_workloads)."))
    folders = host.glob(*(f"{home}/{each}" for each in _HOME_FOLDERS), private=True)
    return [*environments[:_MAX_FOLDERS], *_known_programs_in(host, folders)]


def _known_programs_in(host: Host, folders: list[str]) -> list[str]:
    names = {name for known in KNOWN for name in known.files}
    listed = ((folder, name) for folder in folders[:_MAX_FOLDERS] for name in host.names(folder, private=True))
    paths = [f"{folder}/{name}" for folder, name in listed if name in names]
    return [path for path in paths if host.exists(path) and not host.is_dir(path)]
