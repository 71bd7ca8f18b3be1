"""systemd's services: who each runs as, what it starts, and its variables."""

from __future__ import annotations

import re
from itertools import islice
from typing import Iterable, Iterator, NamedTuple, Sequence

from ..._formats.text import environment as formats
from ..._formats.text.shell import Budget
from ..._model.managed import MARK
from ..._model.places import Setting
from ..._model.scope import Scope
from ..fs.host import Host
from ..fs.walk import can_exist
from . import unit_files
from .environment import GPU_VARIABLE, bounded, charged_texts, doubts_in, keep

_YES, _NO = ("1", "yes", "y", "true", "t", "on"), ("0", "no", "n", "false", "f", "off")
# systemd passes over a line with any other value, even an empty one. A switch takes yes and no besides.
_SWITCHES = {
    "DynamicUser": (),
    "PrivateDevices": (),
    "PrivateTmp": ("disconnected",),
    "ProtectClock": (),
    "ProtectHome": ("read-only", "tmpfs"),
    "ProtectSystem": ("full", "strict"),
}
_CHOICES = {"DevicePolicy": ("auto", "closed", "strict"), "ProcSubset": ("all", "pid")}
_OF_THE_ACCOUNT = ("User", "Group", "SupplementaryGroups")
_SPECIFIER = "%[%iInNp]"
_CLOCK_SPARES_DEVICES = 252  # before, ProtectClock= allowed the clock's device, and so closed all others


class Line(NamedTuple):
    key: str
    value: str
    file: str
    number: int = 0


class Doubt(NamedTuple):
    file: str
    why: str


class Unit(NamedTuple):
    name: str
    lines: list[Line]  # of [Service], from the file and then its drop-ins
    misplaced: list[Line]  # those of other sections
    settings: list[Setting]
    variables: dict[str, str]  # all of them, to expand its command by. They hold secrets, and never reach the facts
    doubts: Sequence[Doubt] = ()  # about what it gets; they count only if it is a place
    clock_closes_devices: bool = False
    needs_reload: bool = False

    @property
    def scope(self) -> Scope:
        return Scope("service", self.name)

    def last(self, key: str) -> Line | None:
        return next(reversed(self.each(key)), None)

    def value(self, key: str) -> str:
        line = self.last(key)
        return line.value if line else ""

    def each(self, key: str) -> list[Line]:
        return _since_reset(self.lines, key)

    def words(self, key: str) -> list[str]:
        return [word for line in self.each(key) for word in line.value.split()]

    def is_on(self, key: str) -> bool:
        return self.value(key).lower() in _YES

    @property
    def command(self) -> str:
        return self.value("ExecStart").lstrip("-@:+!")


def unit_exists(host: Host, unit: str) -> bool:
    return bool(unit_files.is_a_name(unit) and unit_files.main_file(host, unit))


def read(host: Host, name: str, paths: list[str] | None = None) -> Unit:
    """From the files that are found for it, or from these."""
    lines, misplaced, doubts = [], [], []
    for path in unit_files.all_of(host, name) if paths is None else paths:
        for entry in formats.unit_entries(host.read(path, private=True) or ""):
            line = Line(entry.key, _with_specifiers(entry, name), path, entry.line)
            doubts += [Doubt(path, f"line {entry.line} {why}") for why in _not_followed(entry)]
            if entry.section != "[Service]":
                misplaced.append(line)
            elif _is_taken(line):
                lines.append(line)
    unit = of_lines(host, Unit(name, lines, misplaced, [], {}, doubts))
    return _with_its_clock(host, unit) if unit.is_on("ProtectClock") else unit


def of_lines(host: Host, unit: Unit) -> Unit:
    """Adds what the lines of a unit set, and the doubts about its files of variables."""
    budget = Budget()
    texts = list(environment_files(host, unit.lines, budget))
    assigned = _assignments(unit, texts)
    settings = (setting for assignment, path in assigned for setting in keep([assignment], path, unit.scope))
    subject = unit.lines[0].file if unit.lines else unit_files.own_path(unit.name)
    return unit._replace(
        settings=bounded(host, subject, unit.scope, settings, budget),
        variables={variable: value or "" for (variable, value), _path in assigned},
        doubts=[*unit.doubts, *_doubts_in_variables(host, unit, texts)],
    )


def names_set_by_others(host: Host, name: str) -> set[str]:
    """The variables of a unit's `Environment=` lines, but for those in our drop-in."""
    lines = [line for line in read(host, name).each("Environment") if not line.file.endswith(f"/{MARK}.conf")]
    return {variable for line in lines for variable, _value in formats.unit_environment(line.value)}


def names_set_by_us(unit: Unit) -> list[str]:
    """The variables of our drop-in, but for those that a line unsets."""
    lines = [line for line in unit.each("Environment") if line.file.endswith(f"/{MARK}.conf")]
    names = [variable for line in lines for variable, _value in formats.unit_environment(line.value)]
    return [name for name in names if name not in unit.words("UnsetEnvironment")]


def _with_specifiers(entry: formats.UnitEntry, unit: str) -> str:
    """Any other leaves a variable with a value that is not judged."""
    stem = unit.rpartition(".")[0]
    prefix, _at, instance = stem.partition("@")
    meanings = {"%%": "%", "%i": instance, "%I": instance.replace("-", "/"), "%n": unit, "%N": stem, "%p": prefix}
    pattern = "%[%a-zA-Z]" if entry.key == "Environment" else _SPECIFIER
    return re.sub(pattern, lambda found: meanings.get(found[0], f"$({found[0]})"), entry.value)


def _not_followed(entry: formats.UnitEntry) -> Iterator[str]:
    if not entry.key:
        yield "is no well-formed header of a section, so systemd gives up there"
    elif entry.key in ("Environment", "UnsetEnvironment") and GPU_VARIABLE.search(entry.value):
        if formats.has_a_rare_escape(entry.value.rstrip("\\")):
            yield "has an escape that is not followed"
    elif entry.key in ("EnvironmentFile", *_OF_THE_ACCOUNT) and "%" in re.sub(_SPECIFIER, "", entry.value):
        yield "has a specifier that is not followed"
    elif entry.key in _OF_THE_ACCOUNT and re.search("[#,;]", entry.value):
        yield "holds more than names and spaces, so systemd may not start the unit"
    if "\ufffd" in entry.key + entry.value:
        yield "is no text in UTF-8, so systemd gives up there"


def _is_taken(line: Line) -> bool:
    if line.key in _SWITCHES:
        return line.value.lower() in (*_YES, *_NO) or line.value in _SWITCHES[line.key]
    if line.key == "DeviceAllow":
        return bool(re.fullmatch(r"\S*([ \t]+[rwm]+)?", line.value))
    if line.key == "EnvironmentFile":
        return not line.value or line.value.startswith(("/", "-/"))
    return line.value in _CHOICES.get(line.key, [line.value])


def _with_its_clock(host: Host, unit: Unit) -> Unit:
    version, line = unit_files.systemd_version(host), unit.each("ProtectClock")[-1]
    if version is None and not unit.each("DeviceAllow"):
        why = f"line {line.number} closes the devices before systemd {_CLOCK_SPARES_DEVICES}, and none was found"
        return unit._replace(doubts=[*unit.doubts, Doubt(line.file, why)])
    return unit._replace(clock_closes_devices=bool(version and version < _CLOCK_SPARES_DEVICES))


def _doubts_in_variables(host: Host, unit: Unit, texts: list[tuple[str, str]]) -> Iterator[Doubt]:
    for line in unit.each("Environment"):
        entries = (formats.Entry(line.number, "", each) for each in formats.unit_environment(line.value))
        yield from (Doubt(line.file, why) for why in doubts_in(line.value, entries, "systemd"))
    for line in unit.each("EnvironmentFile"):
        with host.on_the_word_of(host.writers(line.file)):
            if re.fullmatch(r"/[^*?[%]*", line.value) and can_exist(line.value) and host.is_gone(line.value):
                yield Doubt(line.file, f"line {line.number} names a file that is not there, so the unit cannot start")
    for path, text in texts:
        yield from (Doubt(path, why) for why in islice(doubts_in(text, formats.systemd_entries(text), "systemd"), 1))


def _since_reset(lines: Iterable[Line], key: str) -> list[Line]:
    """An empty value takes back those before it."""
    found: list[Line] = []
    for line in lines:
        if line.key == key and line.value:
            found.append(line)
        elif line.key == key:
            found.clear()
    return found


def environment_files(host: Host, lines: list[Line], budget: Budget) -> Iterator[tuple[str, str]]:
    """Each with its text. They may lie in the home of the unit's account."""
    for line in _since_reset(lines, "EnvironmentFile"):
        with host.on_the_word_of(host.writers(line.file)):
            texts = charged_texts(host, line.value.lstrip("-"), budget)
        yield from texts.items()


def _assignments(unit: Unit, texts: list[tuple[str, str]]) -> list[tuple[formats.Assignment, str]]:
    """`UnsetEnvironment=` takes a name, or a name with the one value that is to go."""
    found = [(each, line.file) for line in unit.each("Environment") for each in formats.unit_environment(line.value)]
    found += [(each, path) for path, text in texts for each in formats.systemd_environment_file(text)]
    last = dict(each for each, _path in found)
    for line in unit.each("UnsetEnvironment"):
        for name, sign, value in (word.partition("=") for word in formats.unit_words(line.value)):
            found += [((name, None), line.file)] if not sign or last.get(name) == value else []
    return found
