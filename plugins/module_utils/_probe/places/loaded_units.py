"""A unit as its files have it, beside the same as the running systemd has it."""

from __future__ import annotations

import posixpath

from ..._model.places import effective
from ..fs.host import Host
from . import manager, unit_files, units
from .manager import Loaded
from .restrictions import restrictions
from .units import Doubt, Line, Unit


def reconcile(host: Host, by_files: Unit, loaded: Loaded, devices: list[str]) -> Unit:
    """systemd is right, unless the files have changed since it read them. The files tell best where a line stands."""
    if not loaded.files:
        return by_files
    is_current = not loaded.needs_reload and _has_all_files(host, by_files.name, loaded)
    if loaded.state != "loaded":
        doubt = Doubt(loaded.files[0], f"something keeps systemd from loading it ({loaded.state})")
        return by_files._replace(doubts=[*by_files.doubts, doubt])
    by_systemd = _by_systemd(host, by_files.name, loaded)
    agrees = _outcome(by_files, devices) == _outcome(by_systemd, devices)
    if not is_current:
        return by_files._replace(needs_reload=not agrees)
    return by_files._replace(doubts=by_systemd.doubts) if agrees else by_systemd


def _has_all_files(host: Host, unit: str, loaded: Loaded) -> bool:
    """systemd does not notice a new folder of drop-ins."""
    return set(map(posixpath.basename, unit_files.all_of(host, unit)[1:])) <= set(map(posixpath.basename, loaded.files))


def _by_systemd(host: Host, name: str, loaded: Loaded) -> Unit:
    typed = units.read(host, name, list(loaded.files))

    def where_typed(key: str, value: str) -> Line:
        sign = value.strip('"').partition("=")[0] if key == "Environment" else ""
        lines = (line for line in reversed(typed.lines) if line.key == key and sign in line.value)
        return next(lines, Line(key, value, loaded.files[0]))._replace(value=value)

    others = [line for line in typed.lines if line.key not in manager.KEYS]
    return units.of_lines(
        host, Unit(name, [*others, *(where_typed(*pair) for pair in loaded.lines)], typed.misplaced, [], {})
    )


def _outcome(unit: Unit, devices: list[str]) -> tuple[object, ...]:
    """What of it bears on the GPU. systemd names the account of a dynamic user itself."""
    kinds = {each.kind for each in restrictions(unit, devices)} - {"misspelt", "withdrawn"}
    account = [] if unit.is_on("DynamicUser") else [unit.value("User"), unit.value("Group")]
    groups = set(unit.words("SupplementaryGroups"))
    return effective(unit.settings, unit.scope), kinds, account, groups, unit.command
