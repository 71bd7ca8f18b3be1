"""One module's changes to a host: made or only planned, with their diff, and recorded first."""

from __future__ import annotations

import os
import posixpath
from contextlib import contextmanager, suppress
from typing import Dict, Iterator, Sequence

from .._formats.errors import Deferred, FormatError, Refused
from .._formats.text import commands
from .._model import state as record
from .._model.deferral import Deferral, merged
from .._model.managed import HEADER, INCIDENTS_FILE, MARK
from .._probe.fs import protection, rights, state_file
from .._probe.fs.host import Host
from .._probe.fs.paths import Way
from . import files

Result = Dict[str, object]  # what a module returns
LOCK_FILE = f"/var/lib/{MARK}.lock"
_SYSTEM_PATH = "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin"


class CommandFailed(Refused):
    output = ""  # all of it. The message has only its end


class Changes:
    def __init__(self, host: Host, check_mode: bool = False, lock_seconds: float | None = None) -> None:
        self.host = host
        self._lock_seconds = lock_seconds
        self.check_mode = check_mode
        self.changed = False
        self.record_changed = False
        self.diff: list[dict[str, str]] = []
        self.warnings: list[str] = []
        self.holds_lock = False
        self.deferral: Deferral | None = None
        self._own_services: Sequence[str] | None = None  # None: running jobs are not asked about

    def anew(self) -> Changes:
        """For the next piece of work under the same lock."""
        fresh = Changes(Host(self.host.root), self.check_mode, self._lock_seconds)
        fresh.holds_lock = self.holds_lock
        return fresh

    def result(self, **values: object) -> Result:
        return {"changed": self.changed, "diff": self.diff, **values}

    def spare_jobs(self, own_services: Sequence[str]) -> None:
        """From now on, what takes something away waits while the host is busy. These services do not make it so."""
        self._own_services = own_services

    def busy_with(self) -> list[str]:
        """Asked anew each time, since a job may have begun during a download."""
        if self._own_services is None:
            return []
        from . import busy  # a module is compiled anew on every call, so only when needed

        return busy.who(Host(self.host.root), self._own_services, self.run)

    def defers(self, step: str, elsewhere: Sequence[str] = ()) -> bool:
        """Whether a step that takes something away has to wait. The module's result then says so.

        `elsewhere` are the holders on other hosts that the step would reach.
        """
        holders = [*self.busy_with(), *(() if self._own_services is None else elsewhere)]
        if holders:
            self.deferral = merged(filter(None, [self.deferral, Deferral([step], holders)]))
        return bool(holders)

    def require_idle(self, step: str, elsewhere: Sequence[str] = ()) -> None:
        """Ends the module where the step has to wait."""
        if self.defers(step, elsewhere):
            raise Deferred(step)

    def local(self, path: str) -> str:
        """Where to write a path that only root can alter. It need not exist yet, and a link is written through."""
        way = self.host.way(path)
        steerers = self._movers(way) if self.host.is_dir(way.real) else way.steerers
        if steerers and os.getuid() == 0:
            raise Refused(f"Accounts besides root can alter {path} or the way to it, so root does not write there.")
        return self.host.outside(way)

    @contextmanager
    def inside(self, folder: Way) -> Iterator[str]:
        """Where to write any other folder, with no more rights than each account has that can steer it or alter it."""
        with rights.acting_as(rights.shared_by(self._movers(folder))):
            yield self.host.outside(folder)

    def can_write(self, folder: Way) -> bool:
        """Of a folder that does not exist: whether it can be made."""
        with self.inside(folder._replace(real=folder.existing)) as local:
            return os.access(local, os.W_OK, effective_ids=True)

    def _movers(self, folder: Way) -> rights.Writers:
        return folder.steerers | self.host.movers(folder.existing)

    def read(self, path: str) -> str | None:
        """Text that can be written back byte for byte. Unlike a probe, this lets a failure stop the change."""
        try:
            return self.host.read_bytes(path).decode(errors="surrogateescape")
        except FileNotFoundError:
            return None
        except FormatError as error:
            raise Refused(f"{path}: {error}") from None

    def note(self, subject: str, before: str, after: str) -> bool:
        """Count a change, and return whether to carry it out."""
        self.changed = True
        self.diff.append({"before_header": subject, "after_header": subject, "before": before, "after": after})
        return not self.check_mode

    def describe(self, subject: str, words: str) -> bool:
        """As `note`, with a sentence in the place of the lines, so that no one takes it for a file's content."""
        is_carried_out = self.note(subject, "", "")
        self.diff[-1]["prepared"] = f"{subject}: {words}\n"
        return is_carried_out

    @contextmanager
    def shown_as_one(self) -> Iterator[None]:
        """Files that only work together take one place in the diff."""
        start = len(self.diff)
        yield
        parts = [part for part in self.diff[start:] if "prepared" not in part]
        if len(parts) > 1:
            subject = ", ".join(part["after_header"] for part in parts)
            before, after = (
                "".join(part[side] for part in parts).replace(f"{HEADER}\n", "") for side in ("before", "after")
            )
            self.diff[start:] = [part for part in self.diff[start:] if "prepared" in part]
            self.note(subject, before, after)

    def file(
        self, path: str, text: str | None, shown: tuple[str, str] | str | None = None, mode: int | None = None
    ) -> None:
        """Give a file this text, or remove it. The diff has `shown` in its place: the lines that count, or a sentence."""
        before, status = self.read(path), self.host.stat(path)
        too_open = bool(mode and status and status.st_mode & 0o777 & ~mode)
        if before == text and not too_open:
            return
        shown = shown or (before or "", text or "")
        if self.describe(path, shown) if isinstance(shown, str) else self.note(path, *shown):
            way = self.host.way(path)
            with self.inside(way.parent) as folder:
                local = os.path.join(folder, posixpath.basename(way.real))
                if text is None:
                    os.unlink(local)
                else:
                    files.write(local, text.encode(errors="surrogateescape"), mode)

    def command(self, program: str, *arguments: str) -> None:
        """Run a program that changes the host, and show it in the diff."""
        if self.note("commands", "", commands.line(program, *arguments) + "\n"):
            self.run(program, *arguments)

    def which(self, program: str) -> str | None:
        import shutil  # `status` writes its summary through this file, and would wait for this and subprocess

        inside = os.pathsep.join(f"{self.host.root}{folder}" for folder in _SYSTEM_PATH.split(":"))
        return shutil.which(program, path=self._search_path() if self.host.live else inside)

    def _search_path(self) -> str:
        wanted = {"PATH": f"{os.environ.get('PATH', '')}:{_SYSTEM_PATH}".lstrip(":")}
        return protection.without_alterable_paths(Host(), wanted).get("PATH", "")

    def run(self, program: str, *arguments: str) -> str:
        import subprocess

        found = self.which(program)
        if not found:
            raise Refused(f"{program} is needed, and is not installed in a folder that only root can alter.")
        if protection.first_unprotected(Host(), [found]):
            raise Refused(f"{found} is not run, since other accounts can alter it.")
        done = subprocess.run(
            [found, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "LC_ALL": "C", "PATH": self._search_path()},
            check=False,
        )
        output = done.stdout.decode(errors="replace")
        if done.returncode:
            failure = CommandFailed(f"{commands.line(program, *arguments)} failed: {output.strip()[-1500:]}")
            failure.output = output
            raise failure
        return output

    @property
    def state(self) -> record.State:
        try:
            return state_file.read(self.host)
        except FormatError as error:
            raise Refused(state_file.why_unusable(error)) from None

    @contextmanager
    def recording(self) -> Iterator[record.State]:
        """Edit the record. It is written in one step, and goes with its folder when nothing is left in it."""
        with self.exclusive():
            edited = self.state
            before = record.to_stored(edited)
            yield edited
            after = record.to_stored(edited)
            self.record_changed |= after != before
            if self.check_mode or after == before:
                return
            path = self.local(record.STATE_FILE)
            if after:
                files.write(path, record.to_bytes(edited))
            else:
                for gone in (self.local(INCIDENTS_FILE), path):  # the log's summary is kept only beside a record
                    with suppress(FileNotFoundError):
                        os.unlink(gone)
                files.prune(os.path.dirname(path), self.local(posixpath.dirname(LOCK_FILE)))
        self.host = Host(self.host.root)  # folders have come or gone

    @property
    def may_record(self) -> bool:
        """False for a user who works in their own folder."""
        return os.access(self.local(posixpath.dirname(LOCK_FILE)), os.W_OK)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other runs from changing the host, and refuse to start on a record that cannot be read."""
        if self.holds_lock:
            yield
        elif self.check_mode or not self.may_record:
            self._check_record()
            yield
        else:
            with files.locked(self.local(LOCK_FILE), self._lock_seconds):
                self._check_record()
                self.holds_lock = True
                try:
                    yield
                finally:
                    self.holds_lock = False

    def _check_record(self) -> None:
        with suppress(PermissionError):  # a user cannot write it either
            _unused = self.state
