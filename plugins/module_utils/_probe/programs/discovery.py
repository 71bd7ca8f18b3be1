"""Which units are read and which programs are judged: those that were asked for, and those that are plainly there."""

from __future__ import annotations

from ..._model.programs import Workload
from ..asked import Asked
from ..fs import rights
from ..fs.host import Host
from ..places import accounts, known_programs, units
from ..places.places import Places
from ..places.processes import Process
from ..places.units import Unit
from ..sdk.installs import Installs
from ..sdk.linking import Files


def units_to_read(host: Host, asked: Asked, named: list[str], running: list[Process]) -> list[Unit]:
    """Packages bring many units, so an enabled one is read only if it may start a program that is to be judged."""
    lists_some = asked.workloads or asked.environments
    enabled = [name for name in units.enabled(host) if lists_some or known_programs.mentions_one(name)]
    names = {*named, *units.written_here(host), *enabled, *(each.unit for each in running if each.unit)}
    return [units.read(host, name) for name in sorted(names)]


def workloads(files: Files, installs: Installs, places: Places, asked: Asked) -> list[Workload]:
    host, discovers = files.host, asked.discover and not asked.workloads
    usual = known_programs.in_usual_places(host) if discovers else []
    holders = [each for each in places.running if each.holds_kfd and discovers]

    def is_for_the_gpu(unit: Unit) -> bool:
        is_found = known_programs.mentions_one(unit.command) or any(unit.name == each.unit for each in holders)
        return unit.scope in places.found or (discovers and is_found)

    for_the_gpu = list(filter(is_for_the_gpu, places.units))
    if not (asked.workloads or asked.environments or asked.search_homes or usual or holders or for_the_gpu):
        return []
    from .workloads import Workloads  # a module is compiled anew on every call, so only when needed

    found = Workloads(files, installs, places)
    found.follow(places.units)
    for typed in asked.workloads:
        found.add_listed(typed)
    for typed in asked.environments:
        found.add_declared(typed)
    for unit in for_the_gpu:
        found.add_started(unit)
        found.add_spawned(unit)
    for path in [*usual, *(_in_homes(host, places) if asked.search_homes else [])]:
        found.add_found(path)
    for process in holders:
        found.add_running(process)
    return found.result()


def _in_homes(host: Host, places: Places) -> list[str]:
    found = []
    for user in accounts.with_homes(host, list(places.users.values())):
        with host.on_the_word_of(rights.account(user.uid)):
            found += known_programs.in_home(host, user.home)
    return found
