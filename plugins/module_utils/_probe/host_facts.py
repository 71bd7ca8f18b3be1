"""Runs the probes and puts their answers together. Nothing is judged yet."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from .._formats import families
from .._formats.errors import Refused
from .._formats.text.environment import unit_name
from .._model import state
from .._model.facts import SUBSETS, Facts, blank
from .._model.places import Settings, effective
from .._model.scope import SYSTEM
from .asked import Asked
from .crashes import attempt
from .fs import state_file, tap
from .fs.host import Host
from .machine import board, card_names, driver, gpus, system
from .places import accounts, environment, ignored_lines, processes, units
from .places.places import Places
from .programs import discovery
from .sdk import cross_links, loader, locks, software, tensile, tools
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
    judges_programs = "workloads" in wanted and "installs" in wanted
    probes = _Probes(host, asked._replace(discover=asked.discover and judges_programs), wanted)
    facts = attempt(blank(host.root, subsets), probes.read_gpus, gives=["gpus"])
    facts = attempt(facts, probes.read_system, gives=["system"])
    facts = attempt(facts, probes.read_record, gives=["managed"])
    facts = attempt(facts, probes.read_places, gives=["services", "places"], needs=["system", "managed"])
    if "driver" in wanted:
        facts = attempt(facts, probes.read_driver, gives=["driver"], needs=["gpus", "system"])
        facts = attempt(facts, probes.read_board, gives=["board"], needs=["gpus", "system"])
        facts = probes.watch(facts)
    if "installs" in wanted:
        facts = attempt(facts, probes.read_installs, ["installs", "references", "packages", "leftovers"], ["places"])
        if judges_programs:
            facts = attempt(facts, probes.read_workloads, gives=["workloads"], needs=["gpus", "installs"])
            facts = attempt(facts, probes.read_pythons, gives=["python"], needs=["workloads"])
        facts = attempt(facts, probes.follow_variables, gives=["references"], needs=["installs"])
        facts = attempt(facts, probes.read_tools, gives=["tool_faults", "opencl"], needs=["installs"])
        facts = attempt(facts, probes.read_slurm, gives=["slurm"], needs=["installs"])
    if "access" in wanted:
        facts = attempt(facts, probes.read_access, gives=["devices", "users", "groups"], needs=["gpus", "places"])
        facts = attempt(facts, probes.read_testers, gives=["connected_as", "tester_uids"])
        facts = attempt(facts, probes.read_containers, gives=["containers"], needs=["places"])
        facts = attempt(facts, probes.read_denials, gives=["denials"])
    if "driver" in wanted or "access" in wanted:
        facts = attempt(facts, probes.read_service_states, gives=[], needs=["services", "managed"])
    if "environment" in wanted:
        facts = attempt(facts, probes.read_ignored_lines, gives=["ignored_lines"], needs=["places"])
    return attempt(facts, probes.list_places, gives=["environment", "places"], needs=["places"])


class _Probes:
    """Each adds to the facts, and keeps here what later ones build on. What few hosts need is imported late."""

    def __init__(self, host: Host, asked: Asked, wanted: Sequence[str]) -> None:
        self.host, self.asked, self.wanted = host, asked, wanted

    def read_gpus(self, facts: Facts) -> Facts:
        cards, other_discrete_gpu = gpus.probe(self.host, in_time=self.asked.with_health)
        cards = card_names.add_to(self.host, cards)
        return replace(facts, gpus=cards, system=replace(facts.system, other_discrete_gpu=other_discrete_gpu))

    def read_system(self, facts: Facts) -> Facts:
        return replace(facts, system=system.probe(self.host, facts.system.other_discrete_gpu))

    def read_record(self, facts: Facts) -> Facts:
        self.record, error = state_file.read_or_empty(self.host)
        return replace(facts, managed=None if error else state.to_stored(self.record), record_error=error)

    def read_places(self, facts: Facts) -> Facts:
        host = self.host
        asked = self.asked = self.asked._replace(discover=self.asked.discover and bool(facts.gpus))
        self.people = {name: accounts.find_user(host, name) for name in asked.users or ()}
        if asked.caller:
            self.people = {asked.caller.user.name: asked.caller.user}
        self.users = [user for user in self.people.values() if user]
        services = {unit: units.unit_exists(host, unit) for unit in map(unit_name, asked.services)}
        self.places = self._find_places(facts, [name for name, exists in services.items() if exists])
        return replace(facts, services=services)

    def _find_places(self, facts: Facts, services: list[str]) -> Places:
        host, asked, devices = self.host, self.asked, accounts.device_paths(facts.gpus)
        reads_files = len(self.wanted) > 1
        in_a_container = facts.system.container and not asked.caller  # the caller has what it was started with
        of_system = environment.of_system(host, in_a_container, self.record.runtime.variables) if reads_files else []
        if asked.caller:
            from .places import caller

            of_system, lacks = caller.login(host, asked.caller, of_system, devices)
            places = Places(host, of_system, devices, [])
            places.only(asked.caller.user, lacks)
            return places
        running = processes.probe(host, facts.system.container) if asked.discover else []
        places = Places(host, of_system, devices, running)
        if reads_files:
            places.read(self.users, discovery.units_to_read(host, asked, services, running), services, asked.scripts)
        return places

    def read_driver(self, facts: Facts) -> Facts:
        return replace(facts, driver=driver.probe(self.host, facts.gpus, facts.system.kernel))

    def read_board(self, facts: Facts) -> Facts:
        return replace(facts, board=board.probe(self.host, facts.gpus, facts.system.kernel, facts.system.container))

    def watch(self, facts: Facts) -> Facts:
        if not (self.asked.with_health and (facts.gpus or facts.record.runtime.cards)):
            return facts
        from . import health_facts

        return health_facts.watch(self.host, facts)

    def read_installs(self, facts: Facts) -> Facts:
        facts = replace(facts, leftovers=tensile.leftovers(self.host, self.record.tensile))
        held = locks.probe(self.host, families.named(facts.system.family).manager)
        facts = replace(facts, locks=held, named_sdk=self.asked.named_sdk)
        found = self.software = software.find(self.host, facts.system, self.record, self.places.settings, self.users)
        cross_links.add_to(self.host, found.installs)
        self.files = Files(self.host, found.configured, found.library_folders)
        return replace(facts, packages=found.packages, references=found.references, installs=found.listed)

    def read_workloads(self, facts: Facts) -> Facts:
        """The installs gain those that programs bring."""
        listed, pythons = self.asked.workloads, self.asked.pythons
        asked = self.asked._replace(workloads=list(dict.fromkeys(pythons.get(path, path) for path in listed)))
        workloads = discovery.workloads(self.files, self.software.installs, self.places, asked)
        if pythons:
            from .programs import python_scripts

            workloads = python_scripts.under_their_own_names(workloads, listed, pythons)
        unsearched = discovery.leaves_homes_out(self.host, self.places, asked)
        return replace(facts, workloads=workloads, installs=self.software.listed, homes_unsearched=unsearched)

    def read_pythons(self, facts: Facts) -> Facts:
        seen = [program.path for program in facts.programs if program.framework]
        seen += [folder.partition(_SITE)[0] + _SITE[:-1] for folder in self.record.tensile if _SITE in folder]
        if not (self.asked.environments or seen):
            return facts
        from .programs import python_environments, python_needs

        found = python_environments.probe(self.files, self.asked.environments, self.asked.owners, seen)
        return replace(facts, python=python_needs.add_to(self.host, found, facts.programs, self.places.settings))

    def read_tools(self, facts: Facts) -> Facts:
        variables = effective(self.places.settings, SYSTEM)
        faults = tools.faults_of(self.files, facts.active, variables) if facts.active else []
        return replace(facts, tool_faults=faults, opencl=tools.opencl(self.files, facts.installs, variables))

    def read_slurm(self, facts: Facts) -> Facts:
        if facts.system.scheduler != "Slurm":
            return facts
        from .cluster import slurm

        return replace(facts, slurm=slurm.probe(self.files))

    def read_access(self, facts: Facts) -> Facts:
        devices = accounts.devices(self.host, facts.gpus)
        groups = [accounts.group(self.host, name, accounts.device_paths(facts.gpus)) for name in self.asked.groups]
        return replace(facts, devices=devices, users=self.places.accounts(self.people), groups=groups)

    def read_service_states(self, facts: Facts) -> Facts:
        """Units are no matter for an account that asks about itself."""
        listed = [*(unit for unit, exists in facts.services.items() if exists), *facts.record.runtime.services]
        if not (listed and self.asked.with_health) or self.asked.caller:
            return facts
        from .health import services

        return services.add_to(self.host, facts, list(dict.fromkeys(listed)))

    def read_testers(self, facts: Facts) -> Facts:
        present = accounts.connecting_user() if self.host.live else "root"
        connected_as = tap.ask(self.host.capture, "account", "connected", str, lambda: present) or present
        found = filter(None, (accounts.find_user(self.host, name) for name in (*self.asked.testers, connected_as)))
        return replace(facts, connected_as=connected_as, tester_uids={user.name: user.uid for user in found})

    def read_containers(self, facts: Facts) -> Facts:
        engines = system.container_engines(self.host)
        if not (engines or self.users or self.asked.search_homes):
            return facts
        from .cluster import containers

        devices, in_homes = accounts.device_paths(facts.gpus), self.asked.search_homes
        found = containers.probe(self.host, engines, self.users, self.places.units, devices, in_homes)
        return replace(facts, containers=found)

    def read_denials(self, facts: Facts) -> Facts:
        if self.host.line("/sys/fs/selinux/enforce") != "1":
            return facts
        from .machine import selinux

        return replace(facts, denials=selinux.denials(self.host))

    def follow_variables(self, facts: Facts) -> Facts:
        """It comes after the programs, whose launchers set variables too."""
        return replace(
            facts, references=[*facts.references, *loader.named_in_variables(self.host, self.places.settings)]
        )

    def read_ignored_lines(self, facts: Facts) -> Facts:
        found = ignored_lines.probe(self.host, self.places.with_files_read, self.places.units)
        return replace(facts, ignored_lines=found)

    def list_places(self, facts: Facts) -> Facts:
        """It comes last, since programs bring places of their own."""
        settings = self.places.settings if "environment" in self.wanted else []
        shown = [setting for setting in settings if environment.is_shown(setting.name)]
        return replace(facts, environment=Settings(shown), places=list(self.places.found.values()))
