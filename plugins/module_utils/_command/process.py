"""What the command takes from its process, and how it speaks."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

NAME = "gpulab-rocm"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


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


def printable(text: str) -> str:
    """A file's name or a variable's value must not steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def complain(text: str) -> None:
    """A closed stream is the caller's matter."""
    with suppress(OSError):
        os.write(sys.stderr.fileno() if sys.stderr else -1, os.fsencode(f"{NAME}: {printable(text)}\n"))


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
