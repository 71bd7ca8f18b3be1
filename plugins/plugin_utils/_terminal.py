"""Text for the person at the terminal."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable

from ansible import constants
from ansible.utils.display import Display

_FOR_PEOPLE = ("default", "minimal", "yaml", "debug", "unixy", "dense", "awx_display")


def printable(text: object) -> str:
    """One line with no control or direction characters, which a host could use to repaint the terminal."""
    return "".join(
        " " if char in "\n\t" else "?" if unicodedata.category(char)[0] == "C" else char for char in str(text)
    )


def is_for_people() -> bool:
    """False under a callback whose output is parsed, such as json."""
    callback = os.environ.get("ANSIBLE_STDOUT_CALLBACK") or constants.config.get_config_value("DEFAULT_STDOUT_CALLBACK")
    return callback.rpartition(".")[2] in _FOR_PEOPLE


def say(text: str) -> None:
    """Print as it is, not as a quoted result."""
    if is_for_people():
        Display().display(text)


def warn(text: str) -> None:
    Display().warning(printable(text))


def tell(host: str, notes: Iterable[str], warnings: Iterable[str]) -> None:
    for note in notes:
        say(printable(f"{host}: {note}"))
    for warning in warnings:
        warn(f"{host}: {warning}")
