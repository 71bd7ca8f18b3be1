"""The one way to read a host's files. Paths are as the host sees them, wherever its root is mounted.

Through a path that an ordinary account can alter, root reads only what that account could. A path that comes
out of that account's link counts as such a path, for as long as one subject is read (`on_the_word_of`).

No call waits for ever. What lies on a mount that does not answer costs a problem, as any failure does.
"""

from __future__ import annotations

import errno
import fnmatch
import io
import os
import posixpath
import stat
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO, Callable, Iterator, NamedTuple, TypeVar, Union

from ..._formats.errors import FormatError, OverLimit, Refused
from ..._model.findings import Fix, by_inventory
from . import mounts, tap
from .calls import call_from, open_file, open_folder, status_of
from .paths import NULL, Paths, Trail, Way
from .rights import ROOT_ALONE, Rights, Writers, acl

if TYPE_CHECKING:
    from .capture_index import Capture

MAX_TEXT_BYTES = 4 << 20
_MAX_MATCHES, _MAX_NAMES_SEEN = 20_000, 1_000_000
_NOT_THERE = (FileNotFoundError, NotADirectoryError)
_Result = TypeVar("_Result", int, os.stat_result)
_SILENT_MOUNT = "Bring the mount's server back, or unmount it (umount -l)."
_AS_ROOT = by_inventory("Gather facts as root (rocm_become: true).")
_OPEN_IT = "Let whoever can alter the way to it read it, or take that right from them."
_WITHIN_LIMITS = "Bring it within that limit, or leave it out. gpulab-rocm try shows what a program does all the same."
CLOSED_TO_A_STEERER = "it is closed to an account that can alter the way to it"
Entry = Union["os.DirEntry[str]", mounts.DistantEntry]


class Problem(NamedTuple):
    reason: str
    expected: bool  # a place that is often closed to ordinary users, or holds other people's files
    fix: Fix | str = "Repair or remove the file."


ABSENT = Problem(
    "there is no such file or folder",
    False,
    by_inventory("Correct the path, or take it off the list (rocm_workloads)."),
)


class Host:
    capture: Capture | None = None  # that is replayed

    def __new__(cls, root: str = "/", *_more: object, **_named: object) -> Host:
        """While a capture is made it is one that records, and for an unpacked capture one that replays."""
        return super().__new__((cls is Host and tap.reader_of(root)) or cls)

    def __init__(self, root: str = "/", working_for: Rights | None = None) -> None:
        """In work for one account, its rights stand in for those of everyone with whom it shares its files."""
        self.root = os.path.realpath(root)
        if not os.path.isdir(self.root):
            raise Refused(f"root: {root} is not a directory")
        self.live = self.root == "/"
        self.was_live = self.live  # or is a capture of such a host
        self.problems: dict[str, Problem] = {}
        self._paths = self._new_paths()
        self._working_for = working_for
        self.informants = ROOT_ALONE
        self._led_to: dict[str, Writers] | None = None  # by where links have led, who could steer them

    def _new_paths(self) -> Paths:
        return Paths(self.root)

    @property
    def reading_uid(self) -> int:
        return os.getuid()

    @contextmanager
    def guard(self, path: str, private: bool = False) -> Iterator[None]:
        """A failure inside costs one recorded problem. A file that is simply absent costs none."""
        try:
            yield
        except _NOT_THERE:
            pass
        except TimeoutError as error:
            self.problems.setdefault(path, Problem(error.strerror or str(error), False, _SILENT_MOUNT))
        except PermissionError as error:
            fix = _OPEN_IT if error.strerror == CLOSED_TO_A_STEERER else _AS_ROOT
            self.problems.setdefault(path, Problem(error.strerror or str(error), private, fix))
        except OSError as error:
            culprit = error.filename if error.errno == errno.ELOOP and error.filename else path
            self.problems.setdefault(culprit, Problem(error.strerror or str(error), False))
        except OverLimit as error:
            self.problems.setdefault(path, Problem(str(error), False, _WITHIN_LIMITS))
        except FormatError as error:
            self.problems.setdefault(path, Problem(str(error), False))

    @contextmanager
    def on_the_word_of(self, writers: Writers = ROOT_ALONE) -> Iterator[None]:
        """Read one subject. Where its paths come out of a file, whoever can write that file has chosen them.

        Links are remembered only until the end, or an account could mark anything as its own by linking to it.
        """
        before = self.informants, self._led_to
        self.informants, self._led_to = self.informants | writers, dict(self._led_to or {})
        try:
            yield
        finally:
            self.informants, self._led_to = before

    @contextmanager
    def along(self, way: Way) -> Iterator[str]:
        """Read what a path leads to, with no more rights than its steerers have there. Gives its real name."""
        with self.on_the_word_of():
            if way.steerers:
                self._led_to = {**(self._led_to or {}), way.real: way.steerers}
            yield way.real

    def absolute(self, typed: str) -> str:
        """A path as a user typed it. The inspecting machine's variables and folder mean nothing inside a root."""
        if self.live:
            return os.path.abspath(os.path.expanduser(os.path.expandvars(typed)))
        return posixpath.normpath(posixpath.join("/", typed))

    def local(self, path: str) -> str:
        """The path on this machine, with every link followed inside the root."""
        return self._place(path)

    def _place(self, path: str) -> str:
        return self._paths.outside(self._paths.follow(path).path)

    def real(self, path: str) -> str | None:
        """Where a path ends after its links. None when nothing is there."""
        trail = self._resolve(path)
        return None if trail is None else trail.path or "/"

    def way(self, typed: str) -> Way:
        """Follow an absolute path, which need not exist. Only what comes from here can be written to.

        A link can go at any moment, so where it led and who made it come from the same look.
        """
        above = typed = posixpath.join("/", typed)
        while (trail := self._resolve(above)) is None:
            above = posixpath.dirname(above)
        existing = trail.path or "/"
        real = posixpath.normpath(posixpath.join(existing, posixpath.relpath(typed, above)))
        beyond = self._paths.steerers(typed) if above != typed else ROOT_ALONE
        return Way(typed, real, existing, trail.writers | beyond | self.linkers(typed) | self.informants)

    def _resolve(self, path: str) -> Trail | None:
        with self.guard(path, private=True):
            trail = self._paths.follow(path)
            if trail.path == NULL or not path.strip("/"):
                return trail
            steerers = trail.writers | self.linkers(path)
            if steerers or self.informants:
                self._reach(path, status_of)
            if steerers and trail.path != path and self._led_to is not None:
                self._led_to[trail.path] = steerers | self._led_to.get(trail.path, ROOT_ALONE)
            return trail
        return None

    def outside(self, way: Way) -> str:
        """The path on this machine. It is for `Changes`, which first takes on the steerers' rights."""
        local = self._paths.outside(way.real)
        mounts.require_answers(local)
        return local

    def linkers(self, path: str) -> Writers:
        """Who could steer the links that have led to a path, or to a folder above it, while this subject was read."""
        if not self._led_to:
            return ROOT_ALONE
        found = self._led_to.get(path, ROOT_ALONE)
        while path:
            path = path.rpartition("/")[0]
            found |= self._led_to.get(path, ROOT_ALONE)
        return found

    def stat(self, path: str) -> os.stat_result | None:
        with self.guard(path, private=True):
            return self._reach(path, status_of)[1]
        return None

    def exists(self, path: str) -> bool:
        return self.real(path) is not None

    def is_closed(self, path: str) -> bool:
        """Whether the way to a path is barred. Asking costs no problem."""
        try:
            self._reach(path, status_of)
        except OSError as error:
            return isinstance(error, PermissionError)
        return False

    def is_gone(self, path: str) -> bool:
        """Whether nothing is there, for certain. What a closed folder or a silent mount holds is not known."""
        try:
            self._paths.follow(path)
        except OSError as error:
            trail = self._paths.as_far_as_it_goes(path)
            with suppress(OSError), self.on_the_word_of(trail.writers):
                self.check_listable(posixpath.dirname(trail.path) if error.errno == errno.ENOTDIR else trail.path)
                return isinstance(error, _NOT_THERE)
        return False

    def links_on_the_way(self, path: str) -> tuple[str, ...]:
        """Where each link lies that is followed to reach a path."""
        return self._paths.as_far_as_it_goes(path).links

    def is_dir(self, path: str) -> bool:
        status = self.stat(path)
        return bool(status and stat.S_ISDIR(status.st_mode))

    def writers(self, path: str) -> Writers:
        """Who besides root can change what a path holds."""
        return self._paths.writers(path) | self.linkers(path)

    def sharers(self, path: str) -> Writers:
        """Its owner, and those whom its own mode and ACL let write, whatever the way to it."""
        status = self.stat(path)
        return self._paths.writers_of(self._place(path), status) if status else ROOT_ALONE

    def acl(self, path: str) -> list[tuple[int, int, int]]:
        return acl(self._place(path))

    def movers(self, folder: str) -> Writers:
        """Who besides root can steer the way to a folder, or swap what lies in it."""
        return self._paths.movers(folder) | self.linkers(folder)

    def check_listable(self, folder: str) -> None:
        """Raises unless the folder can be listed."""
        caller, descriptor = self._reach(folder, open_folder)
        caller.close(descriptor)

    def link_target(self, path: str) -> str | None:
        folder, name = posixpath.split(path)
        try:
            return self._paths.target(posixpath.join(self._place(folder), name))
        except OSError:
            return None

    def open(self, path: str) -> BinaryIO:
        caller, descriptor = self._reach(path, open_file)
        if caller.deputy:
            return io.BufferedReader(mounts.DistantFile(caller, descriptor))
        return os.fdopen(descriptor, "rb")

    def read_bytes(self, path: str, limit: int = MAX_TEXT_BYTES) -> bytes:
        data = io.BytesIO()
        with self.open(path) as stream:
            # Files in /sys and /proc do not know their size, and asking for `limit` at once would allocate it.
            while chunk := stream.read(1 << 16):
                data.write(chunk)
                if data.tell() > limit:
                    raise OverLimit(f"larger than the limit of {limit} bytes")
        return data.getvalue()

    def read(self, path: str, limit: int = MAX_TEXT_BYTES, private: bool = False) -> str | None:
        with self.guard(path, private):
            if self._paths.follow(path).path == NULL:
                return ""
            return self.read_bytes(path, limit).decode(errors="replace")
        return None

    def line(self, path: str) -> str | None:
        text = self.read(path)
        return None if text is None else text.strip()

    def entries(self, folder: str) -> Iterator[Entry]:
        """In name order. An entry can tell its kind and status only until the last one has been taken."""
        caller, descriptor = self._reach(folder, open_folder)
        try:
            local = self.local(folder)
            if caller.deputy or mounts.has_one_inside(local):
                yield from sorted(caller.call(mounts.distant_entries, descriptor, local))
                return
            with os.scandir(descriptor) as found:
                yield from sorted(found, key=lambda entry: entry.name)
        finally:
            caller.close(descriptor)

    def names(self, folder: str, private: bool = False) -> list[str]:
        with self.guard(folder, private):
            caller, descriptor = self._reach(folder, open_folder)
            try:
                return sorted(caller.call(os.listdir, descriptor))
            finally:
                caller.close(descriptor)
        return []

    def glob(self, *patterns: str, private: bool = False) -> list[str]:
        """Matches, in the order of the patterns. A wildcard in the last part also matches dangling links."""
        found = []
        for pattern in patterns:
            with self.guard(pattern):
                found += self._matches(pattern, private)
        return found

    def first(self, *patterns: str) -> str | None:
        return next((path for pattern in patterns for path in self.glob(pattern) if self.exists(path)), None)

    def drop_ins(self, folders: tuple[str, ...], pattern: str) -> list[str]:
        """Files in name order, where one in an earlier folder hides its namesakes, as kmod and systemd have it."""
        paths = self.glob(*(f"{folder}/{pattern}" for folder in reversed(folders)))
        by_name = {posixpath.basename(path): path for path in paths}
        return [by_name[name] for name in sorted(by_name)]

    def _matches(self, pattern: str, private: bool) -> list[str]:
        """Links that lead back to one folder multiply the matches of each wildcard."""
        paths, parts, names_seen = [""], pattern.strip("/").split("/"), 0
        for part in parts:
            if "*" not in part and "?" not in part and "[" not in part:
                paths = [f"{path}/{part}" for path in paths]
                continue
            folders, paths = paths, []
            for folder in folders:
                names = self.names(folder or "/", private)
                names_seen += len(names)
                paths += [f"{folder}/{name}" for name in _matching(names, part)]
                if len(paths) > _MAX_MATCHES or names_seen > _MAX_NAMES_SEEN:
                    raise OverLimit("it matches too many paths")
        return paths if "*" in parts[-1] else [path for path in paths if self.exists(path)]

    def _reach(self, path: str, call: Callable[[str, int | None], _Result]) -> tuple[mounts.Caller, _Result]:
        """Make a system call on a path, with no more rights than each account has that could have steered it."""
        trail = self._paths.follow(path)
        writers = trail.writers | self.informants | self.linkers(path)
        local = self._paths.outside(trail.path)
        caller = mounts.caller_for(local)
        if not writers or os.getuid() != 0:
            return caller, caller.call(call, local, None)
        # Those who can alter a folder are taken to reach it, even one below /root.
        start = trail.start if writers == trail.writers and trail.path.startswith(f"{trail.start}/") else ""
        folder, rest = self._paths.outside(start), trail.path[len(start) + 1 :] or "."
        try:
            return caller, caller.call(call_from, folder, rest, call, writers, self._working_for)
        except PermissionError as error:
            raise PermissionError(error.errno, CLOSED_TO_A_STEERER, path) from None


def _matching(names: list[str], pattern: str) -> list[str]:
    """A name that only looks like a pattern matches itself. As in a shell, a wildcard takes no leading dot."""
    if pattern in names:
        return [pattern]
    start = pattern.partition("*")[0].partition("?")[0].partition("[")[0]
    names = [name for name in names if name.startswith(start)]
    if not names:  # as it mostly is, and compiling a pattern takes longer than listing a folder
        return []
    return [name for name in fnmatch.filter(names, pattern) if pattern.startswith(".") or not name.startswith(".")]
