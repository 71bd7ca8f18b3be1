"""Which units are read and which programs are judged: those that were asked for, and those that are plainly there."""

from __future__ import annotations

import posixpath
import re
from typing import Iterator

from ..._model.known_programs import KNOWN
from ..._model.programs import Workload
from ..._model.scope import Scope
from ..asked import Asked
from ..fs import rights
from ..fs.host import Host, Problem
from ..places import accounts, unit_files, units
from ..places.accounts import User
from ..places.places import Places
from ..places.processes import Process
from ..places.units import Unit
from ..sdk.installs import Installs
from ..sdk.linking import Files

_SHARED = ("/opt", "/srv")
_ENVIRONMENTS = ("*", "*/venv", "*/.venv", "*/env", "*/.env")
_ONLY_IN_A_HOME = (".venv", ".virtualenvs/*", ".venvs/*", ".conda/envs/*", ".pyenv/versions/*")
_HOME_FOLDERS = ("bin", ".local/bin", *(each for known in KNOWN for each in known.home_folders), "*", "*/build/bin")
_MAX_FOLDERS = 256
_OUTSIDE_THE_SYSTEM = re.compile(r"(?<![\w./:-])/(?!usr/(?!local/)|(s?bin|lib\w*|etc|(var/)?run|dev|proc|sys|snap)/)\w")
_WHERE_IT_STARTS = re.compile(r"^(?:ExecStart|WorkingDirectory)=.*", re.MULTILINE)


def units_to_read(host: Host, asked: Asked, named: list[str], running: list[Process]) -> list[Unit]:
    """Packages bring many units, so an enabled one is read only if it may start a program that is to be judged."""
    lists_some = asked.workloads or asked.environments
    enabled = [name for name in unit_files.enabled(host) if lists_some or _is_worth_reading(host, name, asked)]
    names = {*named, *unit_files.written_here(host), *enabled, *(each.unit for each in running if each.unit)}
    return [units.read(host, name) for name in sorted(names)]


def workloads(files: Files, installs: Installs, places: Places, asked: Asked) -> list[Workload]:
    host, discovers = files.host, asked.discover and not asked.workloads
    folders = dict.fromkeys(folder for known in KNOWN for folder in known.folders)
    usual = _known_programs_in(host, host.glob(*folders, private=True)) if discovers else []
    usual += _shared_environments(host) if discovers else []
    holders = [each for each in places.running if each.holds_kfd and discovers]
    for_the_gpu = {*places.found, *(Scope("service", process.unit) for process in holders if process.unit)}
    candidates = [
        unit for unit in places.units if unit.scope in for_the_gpu or (discovers and _is_worth_following(unit))
    ]
    if not (asked.workloads or asked.environments or asked.search_homes or usual or holders or candidates):
        return []
    from .workloads import Workloads  # a module is compiled anew on every call, so only when needed

    found = Workloads(files, installs, places, asked.scripts)
    found.follow(places.units)
    for typed in asked.workloads:
        found.add_listed(typed)
    for typed in asked.environments:
        found.add_declared(typed)
    for unit in candidates:
        if unit.scope in for_the_gpu or found.starts_a_known_program(unit):
            found.add_started(unit)
            found.add_spawned(unit)
        else:
            found.add_environment_of(unit)
    for path in [*usual, *(_in_homes(host, places, asked) if asked.search_homes else [])]:
        found.add_found(path)
    for process in holders:
        found.add_running(process)
    return found.result()


def leaves_homes_out(host: Host, places: Places, asked: Asked) -> bool:
    """Whether there are homes that could hold a program, and were not searched."""
    if asked.search_homes or not asked.discover:
        return False
    return any(user.uid or host.glob(f"{user.home}/*", private=True) for user in _with_homes(host, places, asked))


def _is_worth_reading(host: Host, name: str, asked: Asked) -> bool:
    if _may_start_a_known_program(name):
        return True
    links = host.glob(f"/etc/systemd/system/*.wants/{name}") if asked.discover else []
    lines = [line for link in links[:1] for line in _WHERE_IT_STARTS.findall(host.read(link, private=True) or "")]
    return any(map(_OUTSIDE_THE_SYSTEM.search, lines))


def _is_worth_following(unit: Unit) -> bool:
    """No Python environment lies in the system's own folders."""
    paths = f"{unit.command} {unit.value('WorkingDirectory').lstrip('-')} {unit.variables.get('VIRTUAL_ENV', '')}"
    return _may_start_a_known_program(unit.command) or bool(_OUTSIDE_THE_SYSTEM.search(paths))


def _may_start_a_known_program(text: str) -> bool:
    """Whether a unit's name or command has such a name as a word. That only tells which units are worth following."""
    names = "|".join(re.escape(name) for known in KNOWN for name in known.files)
    return bool(re.search(rf"(?<![a-z])({names})(?![a-z])", text))


def _shared_environments(host: Host) -> list[str]:
    """Walking one takes up to a second, on every run, so only those with a framework are taken."""
    found = [path for top in _SHARED for path in _environments_in(host, top, _ENVIRONMENTS)]
    if not found:
        return []
    from .frameworks import KINDS

    def has_a_framework(path: str) -> bool:
        return bool(host.glob(*(f"{path}/lib/python*/site-packages/{name}*" for name in KINDS), private=True))

    return list(filter(has_a_framework, found))


def _with_homes(host: Host, places: Places, asked: Asked) -> Iterator[User]:
    """The caller answers for no other account."""
    if asked.caller:
        users = [asked.caller.user]
    else:
        users = accounts.with_homes(host, [*places.users.values(), *filter(None, [accounts.find_user(host, "root")])])
    return (user for user in users if user.home != "/" and not host.is_gone(user.home))


def _in_homes(host: Host, places: Places, asked: Asked) -> list[str]:
    found = []
    for user in _with_homes(host, places, asked):
        with host.on_the_word_of(rights.account(user.uid)):
            found += _in_home(host, user.home)
    return found


def _in_home(host: Host, home: str) -> list[str]:
    folders = host.glob(*(f"{home}/{each}" for each in _HOME_FOLDERS), private=True)
    return [*_environments_in(host, home, (*_ENVIRONMENTS, *_ONLY_IN_A_HOME)), *_known_programs_in(host, folders)]


def _environments_in(host: Host, top: str, usual: tuple[str, ...]) -> list[str]:
    """Many links can lead to one `envs`, which is searched once."""
    of_conda = {host.real(path): path for path in reversed(host.glob(f"{top}/*/envs", private=True))}
    patterns = [*(f"{top}/{folder}" for folder in usual), *(f"{path}/*" for path in sorted(of_conda.values()))]
    marks = (f"{pattern}/{mark}" for pattern in patterns for mark in ("pyvenv.cfg", "conda-meta"))
    environments = [posixpath.dirname(path) for path in host.glob(*marks, private=True)]
    if len(environments) > _MAX_FOLDERS:
        reason = f"it holds more than {_MAX_FOLDERS} Python environments"
        host.problems.setdefault(top, Problem(reason, True, "List those that matter (rocm_workloads)."))
    return environments[:_MAX_FOLDERS]


def _known_programs_in(host: Host, folders: list[str]) -> list[str]:
    names = {name for known in KNOWN for name in known.files}
    listed = ((folder, name) for folder in folders[:_MAX_FOLDERS] for name in host.names(folder, private=True))
    paths = [f"{folder}/{name}" for folder, name in listed if name in names]
    return [path for path in paths if host.exists(path) and not host.is_dir(path)]
