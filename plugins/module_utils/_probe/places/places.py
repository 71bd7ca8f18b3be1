"""The places where programs run: logins, units and running processes, each with its account and variables."""

from __future__ import annotations

from typing import Container, Iterable

from ..._model.gpus import KFD
from ..._model.places import NOT_RELOADED, Account, Need, Place, Restriction, Setting, effective, in_force
from ..._model.scope import SYSTEM, Scope
from ..fs.host import Host
from ..fs.rights import NOBODY
from . import accounts, environment, processes, units
from .accounts import User
from .processes import Process
from .restrictions import restrictions
from .units import Unit

_SECONDS_OF_A_BOOT = 600


class Places:
    """Reads each place once, when it is first asked for."""

    def __init__(self, host: Host, system: list[Setting], devices: list[str], running: list[Process]) -> None:
        self._host, self._system, self._devices = host, system, devices
        self.running = running
        self.units: list[Unit] = []
        self.logins: list[Scope] = []
        self.found: dict[Scope, Place] = {}
        self.users: dict[Scope, User] = {}
        self.with_files_read: list[User] = []
        self._own: dict[Scope, list[Setting]] = {SYSTEM: system}

    @property
    def settings(self) -> list[Setting]:
        """Of everything that was read. A process's are its program's alone."""
        return [setting for scope, own in self._own.items() if scope.kind != "process" for setting in own]

    def in_force(self, scope: Scope) -> dict[str, Setting]:
        own = [] if scope == SYSTEM else self._own.get(scope, [])
        return in_force([*self._system, *own], scope)

    def read(self, users: list[User], read_units: list[Unit], named: Container[str], scripts: Iterable[str]) -> None:
        """The places that were named. A service's own account has no login, and stands for its units."""
        host = self._host
        self.units = read_units = self._as_systemd_has_them(read_units, named)
        of_services = {user.name for user in users if user.is_a_services} & {unit.value("User") for unit in read_units}
        self.logins = [self.login(user, "must") for user in users if user.name not in of_services] or [SYSTEM]
        if self.logins == [SYSTEM]:
            self.found[SYSTEM] = Place(SYSTEM, None, "must", [], [])
        # With no account named, root is the one that runs things here, and its own files can break them.
        root = None if users else accounts.find_user(host, "root")
        if root:
            self._read_files_of(root)
        for path in scripts:
            self.note(Scope("script", path), environment.of_script(host, path, self._system))
        for unit in read_units:
            self.note(unit.scope, unit.settings)
            if unit.name in named or unit.value("User") in of_services:
                self.service(unit)

    def only(self, user: User, lacks: list[str]) -> None:
        """The login that asks. Its variables are those that were given as the system's."""
        scope = Scope("user", user.name)
        self._own[scope] = []
        self.with_files_read.append(user)
        self.logins = [self._add(Place(scope, user.name, "must", [], [], lacks=lacks), user)]

    def note(self, scope: Scope, settings: Iterable[Setting]) -> None:
        known = set(self._own.setdefault(scope, []))
        self._own[scope] += [each for each in settings if each not in known]

    def login(self, user: User, need: Need) -> Scope:
        scope = self._read_files_of(user)
        is_judged = scope in self.found and self.found[scope].need == "must"
        return scope if is_judged else self._add(Place(scope, user.name, need, [], []), user)

    def service(self, unit: Unit) -> Scope:
        user = self.account_of(unit)
        found = restrictions(unit, self._devices)
        self.note(unit.scope, [environment.mark_of_a_gap(file, unit.scope, why) for file, why in unit.doubts])
        doubts = environment.lines_not_followed(self._own[unit.scope])  # with those about its launcher
        found += [Restriction("unread", why, file) for file, why in doubts.items()]
        return self._add(Place(unit.scope, user.name, "must", [], found, self._outdated(unit)), user)

    def process(self, process: Process) -> Scope:
        """It holds /dev/kfd already, so its access needs no judging."""
        scope, user = Scope("process", process.pid), accounts.find_by_id(self._host, process.uid)
        self.note(scope, environment.of_process(self._host, process.pid, scope))
        self.found[scope] = Place(scope, user.name if user else None, "should", [], [])
        return scope

    def account_of(self, unit: Unit) -> User:
        """One that does not exist is made for the unit when it starts, and has no groups but those it names."""
        host = self._host
        name = unit.value("User") or (unit.name.partition(".")[0] if unit.is_on("DynamicUser") else "root")
        user = accounts.find_by_id(host, int(name[:10])) if name.isdecimal() else accounts.find_user(host, name)
        user = user or User(name, 0 if name in ("root", "0") else NOBODY, NOBODY, [], "/", "/usr/sbin/nologin")
        named = (
            accounts.find_group(host, group) for key in ("Group", "SupplementaryGroups") for group in unit.words(key)
        )
        return user._replace(groups=[*user.groups, *(gid for gid in named if gid is not None)])

    def accounts(self, named: dict[str, User | None]) -> list[Account]:
        """What a service's own account is denied is what its units are denied."""
        found = []
        services = [place for place in self.found.values() if place.scope.kind == "service"]
        for name, user in named.items():
            its_units = [place for place in services if place.account == name]
            if user and user.is_a_services and its_units:
                found.append(Account(name, True, sorted({path for each in its_units for path in each.denied}), False))
            elif user:
                found.append(Account(name, True, accounts.denied(self._host, self._devices, user)))
            else:
                found.append(Account(name, False, []))
        return found

    def why_closed(self, scope: Scope, path: str) -> str | None:
        """What keeps a place from a file: a line of its unit, or a folder."""
        for each in self.found[scope].restrictions:
            if each.kind == "home" and path.startswith(("/home/", "/root/")):
                return f"{each.line} in {each.file}"
        return accounts.closed_folder(self._host, path, self.users[scope]) if scope in self.users else None

    def _as_systemd_has_them(self, read_units: list[Unit], named: Container[str]) -> list[Unit]:
        """Asking takes time, so it is about those that show some sign of the GPU."""
        running = {process.unit for process in self.running}
        names = [
            unit.name
            for unit in read_units
            if unit.name in named
            or unit.name in running
            or unit.doubts
            or any(environment.is_shown(each.name) for each in unit.settings)
        ]
        if not (names and self._host.was_live):
            return read_units
        from . import loaded_units, manager

        loaded = manager.ask(self._host, names)
        return [
            loaded_units.reconcile(self._host, unit, loaded[unit.name], self._devices) if unit.name in loaded else unit
            for unit in read_units
        ]

    def _read_files_of(self, user: User) -> Scope:
        scope = Scope("user", user.name)
        if scope not in self._own:
            self._own[scope] = environment.of_user(self._host, user, self._system)
            self.with_files_read.append(user)
        return scope

    def _add(self, place: Place, user: User) -> Scope:
        if place.scope not in self.found or place.need == "must":
            self.found[place.scope] = place._replace(denied=accounts.denied(self._host, self._devices, user))
            self.users[place.scope] = user
        return place.scope

    def _outdated(self, unit: Unit) -> str | None:
        if unit.needs_reload:
            return NOT_RELOADED
        process = next((each for each in self.running if each.unit == unit.name), None)
        if process is None:
            return None
        times, device = processes.started_at(self._host, process), self._host.stat(KFD)
        if times and device and not process.holds_kfd and times[1] < device.st_mtime < times[0] + _SECONDS_OF_A_BOOT:
            return KFD
        started_with = processes.read(self._host, process.pid, "environ")
        if not started_with:
            return None
        has = effective(environment.of_process(self._host, process.pid, unit.scope), unit.scope)
        if environment.has_a_gap(has):
            return None
        # A launcher or the program itself may give a variable another value, so only an absent one counts.
        wanted = filter(environment.is_shown, effective(unit.settings, unit.scope))
        names = {entry.partition("=")[0] for entry in started_with.split("\0")}
        return next((name for name in (*wanted, *units.names_set_by_us(unit)) if name not in names), None)
