"""`run`: becomes a program, in the environment that suits it."""

from __future__ import annotations

import errno
import os
from contextlib import suppress

from .._formats.errors import FormatError
from .._formats.text import command_lines
from .._probe.fs.host import Host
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
        variables = suited(Host(), variables, request.like, [program, *request.command[1:]])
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
