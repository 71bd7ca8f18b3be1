"""Runs the probes and puts their answers together. Nothing is judged yet."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from .._formats.errors import Refused
from .._formats.text.environment import unit_name
from .._model import state
from .._model.facts import SCHEMA, SUBSETS, Facts
from .._model.scope import SYSTEM
from .asked import Asked
from .fs.host import Host
from .machine import board, driver, gpus, system
from .places import accounts, environment, processes, units
from .places.accounts import User
from .places.environment import SEARCH_VARIABLES
from .places.places import Places
from .places.units import Unit
from .programs import discovery
from .sdk import software, tensile, tools
from .sdk.linking import Files

_SITE = "/site-packages/"


def choose_subsets(typed: Sequence[str]) -> list[str]:
    """`gpus` is always gathered, and `workloads` brings what it is judged by."""
    words = [word.strip().lower() for word in typed]
    unknown = [word for word in words if word.lstrip("!") not in (*SUBSETS, "all", "min")]
    if unknown:
        raise Refused(f"gather_subset: {', '.join(unknown)} is not known. Choose from all, min, {', '.join(SUBSETS)}.")
    named = {word for word in words if not word.startswith("!")}
    chosen = set(SUBSETS) if "all" in named or not (named or "!all" in words) else named
    if "workloads" in named:
        chosen |= {"installs", "environment"}
    chosen = {"gpus"} | {name for name in chosen if name in SUBSETS and f"!{name}" not in words}
    return ["all"] if len(chosen) == len(SUBSETS) else [name for name in SUBSETS if name in chosen]


def gather(host: Host, asked: Asked) -> Facts:
    subsets = choose_subsets(asked.subsets)
    wanted = SUBSETS if subsets == ["all"] else subsets
    cards, other_discrete_gpu = gpus.probe(host)
    platform = system.probe(host, other_discrete_gpu)
    record, record_error = software.read_record(host)
    people = {name: accounts.find_user(host, name) for name in asked.users or ()}
    if asked.caller:
        people = {asked.caller.user.name: asked.caller.user}
    users = [user for user in people.values() if user]
    services = {unit: units.unit_exists(host, unit) for unit in map(unit_name, asked.services)}
    judges_programs = "workloads" in wanted and "installs" in wanted
    asked = asked._replace(discover=asked.discover and judges_programs and bool(cards))
    in_a_container = platform.container and not asked.caller  # the caller has what a container was started with
    of_system = environment.of_system(host, in_a_container, record.runtime.variables) if len(wanted) > 1 else []
    device_paths = accounts.device_paths(cards)
    if asked.caller:
        from .places import caller

        of_system, lacks = caller.login(host, asked.caller, of_system, device_paths)
        places = Places(host, of_system, device_paths, [])
        places.only(asked.caller.user, lacks)
    else:
        running = processes.probe(host, platform.container) if asked.discover else []
        places = Places(host, of_system, device_paths, running)
        if len(wanted) > 1:
            named = [name for name, exists in services.items() if exists]
            places.read(users, discovery.units_to_read(host, asked, named, running), named, asked.scripts)

    facts = Facts(
        schema=SCHEMA,
        root=host.root,
        subsets=subsets,
        verdict=None,
        system=platform,
        gpus=cards,
        installs=[],
        references=[],
        packages=None,
        driver=driver.probe(host, cards, platform.kernel) if "driver" in wanted else None,
        board=board.probe(host, cards, platform.kernel, platform.container) if "driver" in wanted else None,
        environment=[],
        devices=accounts.devices(host, cards) if "access" in wanted else [],
        users=[],
        services=services,
        workloads=[],
        managed=None if record_error else state.to_stored(record),
        record_error=record_error,
        leftovers=tensile.leftovers(host, record.tensile) if "installs" in wanted else [],
        findings=[],
    )
    if "installs" in wanted:
        found = software.find(host, platform, record, places.settings, users)
        files = Files(host, found.configured, found.library_folders)
        workloads = discovery.workloads(files, found.installs, places, asked) if judges_programs else []
        facts = replace(
            facts, packages=found.packages, references=found.references, installs=found.listed, workloads=workloads
        )
        facts = _with_tools(facts, files, environment.effective(of_system, SYSTEM))
        in_pythons = [program.path for each in workloads for program in each.programs if program.framework]
        in_pythons += [folder.partition(_SITE)[0] + _SITE[:-1] for folder in record.tensile if _SITE in folder]
        if judges_programs and (asked.environments or in_pythons):
            from .programs import python_environments

            facts = replace(
                facts, python=python_environments.probe(files, asked.environments, asked.owners, in_pythons)
            )
    if "access" in wanted:
        groups = [accounts.group(host, name, device_paths) for name in asked.groups]
        facts = _with_access(host, replace(facts, users=places.accounts(people), groups=groups), users, places.units)
    shown = [each for each in places.settings if "environment" in wanted and each.name not in SEARCH_VARIABLES]
    return replace(facts, environment=shown, places=list(places.found.values()))


def _with_tools(facts: Facts, files: Files, variables: dict[str, str]) -> Facts:
    faults = tools.faults_of(files, facts.active, variables) if facts.active else []
    facts = replace(facts, tool_faults=faults, opencl=tools.opencl(files, facts.installs, variables))
    if facts.system.scheduler == "Slurm":
        from .cluster import slurm

        facts = replace(facts, slurm=slurm.probe(files))
    return facts


def _with_access(host: Host, facts: Facts, users: list[User], read: list[Unit]) -> Facts:
    engines = system.container_engines(host)
    if engines:
        from .cluster import containers

        facts = replace(facts, containers=containers.probe(host, engines, users, read))
    if host.line("/sys/fs/selinux/enforce") == "1":
        from .machine import selinux

        facts = replace(facts, denials=selinux.denials(host))
    return facts
