"""An account's private records of its trials. Each host has files of its own, since hosts share homes."""

from __future__ import annotations

import hashlib
import os
import stat
from contextlib import suppress
from typing import Callable, Iterator, Mapping

from .._change import files
from .._model.history.snapshots import Passed
from .._model.managed import MARK
from .._model.trials import LastTry
from .._probe.fs import bounded
from .._probe.fs.host import Host
from .._probe.history import record

_SECONDS = 2.0  # a home may lie on a mount that hangs
_MOST_RECORDS, _MOST_BYTES = 100, 64 << 10
_PRIVATE = 0o700


class OwnPasses:
    """The last pass of each program."""

    def __init__(self, host: Host, variables: Mapping[str, str]) -> None:
        self._folder = _Folder(host, variables, "passed")

    def keep(self, key: str, passed: Passed) -> None:
        self._folder.keep(key, record.to_bytes(passed))

    def read(self, key: str | None = None) -> Passed | None:
        """Without a key, the latest on this host."""
        return record.from_bytes(self._folder.read(key))


class OwnLastTry:
    """The latest trial of any program, however it ended."""

    def __init__(self, host: Host, variables: Mapping[str, str]) -> None:
        self._folder = _Folder(host, variables, "tried")

    def keep(self, last: LastTry) -> None:
        self._folder.keep("last", record.try_to_bytes(last))

    def read(self) -> LastTry | None:
        return record.try_from_bytes(self._folder.read("last"))


class _Folder:
    """Whatever goes wrong with it costs only the record."""

    def __init__(self, host: Host, variables: Mapping[str, str], name: str) -> None:
        home, state = variables.get("HOME", ""), variables.get("XDG_STATE_HOME", "")
        self._home = None if os.path.isabs(state) else home  # which is never made
        self._folder = f"{state if self._home is None else f'{home}/.local/state'}/{MARK}/{name}"
        self._of_this_host = _short(Host(host.root).line("/proc/sys/kernel/hostname") or "")

    def keep(self, key: str, data: bytes) -> None:
        def write() -> Iterator[str]:
            os.umask(0o777 & ~_PRIVATE)
            os.makedirs(self._folder, exist_ok=True)
            files.write(self._path(key), data, mode=0o600)
            for path in self._newest_first()[_MOST_RECORDS:]:
                os.unlink(path)
            yield from ()

        if len(data) <= _MOST_BYTES:
            self._in_time(write)

    def read(self, key: str | None) -> bytes:
        def text() -> Iterator[str]:
            here = (path for path in self._newest_first() if os.path.basename(path).startswith(self._of_this_host))
            path = self._path(key) if key else next(here, "")
            if stat.S_ISREG(os.lstat(path).st_mode):
                with open(path, encoding="ascii", errors="replace") as stream:
                    yield stream.read(_MOST_BYTES)

        return "".join(self._in_time(text)).encode()

    def _in_time(self, work: Callable[[], Iterator[str]]) -> list[str]:
        with suppress(OSError):
            return bounded.within(_SECONDS, lambda: work() if self._is_the_callers() else ()).lines
        return []

    def _is_the_callers(self) -> bool:
        """sudo may keep another account's HOME. Root also stays out of any folder that others can alter or steer."""
        if self._home is not None and not (os.path.isabs(self._home) and os.path.isdir(self._home)):
            return False
        host = Host()
        way = host.way(self._folder)
        if os.geteuid() == 0 and (way.steerers or host.movers(way.existing)):
            return False
        return os.stat(way.existing).st_uid == os.geteuid()

    def _path(self, key: str) -> str:
        return f"{self._folder}/{self._of_this_host}-{_short(key)}.json"

    def _newest_first(self) -> list[str]:
        paths = [f"{self._folder}/{name}" for name in os.listdir(self._folder) if name.endswith(".json")]
        return sorted(paths, key=lambda path: os.lstat(path).st_mtime_ns, reverse=True)


def _short(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
