"""Runs the probes and puts their answers together. Nothing is judged yet."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

from .._formats import families
from .._formats.environment import unit_name
from .._formats.errors import FormatError, Refused
from . import accounts, driver, environment, gpus, loader, packages, state, system, tensile
from .host import Host
from .installs import Installs
from .model import SCHEMA, SUBSETS, Facts, Install, Package, Reference, Workload
from .records import SYSTEM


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


def survey(
    host: Host,
    users: Sequence[str] = (),
    workloads: Sequence[str] = (),
    subsets: Sequence[str] = ("all",),
    scripts: Sequence[str] = (),
    services: Sequence[str] = (),
) -> Facts:
    subsets = choose_subsets(subsets)
    wanted = SUBSETS if subsets == ["all"] else subsets
    cards, other_discrete_gpu = gpus.probe(host)
    platform = system.probe(host, other_discrete_gpu)
    record, record_error = _read_record(host)
    people = {name: accounts.find_user(host, name) for name in users}
    found_users = [user for user in people.values() if user]
    units = {unit: environment.unit_exists(host, unit) for unit in map(unit_name, services)}
    # With no account named, root is the one that runs things here, and its own files can break them.
    readers = found_users if users else list(filter(None, [accounts.find_user(host, "root")]))
    settings = (
        environment.probe(
            host, readers, platform.container, record.runtime.variables, scripts, filter(units.get, units)
        )
        if len(wanted) > 1
        else []
    )
    variables = environment.effective(settings, SYSTEM)
    if found_users:
        variables = environment.within_reach(host, settings, found_users[0])
    devices, access = accounts.probe(host, cards, people) if "access" in wanted else ([], [])

    installed = None
    installs: list[Install] = []
    references: list[Reference] = []
    inspected: list[Workload] = []
    if "installs" in wanted:
        installed = _packages(host, record)
        configured = loader.configured_folders(host)
        search = (
            [folder for folder in variables.get("LD_LIBRARY_PATH", "").split(":") if folder.startswith("/")],
            [*(folder for _source, folder in configured), *loader.SYSTEM_FOLDERS],
        )
        finder = Installs(host, installed, families.named(platform.family).patched_hip, variables)
        finder.discover([*search[0], *search[1]])
        # One account's own settings find an install, and do not make it the host's.
        finder.choose_active(environment.effective(settings, SYSTEM).get("ROCM_PATH"), search[1])
        references = loader.references(host, configured, settings)
        if "workloads" in wanted and workloads:
            from . import workloads as workload_probe  # a module is compiled anew on every call, so only when needed

            spellings: dict[str, list[str]] = {}
            for typed in workloads:
                spellings.setdefault(host.absolute(typed), []).append(typed)
            inspected = [
                replace(workload_probe.probe(host, path, finder, search), typed_as=names)
                for path, names in spellings.items()
            ]
        installs = sorted(finder.found.values(), key=lambda install: install.path)

    return Facts(
        schema=SCHEMA,
        root=host.root,
        subsets=subsets,
        verdict=None,
        system=platform,
        gpus=cards,
        installs=installs,
        references=references,
        packages=installed,
        driver=driver.probe(host, cards, platform.kernel) if "driver" in wanted else None,
        environment=[each for each in settings if "environment" in wanted and each.name != "LD_LIBRARY_PATH"],
        devices=devices,
        users=access,
        services=units,
        workloads=inspected,
        managed=None if record_error else state.to_stored(record),
        record_error=record_error,
        leftovers=tensile.leftovers(host, record.tensile) if "installs" in wanted else [],
        findings=[],
    )


def _read_record(host: Host) -> tuple[state.State, str | None]:
    try:
        return state.read(host), None
    except (OSError, FormatError) as error:
        host.problems[state.STATE_FILE] = state.problem(error)
        return state.State(), state.why_unusable(error)


def _packages(host: Host, record: state.State) -> list[Package] | None:
    found = packages.probe(host)
    if found and any(entry.before is not None for entry in record.packages.values()):
        from . import dependencies  # to tell what an interrupted run installed

        with host.guard("the package database"):
            return dependencies.with_needs(host, found)
    return found
