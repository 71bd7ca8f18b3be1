"""Runs programs as an account, in the environment of its login, and never waits for ever."""

from __future__ import annotations

import copy
import os
import resource
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import Callable, Mapping, Sequence

from .._advice.smoke import Outcome
from .._formats.errors import Refused
from .._formats.text import commands
from .._formats.text.environment import pam_environment
from .._probe.fs import protection
from .._probe.fs.host import Host
from .._probe.places.accounts import User
from . import processes

_LOGIN_SECONDS = 60
_WATCH_SECONDS = 0.25
_OUTPUT_BYTES = 1 << 18
_MARKER = "gpulab-rocm-environment"


class Session:
    def __init__(self, host: Host, user: User) -> None:
        if os.geteuid() not in (0, user.uid):
            raise Refused(f"Running as {user.name} needs root (rocm_become: true).")
        self.user = user
        self._lent: list[str] = []
        self._own_variables: Mapping[str, str | None] = {}
        self.environment = self._login_environment(host)
        if user.uid == 0:
            self.environment = protection.without_alterable_paths(host, self.environment)

    def run(self, command: Sequence[str], seconds: float, watch: Callable[[], None] = lambda: None) -> Outcome:
        """`watch` is called again and again meanwhile. If it raises, the program is killed."""
        return _run(command, self.environment, seconds, self.user, watch)

    def lend(self, group: str, gid: int) -> None:
        """Its programs get a group that the account is not in. The account itself stays as it is."""
        self.user = self.user._replace(groups=[*self.user.groups, gid])
        self._lent.append(group)

    def with_variables(self, variables: Mapping[str, str | None]) -> Session:
        """The same login with some variables changed. None unsets one."""
        other, merged = copy.copy(self), {**self.environment, **variables}
        other.environment = {name: value for name, value in merged.items() if value is not None}
        other._own_variables = variables
        return other

    def by_hand(self, command: Sequence[str]) -> str:
        if self._own_variables:
            unset = [f"--unset={name}" for name, value in self._own_variables.items() if value is None]
            values = [f"{name}={value}" for name, value in self._own_variables.items() if value is not None]
            command = ["env", *unset, *values, *command]
        options = ["-l", "-s", "/bin/sh", *(word for name in self._lent for word in ("-G", name))]
        return commands.line("sudo", "su", *options, self.user.name, "-c", commands.line(*command))

    def _login_environment(self, host: Host) -> dict[str, str]:
        """From a new login: Ansible's own connection may be older than the settings."""
        user, script = self.user, f"echo {_MARKER}; /usr/bin/env -0"
        shell = "/bin/sh" if not user.shell or user.shell.endswith(("nologin", "false")) else user.shell
        start = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": user.home, "USER": user.name, "LOGNAME": user.name}
        if os.geteuid() == 0 and shutil.which("su"):
            for_root = protection.without_alterable_paths(host, start)
            outcome = _run(["su", "-l", "-s", shell, "-c", script, "--", user.name], for_root, _LOGIN_SECONDS, None)
        else:
            start.update((name, value or "") for name, value in pam_environment(host.read("/etc/environment") or ""))
            outcome = _run([shell, "-l", "-c", script], start, _LOGIN_SECONDS, user)
        _noise, found, listing = outcome.output.partition(f"{_MARKER}\n")
        if not found:
            raise Refused(f"A login as {user.name} failed: {outcome.output.strip()[-500:] or 'it did not finish'}")
        return dict(entry.partition("=")[::2] for entry in listing.split("\0")[:-1] if "=" in entry)


def _run(
    command: Sequence[str],
    environment: dict[str, str],
    seconds: float,
    user: User | None,
    watch: Callable[[], None] = lambda: None,
) -> Outcome:
    parent = os.getpid()

    def become() -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if user and os.geteuid() == 0:
            os.setgroups(user.groups)
            os.setgid(user.gid)
            os.setuid(user.uid)
        processes.die_with(parent)  # else the pip of a killed run would write into the next run's stage

    # A file, not a pipe: a process that cannot be killed would hold a pipe open, and us with it.
    with tempfile.TemporaryFile() as output, processes.none_outliving():
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                cwd="/",
                start_new_session=True,
                preexec_fn=become,
            )
        except OSError as error:
            return Outcome(127, f"{command[0]}: {error.strerror}")
        timed_out = not _ends_in_time(process, seconds, watch)
        if timed_out:
            process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(processes.KILL_WAIT_SECONDS)
        output.seek(max(0, output.seek(0, 2) - _OUTPUT_BYTES))
        return Outcome(process.returncode, output.read().decode(errors="replace"), timed_out)


def _ends_in_time(process: subprocess.Popen[bytes], seconds: float, watch: Callable[[], None]) -> bool:
    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        watch()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_WATCH_SECONDS)
    return process.poll() is not None
