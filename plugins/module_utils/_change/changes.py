"""One module's changes to a host: made or only planned, with their diff, and recorded first."""

from __future__ import annotations

import json
import os
import posixpath
import shutil
import subprocess
from contextlib import contextmanager, suppress
from typing import Any, Iterator

from .._formats.errors import FormatError, Refused
from .._probe.host import Host
from .._probe.managed import STATE_FILE, STATE_SCHEMA, decode_state
from . import files

_SYSTEM_PATH = "/usr/local/sbin:/usr/sbin:/sbin:/usr/bin:/bin"


class Changes:
    def __init__(self, host: Host, check_mode: bool = False) -> None:
        self.host = host
        self.check_mode = check_mode
        self.changed = False
        self.diff: list[dict[str, str]] = []
        self.warnings: list[str] = []

    def result(self, **values: Any) -> dict[str, Any]:
        return {"changed": self.changed, "diff": self.diff, **values}

    def local(self, path: str) -> str:
        """Where to write a path that need not exist yet. A link is written through, not replaced."""
        real = self.host.real(path)
        if real:
            return self.host.local(real)
        folder, name = posixpath.split(path)
        return os.path.join(self.local(folder), name)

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

    def file(self, path: str, text: str | None, shown: tuple[str, str] | None = None) -> bool:
        """Give a file this text, or remove it. Returns whether it differed."""
        before = self.read(path)
        if before == text:
            return False
        if self.note(path, *(shown or (before or "", text or ""))):
            if text is None:
                os.unlink(self.local(path))
            else:
                files.write(self.local(path), text.encode(errors="surrogateescape"))
        return True

    def which(self, program: str) -> str | None:
        search = os.environ.get("PATH", "") + os.pathsep + _SYSTEM_PATH if self.host.live else ""
        inside = (f"{self.host.root}{folder}" for folder in _SYSTEM_PATH.split(":"))
        return shutil.which(program, path=search or os.pathsep.join(inside))

    def run(self, program: str, *arguments: str) -> str:
        found = self.which(program)
        if not found:
            raise Refused(f"{program} is needed and is not installed.")
        done = subprocess.run(
            [found, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "LC_ALL": "C", "PATH": f"{os.environ.get('PATH', '')}:{_SYSTEM_PATH}"},
            check=False,
        )
        output = done.stdout.decode(errors="replace")
        if done.returncode:
            raise Refused(f"`{program} {' '.join(arguments)}` failed: {output.strip()[-1500:]}")
        return output

    def recorded(self, section: str) -> dict[str, Any]:
        found: dict[str, Any] = self._state().get(section, {})
        return found

    def record(self, section: str, key: str, value: Any) -> None:
        """Set one entry of the state record, or with None drop it. The last one to go takes the file along."""
        if self.check_mode or self.recorded(section).get(key) == value:
            return
        path = self.local(STATE_FILE)
        folder = os.path.dirname(path)
        with files.locked(folder, create=True):
            state = self._state()
            entries = {**state.get(section, {}), key: value}
            state[section] = {name: entry for name, entry in entries.items() if entry is not None}
            state = {name: entries for name, entries in state.items() if entries}
            if state:
                files.write(
                    path, json.dumps({"schema": STATE_SCHEMA, **state}, indent=1, sort_keys=True).encode() + b"\n"
                )
            else:
                with suppress(FileNotFoundError):
                    os.unlink(path)
                files.prune(folder, os.path.dirname(folder))
        self.host = Host(self.host.root)  # folders have come or gone

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep two runs from editing the files in /etc at once."""
        with files.locked(self.local("/etc")):
            yield

    def _state(self) -> dict[str, Any]:
        try:
            return decode_state(self.host.read_bytes(STATE_FILE))
        except FileNotFoundError:
            return {}
        except FormatError as error:
            raise Refused(f"{STATE_FILE} cannot be used: {error}. Nothing was changed.") from None
