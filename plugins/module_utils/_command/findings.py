"""How findings and their fixes are shown, and the exit statuses. It imports little, for `status`."""

from __future__ import annotations

import re
import zipimport
from typing import Iterable, Iterator, NamedTuple, Optional, Sequence

from .._formats.text import commands
from .._model.findings import PLAYBOOK, SUBCOMMAND, Finding
from .._model.gpus import Verdict
from .._model.state import STATE_FILE
from .._probe.fs.host import Host
from . import process
from .folding import fold

_STATUSES: dict[Verdict, int] = {"ready": 0, "degraded": 1, "blocked": 2, "no_gpu": 3}
_LABELS = {"error": "Error", "warning": "Warning", "info": "Note"}
_FIX = "  Fix: "


class Reader(NamedTuple):
    """What the one who reads a fix can type."""

    command: str = process.NAME
    playbook_options: Optional[Sequence[str]] = None  # None where the playbooks are for someone else to run

    def fitted(self, line: str) -> str:
        """With commands that work as they are printed. A playbook that the reader cannot run is only named."""
        line = re.sub(SUBCOMMAND, lambda _found: commands.line(self.command), line)
        return re.sub(PLAYBOOK, lambda found: self._playbook(found[1]), line)

    def with_fitted_fixes(self, lines: Iterable[str]) -> Iterator[str]:
        """The other lines may quote a log."""
        return (self.fitted(line) if line.startswith(_FIX) else line for line in lines)

    def _playbook(self, name: str) -> str:
        if self.playbook_options is None:
            return f"the playbook {name}"
        words = ["ansible-playbook", "-i", "localhost,", "-c", "local", name, *self.playbook_options]
        return "`" + " ".join(words) + "`"  # no word is from a host or a user


def reader(host: Host, variables: dict[str, str], uid: int) -> Reader:
    """A machine that the playbooks have set up may have an inventory, and a run without it would undo its choices."""
    loader = __spec__.loader
    is_elsewhere = isinstance(loader, zipimport.zipimporter) and not process.find_program(process.NAME, variables)
    command = process.absolute(getattr(loader, "archive", "")) if is_elsewhere else process.NAME
    if host.is_gone(STATE_FILE) and process.find_program("ansible-playbook", variables):
        return Reader(command, ["-K"] if uid else [])
    return Reader(command)


def exit_status(verdict: Verdict | None) -> int:
    return _STATUSES[verdict or "no_gpu"]


def finding_lines(findings: Sequence[Finding], columns: int) -> Iterator[str]:
    """Each after an empty line, then one line for all that is closed to the caller.

    A fix is not folded, so that a command in it can be copied.
    """
    closed = [finding for finding in findings if (finding.id, finding.severity) == ("probe_failed", "info")]
    for finding in findings:
        if finding not in closed:
            yield ""
            yield from fold(f"{_LABELS[finding.severity]}: {finding.message} ({finding.id})", columns)
            yield f"{_FIX}{process.printable(finding.fix)}"
    yield ""
    if closed:
        yield process.printable(f"Closed to you, and so not judged: {', '.join(each.subject for each in closed)}.")
