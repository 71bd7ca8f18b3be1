"""What the command takes from its process, and how it speaks."""

from __future__ import annotations

import errno
import os
import sys
from contextlib import suppress

NAME = "gpulab-rocm"
VERSION = "1.3.0"  # the collection's. A test compares it with galaxy.yml
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
RUN_FAILED = 125  # as `env` has it
STATUS_FORMATS = ("text", "json", "prometheus")
_LAST_STREAM = 2


class UsageError(Exception):
    """A wrong argument, found after the command line was parsed."""


def take_variables() -> dict[str, str]:
    """The caller's, as they were before Python added LC_CTYPE. From then on they are data, and steer none of our code."""
    variables = dict(os.environ)
    with suppress(OSError), open("/proc/self/environ", "rb") as stream:
        entries = [os.fsdecode(each).partition("=") for each in stream.read().split(b"\0")]
        variables = {}
        for name, sign, value in entries:
            if name and sign:
                variables.setdefault(name, value)
    os.environ.clear()
    os.environ["PATH"] = SYSTEM_PATH
    return variables


def reserve_closed_streams() -> None:
    """Keep a file that is opened later from taking a closed stream's number, and with it what is written there.

    The stand-ins cannot be written, and close on exec, so a program gets the streams as they were.
    """
    with suppress(OSError):
        descriptor = os.open(os.devnull, os.O_RDONLY)
        while descriptor <= _LAST_STREAM:
            descriptor = os.open(os.devnull, os.O_RDONLY)
        os.close(descriptor)


def printable(text: str) -> str:
    """A file's name or a variable's value must not steer the terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def screen_size() -> os.terminal_size:
    """Of the terminal at standard output. A pipe or a file counts as a tall window."""
    with suppress(OSError):
        size = os.get_terminal_size(1)
        if size.columns and size.lines:
            return size
    return os.terminal_size((80, 40))


def say(text: str, encoding: str | None = None) -> None:
    """Write to standard output now, by default in the locale's encoding, or raise OSError."""
    if sys.stdout is None:
        raise OSError(errno.EBADF, "standard output is closed")
    try:
        sys.stdout.buffer.write(text.encode(encoding or sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python tries again as it exits, and puts its own status in the place of ours
        raise OSError(error.errno, f"standard output cannot be written: {error.strerror}") from None


def describe_failure(error: Exception) -> str:
    """One line. The module traceback would have to be imported, which may be what failed."""
    from .._formats.errors import FormatError, Refused  # not at the top, where its folder would miss main's importer

    if isinstance(error, (OSError, Refused, FormatError)):
        return str(error)
    place, step = "", error.__traceback__
    while step:
        place, step = f"{step.tb_frame.f_code.co_filename}:{step.tb_lineno}", step.tb_next
    return f"an internal error, at {place}: {error!r}"


def complain(text: str, usage: str = "") -> None:
    tell(f"{usage}{NAME}: {printable(text)}\n")


def tell(text: str) -> None:
    """Write to standard error. A closed or full stream is the caller's matter."""
    data = text.encode(sys.getfilesystemencoding(), "backslashreplace")
    with suppress(OSError):
        os.write(sys.stderr.fileno() if sys.stderr else -1, data)


def find_program(name: str, variables: dict[str, str]) -> str | None:
    """As a shell would. A file that cannot be executed is taken only if there is no other."""
    if "/" in name:
        return name if os.path.lexists(name) else None
    paths = [os.path.join(folder or ".", name) for folder in variables.get("PATH", SYSTEM_PATH).split(":")]
    found = [path for path in paths if os.path.isfile(path)]
    return next((path for path in found if os.access(path, os.X_OK)), found[0] if found else None)


def find_path(typed: str, variables: dict[str, str]) -> str | None:
    """A file or folder that is there, or else a program on PATH. Its last link stays, which tells whose Python it is."""
    path = typed if os.path.exists(typed) else find_program(typed, variables)
    return absolute(path) if path else None


def absolute(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))
