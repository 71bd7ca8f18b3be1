"""Runs podman with the lab's own settings, leaving the user's set-up alone."""

from __future__ import annotations

import fcntl
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
PROJECT = SOURCE.parents[1]
WORK = PROJECT / ".lab"
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
PODMAN = [*AS_ROOT, "env", f"CONTAINERS_CONF={SOURCE / 'containers.conf'}", "podman"]


class LabError(Exception):
    """The lab cannot be built on this machine."""


def run(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise LabError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def podman(*arguments: str | Path, stdin: str = "") -> str:
    return run(*PODMAN, *arguments, stdin=stdin)


@contextmanager
def one_at_a_time(name: str) -> Iterator[None]:
    """Tests run side by side, and each makes what it finds missing."""
    WORK.mkdir(exist_ok=True)
    with (WORK / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
