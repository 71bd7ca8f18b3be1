"""Follows a path inside a root, link by link, and notes who could have steered it."""

from __future__ import annotations

import errno
import os
import posixpath
import stat
from contextlib import suppress
from typing import NamedTuple

from . import mounts
from .rights import ANYONE, ROOT_ALONE, Writers, account, admits_owner_alone, writers_of

_MAX_LINKS = 40
_MAX_STEPS = 256  # the kernel would follow 40 links of 800 steps each
NULL = "/dev/null"
LOOP = "a loop of symbolic links"


class Trail(NamedTuple):
    path: str = ""  # free of links; empty for the root
    writers: Writers = ROOT_ALONE  # who can make the path lead elsewhere
    start: str = ""  # the folder in which the first of them has a say
    links: tuple[str, ...] = ()  # those that were followed


class Way(NamedTuple):
    """A path that keeps who could steer it. It is no `str`, so that its links cannot be resolved and then forgotten."""

    typed: str
    real: str  # where it leads, or would lie
    existing: str  # as much of `real` as is there
    steerers: Writers  # the ordinary accounts that chose it, or can make it lead elsewhere

    @property
    def exists(self) -> bool:
        return self.real == self.existing

    @property
    def parent(self) -> Way:
        folder = posixpath.dirname(self.real)
        return Way(self.typed, folder, folder if self.exists else self.existing, self.steerers)

    def also_steered_by(self, writers: Writers) -> Way:
        return self._replace(steerers=self.steerers | writers)


class _Folder(NamedTuple):
    movers: Writers  # who can replace any name
    sticky: bool  # each name's owner can replace it
    closed: bool  # it, or a folder above it, admits one ordinary account alone


class Paths:
    def __init__(self, root: str, may_hang: tuple[str, ...] | None = None) -> None:
        self._prefix = root.rstrip("/")
        self._may_hang = mounts.read_tops() if may_hang is None else may_hang  # it spares a local disk the detour
        self._trails: dict[str, Trail] = {}
        self._folders: dict[str, _Folder] = {}

    def outside(self, path: str) -> str:
        return self._prefix + path or "/"

    # These four are all that is asked of the system, so a capture notes them and its replay answers them.
    def status(self, local: str) -> os.stat_result:
        return mounts.call(os.lstat, local) if local.startswith(self._may_hang) else os.lstat(local)

    def target(self, local: str) -> str:
        return str(mounts.call(os.readlink, local))

    def writers_of(self, local: str, status: os.stat_result) -> Writers:
        return writers_of(local, status)

    def admits_owner_alone(self, local: str, status: os.stat_result) -> bool:
        return admits_owner_alone(local, status)

    def follow(self, path: str) -> Trail:
        if "\0" in path:
            raise FileNotFoundError(path)
        folder, name = posixpath.split(path)
        if folder not in self._trails:
            self._trails[folder] = self._walk(Trail(), folder)
        return self._walk(self._trails[folder], name)

    def steerers(self, path: str) -> Writers:
        """Who can make a path lead elsewhere, also one that leads nowhere yet."""
        return self.as_far_as_it_goes(path).writers

    def writers(self, path: str) -> Writers:
        """Who can change what a path holds, or put something there if it holds nothing."""
        trail = self.as_far_as_it_goes(path)
        with suppress(TimeoutError):
            if trail.path == NULL or self._folder(trail.path.rpartition("/")[0]).closed:
                return trail.writers
            local = self.outside(trail.path)
            return trail.writers | self.writers_of(local, self.status(local))
        return ANYONE

    def movers(self, folder: str) -> Writers:
        """Who can steer the way to a folder, or swap what we put into it."""
        trail = self.as_far_as_it_goes(folder)
        with suppress(TimeoutError):
            return trail.writers if trail.path == NULL else trail.writers | self._folder(trail.path).movers
        return ANYONE

    def as_far_as_it_goes(self, path: str) -> Trail:
        try:
            return self._walk(Trail(), path, missing_ok=True)
        except TimeoutError:  # what a mount does not tell may be anyone's
            return Trail(writers=ANYONE)

    def _folder(self, path: str) -> _Folder:
        if path not in self._folders:
            above = self._folder(path.rpartition("/")[0]) if path else None
            self._folders[path] = above if above and above.closed else self._examine(self.outside(path))
        return self._folders[path]

    def _examine(self, local: str) -> _Folder:
        status = self.status(local)
        if self.admits_owner_alone(local, status):
            return _Folder(account(status.st_uid), False, True)
        sticky = bool(status.st_mode & stat.S_ISVTX)
        return _Folder(account(status.st_uid) if sticky else self.writers_of(local, status), sticky, False)

    def _walk(self, trail: Trail, path: str, missing_ok: bool = False) -> Trail:
        done, writers, start, earlier_links = trail
        pending, steps_left = path.split("/")[::-1], _MAX_STEPS
        links: list[str] = []
        while pending:
            part = pending.pop()
            steps_left -= 1
            if steps_left < 0:  # the kernel would go on, to where is not known
                too_long = OSError(
                    errno.ELOOP, f"the way to it takes more than {_MAX_STEPS} steps", next(iter(links), None)
                )
                return _cut_short(Trail(done, ANYONE, start), too_long, missing_ok)
            if part == "..":
                done = done.rpartition("/")[0]
            if part in ("", ".", ".."):
                continue
            candidate, folder = f"{done}/{part}", self._folder(done)
            if candidate == "/dev" and pending == ["null"]:
                return Trail(NULL)  # a masked file, even in an image with an empty /dev
            start = start if writers else done
            writers |= folder.movers
            local = self._prefix + candidate
            try:
                status = self.status(local)
            except (OSError, ValueError) as error:
                # Whoever has barred the way can open it again.
                return _cut_short(Trail(done, writers, start), error, missing_ok)
            if folder.sticky:
                writers |= account(status.st_uid)
            if not stat.S_ISLNK(status.st_mode):
                done = candidate
                continue
            links.append(candidate)
            if len(links) > _MAX_LINKS:
                loop = OSError(errno.ELOOP, LOOP, min(links[-8:]))
                return _cut_short(Trail(done, writers, start), loop, missing_ok)
            target = self.target(local)
            done = "" if target.startswith("/") else done
            pending += target.split("/")[::-1]
        return Trail(done, writers, start, (*earlier_links, *links))


def _cut_short(trail: Trail, error: Exception, missing_ok: bool) -> Trail:
    if missing_ok and not isinstance(error, TimeoutError):
        return trail
    raise error
