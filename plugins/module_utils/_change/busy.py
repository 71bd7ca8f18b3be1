"""Who keeps a host busy at this moment, in words."""

from __future__ import annotations

from contextlib import suppress
from typing import Callable, Sequence

from .._formats.errors import Refused
from .._formats.text.environment import unit_name
from .._probe.fs.host import Host
from .._probe.machine import holders, system
from .._probe.machine.holders import Job

_MOST_NAMED = 8
_HOLDING_STATES = "CONFIGURING,RUNNING,SUSPENDED,STOPPED,COMPLETING"


def who(host: Host, own_services: Sequence[str], run: Callable[..., str]) -> list[str]:
    """Command lines can hold secrets, so a process is named by its program alone."""
    running = holders.processes(host)
    jobs = holders.slurm_jobs(host, running)
    if not jobs and any(process.name == "slurmd" and process.uid == 0 for process in running):
        jobs = _allocations(run)
    on_a_gpu = holders.on_a_gpu(host, running, list(map(unit_name, own_services)), system.probe(host, False).container)
    found = [f"Slurm job {job.id} of {job.account}" if job.account else f"Slurm job {job.id}" for job in jobs]
    found += [f"{each.name} (pid {each.pid}) of {holders.account_of(host, each)}" for each in on_a_gpu]
    more = len(found) - _MOST_NAMED
    return [*found[:_MOST_NAMED], f"{more} more"] if more > 0 else found


def _allocations(run: Callable[..., str]) -> list[Job]:
    """A job between two steps has no process here. Only the controller knows of it, and none starts while that is down."""
    with suppress(Refused):
        listed = run(
            "squeue", "--noheader", "--all", "--nodelist=localhost", f"--states={_HOLDING_STATES}", "--format=job %A %u"
        )
        return [Job(*line.split()[1:3]) for line in listed.splitlines() if line.startswith("job ")]
    return []
