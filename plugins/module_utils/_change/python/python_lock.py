"""Keeps other runs out of an environment, also those of hosts that share its file system and not its locks.

The lock is a file that is made in one step and is there only while it is held. Its holder counts up in it, so that
others can tell a run that is at work from one that was killed, with no clock in common.
"""

from __future__ import annotations

import fcntl
import itertools
import os
import time
from contextlib import contextmanager, suppress
from typing import Iterator, NamedTuple

from ..._formats.errors import Refused
from ..._probe.fs import rights
from ..._probe.fs.host import Host
from ..._probe.fs.rights import Rights
from ..._probe.machine import system
from .. import processes
from ..files import Busy

_BEAT_SECONDS = 1.0
_SILENT_SECONDS = 60.0  # after which another host's run counts as killed
_UNSIGNED_SECONDS = 2.0  # the same for an empty file, as earlier releases leave it
_POLL_SECONDS = 0.2
_CAREFULLY = os.O_NOFOLLOW | os.O_NONBLOCK  # a FIFO of that name is not waited for


class _Holder(NamedTuple):
    text: str
    has_flock: bool  # which is all that earlier releases hold


class Lock:
    def __init__(self, path: str, owner: Rights) -> None:
        self._path, self._owner = path, owner
        self._machine = f"{os.uname().nodename}/{system.boot_id(Host())}"
        self._signature = f"{self._machine} {os.getpid()} "

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        descriptor = self._wait(seconds)
        try:
            with processes.beside(lambda: self._beat(descriptor)):
                yield
        finally:
            os.close(descriptor)  # NFS keeps a file that is removed while it is open under another name
            if self._is_ours():
                self._remove()

    def require(self) -> None:
        """Before a step that would damage another run's work. A host that was suspended may have lost the lock."""
        if not self._is_ours():
            raise Refused(f"Another run has taken {self._path} over. Run again.")

    def _wait(self, seconds: float) -> int:
        deadline = time.monotonic() + seconds
        last, since = None, 0.0
        while True:
            descriptor = self._create(is_contested=last is not None)
            if descriptor is not None:
                return descriptor
            holder, now = self._holder(), time.monotonic()
            if holder != last:
                last, since = holder, now
            if holder and not holder.has_flock and now - since >= self._patience(holder):
                self._remove()
            elif now > deadline or (holder and now - since > _SILENT_SECONDS):
                raise Busy(f"Another run, perhaps of a host that shares the folder, still holds {self._path}.")
            else:
                time.sleep(_POLL_SECONDS)

    def _create(self, is_contested: bool) -> int | None:
        try:
            with rights.acting_as(self._owner):
                descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            return None
        try:
            with suppress(OSError):  # not every file system has locks
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._sign(descriptor, 0)
        except OSError:
            os.close(descriptor)
            self._remove()
            raise
        if is_contested:  # another run may be about to remove the killed one's file too, and hit this one
            time.sleep(2 * _POLL_SECONDS)
        if self._is_ours():
            return descriptor
        os.close(descriptor)
        return None

    def _holder(self) -> _Holder | None:
        try:
            with rights.acting_as(self._owner), open(os.open(self._path, os.O_WRONLY | _CAREFULLY), "wb") as stream:
                return _Holder(self._text(), _is_flocked(stream.fileno()))
        except FileNotFoundError:
            return None

    def _patience(self, holder: _Holder) -> float:
        """For how long the file may stay the same before its holder counts as killed."""
        words = holder.text.split()
        if len(words) != 3 or not words[1].isdecimal():
            return _UNSIGNED_SECONDS
        is_gone = words[0] == self._machine and not os.path.exists(f"/proc/{words[1]}/exe")
        return 0 if is_gone else _SILENT_SECONDS

    def _beat(self, descriptor: int) -> None:
        for count in itertools.count(1):
            time.sleep(_BEAT_SECONDS)
            with suppress(OSError):
                self._sign(descriptor, count)

    def _sign(self, descriptor: int, count: int) -> None:
        os.pwrite(descriptor, f"{self._signature}{count}\n".encode(), 0)
        os.fdatasync(descriptor)

    def _text(self) -> str:
        """Opened anew each time, since only that makes NFS look for changes."""
        with rights.acting_as(self._owner), open(os.open(self._path, os.O_RDONLY | _CAREFULLY), "rb") as stream:
            return (stream.read(256) or b"").decode(errors="replace")

    def _is_ours(self) -> bool:
        with suppress(OSError):
            return self._text().startswith(self._signature)
        return False

    def _remove(self) -> None:
        with suppress(FileNotFoundError), rights.acting_as(self._owner):
            os.unlink(self._path)


def _is_flocked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
