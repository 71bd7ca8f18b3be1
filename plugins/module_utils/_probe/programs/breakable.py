"""Looks for the programs that an override would break: running, in shared folders, and in homes.

Each account and each shared folder is read in a process and a time of its own, so none can use up another's.
"""

from __future__ import annotations

import functools
import os
import posixpath
import pwd
import re
import stat
import time
from collections import deque
from contextlib import suppress
from typing import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from ..._formats.errors import FormatError
from ..._model.programs import Breakable
from ..fs import bounded, rights
from ..fs.host import Host
from ..fs.walk import MAX_DEPTH, NOT_PROGRAMS, Entry
from ..machine import holders
from ..places import accounts
from ..places.accounts import FIRST_PERSON, User
from ..sdk.code import read_binary

SECONDS_IN_ALL, MOST_SECONDS, LEAST_SECONDS = 120.0, 10.0, 0.5
MOST_SECONDS_AGAIN = 60.0  # for a home that was not finished, or whose program has gone
_SHARED = ("/usr/local", "/opt", "/srv", "/usr/bin", "/data", "/scratch")
_TEMPORARY = ("/tmp", "/var/tmp")
_NEVER_EVERYONES = ("/tmp/", "/var/tmp/", "/media/", "/run/", "/dev/")  # a disk that anyone mounts can claim any owner
_PASSED_OVER = (*NOT_PROGRAMS, ".cache", ".ccache", "pkgs", "node_modules", "Trash")  # conda keeps its cache in pkgs
_FOR_ONE_TARGET = re.compile(r"gfx[0-9].*\.so")  # a program that has one such library has one for each target
_MAX_MAPS_BYTES = 16 << 20
_Reading = Callable[[], Iterable[str]]


class Search:
    def __init__(self, host: Host, breaks: Callable[[Sequence[str]], bool], installs: Collection[str]) -> None:
        """`breaks` judges a file by its targets. The `installs` of ROCm are routed, and so not searched."""
        self._host, self._breaks, self._installs = host, breaks, installs
        self._homes: dict[str, User] = {}

    def everywhere(self, named: Iterable[str]) -> Breakable:
        """It ends at the first program that is everyone's."""
        running: dict[int, list[str]] = {}
        for process in holders.processes(self._host):
            running.setdefault(process.uid, []).append(process.pid)
        people = _people(self._host, named, running)
        self._homes = {user.home.rstrip("/"): user for user in people if user.home.strip("/")}
        tops = [top for top in (*_SHARED, *_TEMPORARY) if top[1:].partition("/")[0] in self._host.names("/")]
        readings: dict[str, _Reading] = {top: functools.partial(self._in_shared, top) for top in tops}
        for user in people:
            readings[user.name] = functools.partial(self._of_account, user, running.get(user.uid, []))

        by_account: dict[str, str] = {}
        unfinished = []
        for subject, outcome in _in_turn(readings, MOST_SECONDS):
            for name, _gap, path in (line.partition(":") for line in outcome.lines):
                if not name:
                    return Breakable(path, {}, [])
                by_account.setdefault(name, path)
            if not outcome.is_complete:
                unfinished.append(subject)
        in_doubt = [user for user in people if user.name in unfinished and user.name not in by_account]
        by_account.update(self.again({user.name: f"{user.home}/" for user in in_doubt}).by_account)
        return Breakable(None, by_account, [top for top in tops if top in unfinished])

    def still_breaks(self, path: str) -> bool:
        """Of a program that is everyone's. What cannot be read in time counts as unchanged."""
        outcome = bounded.within(MOST_SECONDS, lambda: filter(self._is_breakable, [path]))
        return bool(outcome.lines) or not outcome.is_complete

    def again(self, held: Mapping[str, str]) -> Breakable:
        """For the accounts that were found before. One whose program is still there is not searched anew."""
        users = filter(None, (accounts.find_user(self._host, name) for name in held))
        readings = {user.name: functools.partial(self._of_held_account, user, held[user.name]) for user in users}
        by_account = dict(held)  # an account that is not found may only have its directory down
        for name, outcome in _in_turn(readings, MOST_SECONDS_AGAIN):
            if outcome.lines:
                by_account[name] = outcome.lines[0]
            elif outcome.is_complete:
                del by_account[name]
        return Breakable(None, by_account, [])

    def _in_shared(self, top: str) -> Iterator[str]:
        """Yields `account:path`, once for each account. With no account, the program is everyone's."""
        seen = set()
        for path in filter(self._is_breakable, self._programs_below(self._host, top, is_home=False)):
            owner = self._owner(path)
            if owner is not None and owner not in seen:
                seen.add(owner)
                yield f"{owner}:{path}"
            if owner == "":
                return

    def _of_account(self, user: User, pids: list[str]) -> Iterator[str]:
        with self._host.on_the_word_of(rights.account(user.uid)):
            running = next(filter(self._is_breakable, _files_in_use(self._host, user, pids)), None)
        if running:
            yield f"{'' if self._owner(running) == '' else user.name}:{running}"
        else:
            yield from (f"{user.name}:{path}" for path in self._first_in_home(user))

    def _of_held_account(self, user: User, path: str) -> Iterator[str]:
        own = self._as(user)
        with own.on_the_word_of(rights.account(user.uid)):
            if path and self._is_breakable(path, own):
                yield path
                return
            own.check_listable(user.home)  # a home that is not mounted says nothing
        yield from self._first_in_home(user)
        for top in (*_SHARED, *_TEMPORARY) if not path.startswith(f"{user.home}/") else ():
            found = (line.partition(":") for line in self._in_shared(top))
            yield from (other for name, _gap, other in found if name == user.name)

    def _first_in_home(self, user: User) -> Iterator[str]:
        own = self._as(user)
        with own.on_the_word_of(rights.account(user.uid)):
            with suppress(FileNotFoundError, NotADirectoryError):
                own.check_listable(user.home)  # else the search has not finished
            for path in self._programs_below(own, user.home, is_home=True) if user.home.strip("/") else ():
                if self._is_breakable(path, own):
                    yield path
                    return

    def _as(self, user: User) -> Host:
        return Host(self._host.root, user.own_rights)

    def _is_breakable(self, path: str, host: Host | None = None) -> bool:
        host = host or self._host
        with suppress(OSError, FormatError), host.on_the_word_of():
            real = host.real(path)
            binary = read_binary(host, real, briefly=True) if real else None
            # A bare code object has no sections here, and lies beside those for other targets.
            return bool(binary and binary.elf.sections and self._breaks(binary.targets))
        return False

    def _programs_below(self, host: Host, top: str, is_home: bool) -> Iterator[str]:
        """Shallow ones first. Last come a home's links, and the shared folders that ordinary accounts can fill."""
        first = deque([(top, 0)])
        last: deque[tuple[str, int]] = deque()
        seen = set() if is_home else set(self._homes)
        while first or last:
            folder, depth = (first or last).popleft()
            real = host.real(folder)
            if real is None or real in seen or real in self._installs or depth > MAX_DEPTH:
                continue
            seen.add(real)
            follows_links = is_home or not host.movers(real)
            for entry, status in _listing(host, real):
                if stat.S_ISDIR(status.st_mode):
                    is_open = status.st_uid != 0 or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
                    (last if is_open and not is_home else first).append((entry.path, depth + 1))
                elif entry.is_link and follows_links:
                    last.append((entry.path, depth + 1))
                elif _may_be_a_program(entry, status):
                    yield entry.path

    def _owner(self, path: str) -> str | None:
        """The account whose program it is. Empty if it is everyone's, and None if it is no login's."""
        host = self._host
        real = host.real(path) or path
        for home, user in self._homes.items():
            if real.startswith(f"{home}/"):
                return user.name
        status = host.stat(real)
        if status is None:
            return None
        alterers = sorted(uid for uid, _gid in host.writers(path) if uid and uid >= FIRST_PERSON)
        if not alterers and _is_offered_to_all(host, real, status):
            return ""
        owner = accounts.find_by_id(host, alterers[0] if alterers and status.st_uid == 0 else status.st_uid)
        return owner.name if owner and not owner.is_a_services else None


def _in_turn(readings: Mapping[str, _Reading], most_seconds: float) -> Iterator[tuple[str, bounded.Outcome]]:
    """Each gets an equal share of the time that is left."""
    deadline = time.monotonic() + SECONDS_IN_ALL
    for done, (subject, read) in enumerate(readings.items()):
        share = (deadline - time.monotonic()) / (len(readings) - done)
        yield subject, bounded.within(min(max(share, LEAST_SECONDS), most_seconds), read)


def _people(host: Host, named: Iterable[str], running: Iterable[int]) -> list[User]:
    """The accounts that log in. A directory service need not list its own, so homes and processes tell of more."""
    listed = [entry.pw_name for entry in pwd.getpwall()] if host.live else []
    known = [accounts.find_user(host, name) for name in dict.fromkeys([*named, "root", *listed])]
    known += [accounts.find_by_id(host, uid) for uid in running]
    return accounts.with_homes(host, list(filter(None, known)))


def _files_in_use(host: Host, user: User, pids: list[str]) -> Iterator[str]:
    """Each process's program, and the libraries of one that has loaded HIP."""
    seen = {""}
    for pid in pids:
        maps = b""
        with rights.acting_as(user.own_rights):
            program = host.link_target(f"/proc/{pid}/exe") or ""
        with suppress(OSError, FormatError), rights.acting_as(user.own_rights):
            maps = host.read_bytes(f"/proc/{pid}/maps", _MAX_MAPS_BYTES)
        libraries = re.findall(rb" (/.*)", maps) if b"/libamdhip64" in maps else []
        for path in (program, *map(os.fsdecode, libraries)):
            if path not in seen and not _FOR_ONE_TARGET.search(posixpath.basename(path)):
                seen.add(path)
                yield path


def _listing(host: Host, path: str) -> list[tuple[Entry, os.stat_result]]:
    """What lies in a folder. A file, which a link has led to, lists itself."""
    status = host.stat(path)
    if status and not stat.S_ISDIR(status.st_mode):
        return [(Entry(path, posixpath.basename(path), False), status)]
    found = []
    with suppress(OSError):
        for entry in host.entries(path):
            if entry.name not in _PASSED_OVER:
                with suppress(OSError):
                    listed = Entry(posixpath.join(path, entry.name), entry.name, entry.is_symlink())
                    found.append((listed, entry.stat(follow_symlinks=False)))
    return found


def _may_be_a_program(entry: Entry, status: os.stat_result) -> bool:
    is_code = entry.is_library or status.st_mode & (stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH)
    return bool(is_code and stat.S_ISREG(status.st_mode) and not _FOR_ONE_TARGET.search(entry.name))


def _is_offered_to_all(host: Host, path: str, status: os.stat_result) -> bool:
    """Whether it is root's or a service's, no ordinary account can have written it, and it is not kept private."""
    if status.st_uid >= FIRST_PERSON or path.startswith(_NEVER_EVERYONES):
        return False
    if any(writer.uid is None for writer in host.sharers(path)):
        return False
    parts = path.split("/")
    on_the_way = (host.stat("/".join(parts[:depth])) for depth in range(2, len(parts) + 1))
    return all(step and step.st_mode & (stat.S_IRWXG | stat.S_IRWXO) for step in on_the_way)
