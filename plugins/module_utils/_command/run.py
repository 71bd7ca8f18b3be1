"""`run`: starts a program with the variables that suit it."""

from __future__ import annotations

import errno
import os
from contextlib import suppress

from .._formats.errors import FormatError
from .._formats.text import command_lines
from .._model.gpus import KFD
from .._probe.fs.host import Host
from .._probe.machine import gpus
from .._probe.places import accounts, caller
from . import process
from .answer import Asking

# As `env` and the shells have them.
_CANNOT_RUN, _NOT_FOUND = 126, 127
_USAGE = f"usage: {process.NAME} run [--like PATH] PROGRAM [ARG...]"
_HELP = f"""{_USAGE}

Becomes PROGRAM, with the GPU variables that suit it.

  --like PATH  judge that program or Python environment instead, such as the one that PROGRAM will start"""


def main(arguments: list[str], variables: dict[str, str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        process.say(f"{_HELP}\n")
        return 0
    request = command_lines.of_run(arguments)
    if request is None:
        process.complain(_USAGE)
        return process.RUN_FAILED
    program = process.find_program(request.command[0], variables)
    if program is None:
        process.complain(f"{request.command[0]}: there is no such program")
        return _NOT_FOUND
    try:
        host = Host()
        variables = suited(host, variables, request.like, [program, *request.command[1:]])
        if _finds_a_device_closed(host):
            warn_of_closed_devices(host, caller.this_process(host, variables).user)
    except Exception as error:  # whatever went wrong here, the program has to run
        process.complain(f"the variables are left as they are, since this machine could not be judged: {error!r}")
    return _become(program, request.command, variables)


def suited(host: Host, variables: dict[str, str], like: str | None, command: list[str]) -> dict[str, str]:
    """A program that cannot be judged gets what suits the host's own ROCm."""
    asking, answer = Asking(host, variables), None
    if like is None:
        with suppress(FormatError, OSError):
            answer = asking.for_command([process.absolute(command[0]), *command[1:]])
    else:
        try:
            answer = asking.for_command([process.find_path(like, variables) or process.absolute(like)])
        except (FormatError, OSError) as error:
            process.complain(f"--like {like} is passed over: {getattr(error, 'strerror', None) or error}")
    answer = answer or asking.for_any_program()
    return {**{name: value for name, value in variables.items() if name not in answer.unset}, **answer.variables}


def _finds_a_device_closed(host: Host) -> bool:
    """The kernel is asked first, since looking an account up can wait for a directory."""
    return not all(os.access(path, os.R_OK | os.W_OK) for path in host.glob(KFD, "/dev/dri/renderD*"))


def warn_of_closed_devices(host: Host, login: accounts.User) -> None:
    """Many programs go on with the CPU, and say nothing. One closed device hides every GPU."""
    closed = accounts.denied(host, accounts.device_paths(gpus.probe(host)[0]), login)
    if not closed:
        return
    anew, device = accounts.find_user(host, login.name) or login, accounts.device(host, closed[0])
    gid = device.gid if int(device.mode or "0", 8) & 0o060 == 0o060 and device.gid not in login.groups else None
    step = f"Ask whoever looks after this machine to add {login.name} to rocm_runtime_users."
    if not accounts.denied(host, closed, anew):
        opening = (each for each in anew.groups if not accounts.denied(host, closed, login._replace(groups=[each])))
        gid, step = next(opening, gid), "Log in again: this login is older than its account's groups."
    lacks = "" if gid is None else f" lacks the group {accounts.group_name(host, gid) or gid} and"
    process.complain(f"warning: this login{lacks} may not open {device.path}, so ROCm will find no GPU. {step}")


def _become(program: str, command: list[str], variables: dict[str, str]) -> int:
    try:
        try:
            os.execve(program, command, variables)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            os.execve("/bin/sh", ["sh", program, *command[1:]], variables)  # a script with no #! line
    except OSError as error:
        process.complain(f"{command[0]}: {error.strerror}")
        return _NOT_FOUND if error.errno == errno.ENOENT else _CANNOT_RUN
