"""The TaskProlog and the gres.conf lines that a Slurm node is given. Slurm's own files are never edited."""

from __future__ import annotations

import re
from typing import Sequence

from .._formats.errors import Refused
from .._probe.managed import COMMAND, GRES_LINES, TASK_PROLOG
from . import placed
from .changes import Changes

# A prolog that fails ends the task. A job's library paths can break the system's Python.
_PROLOG = f"""unset LD_LIBRARY_PATH LD_PRELOAD
[ ! -x {COMMAND} ] || {COMMAND} env --format slurm
exit 0
"""


def validate(gres_lines: Sequence[str]) -> None:
    for line in gres_lines:
        if not re.fullmatch(r"[\w ./=-]+", line, re.ASCII):
            raise Refused(f"{line!r} cannot be written as a line of gres.conf.")


def provide(changes: Changes, gres_lines: Sequence[str] | None) -> None:
    """None keeps the lines as they are."""
    placed.ensure(changes, {TASK_PROLOG: placed.script("/bin/sh", _PROLOG)})
    if gres_lines is not None:
        placed.ensure(changes, {GRES_LINES: placed.text(gres_lines)})


def withdraw(changes: Changes) -> None:
    """A file that Slurm still names stays, since every job or slurmd itself would fail without it."""
    host = changes.host
    named: Sequence[str] = ()
    if host.first(TASK_PROLOG, GRES_LINES):
        from .._probe import slurm_conf

        named = slurm_conf.our_files_named(host)
    for path in (TASK_PROLOG, GRES_LINES):
        if path in named and host.exists(path):
            changes.warnings.append(
                f"{path} stays, since Slurm's configuration names it. Take it out there, and run again."
            )
        else:
            placed.remove(changes, path)
