"""The TaskProlog and the gres.conf lines that a Slurm node is given. Slurm's own files are never edited."""

from __future__ import annotations

import re
from typing import Sequence

from ..._formats.errors import Refused
from ..._model.managed import COMMAND, GRES_LINES, SET_ASIDE, TASK_PROLOG
from ..._probe.fs.host import Host
from .. import own_files
from ..changes import Changes

# A prolog that fails ends the task. A job's library paths can break the system's Python.
_PROLOG = f"""export {SET_ASIDE}LD_LIBRARY_PATH="${{LD_LIBRARY_PATH-}}" {SET_ASIDE}LD_PRELOAD="${{LD_PRELOAD-}}"
unset LD_LIBRARY_PATH LD_PRELOAD
[ ! -x {COMMAND} ] || {COMMAND} env --format slurm
exit 0
"""


def validate(gres_lines: Sequence[str]) -> None:
    for line in gres_lines:
        if not re.fullmatch(r"[\w ./=-]+|# [\w .,:='-]+", line, re.ASCII):
            raise Refused(f"{line!r} cannot be written as a line of gres.conf.")


def provide(changes: Changes, gres_lines: Sequence[str] | None) -> None:
    """None keeps the lines as they are."""
    own_files.ensure(changes, {TASK_PROLOG: own_files.script("/bin/sh", _PROLOG)})
    if gres_lines is not None:
        own_files.ensure(changes, {GRES_LINES: own_files.text(gres_lines)})


def withdraw(changes: Changes) -> None:
    """Remove each file that Slurm is seen not to use. Every job, or slurmd itself, would fail without one that it does."""
    for path in (TASK_PROLOG, GRES_LINES):
        warning = _why_it_stays(changes.host, path) if changes.host.exists(path) else None
        if warning:
            changes.warnings.append(warning)
        else:
            own_files.remove(changes, path)


def _why_it_stays(host: Host, path: str) -> str | None:
    from ..._formats.text import commands
    from ..._probe.cluster import slurm_use

    use = slurm_use.of_our_file(host, path)
    if use.named_in:
        return (
            f"{path} stays, since Slurm's configuration names it, in {use.named_in[0]}. "
            "Take it out there, run scontrol reconfigure, and run again."
        )
    if use.is_ruled_out:
        return None
    cause = f"{use.unread[0]} could not be read in full" if use.unread else "no slurm.conf was found"
    return (
        f"{path} stays, since Slurm may need it, and {cause}. Once you know that Slurm's configuration does not name "
        f"it, or that this host has no Slurm, delete it and run again: {commands.line('rm', path)}"
    )
