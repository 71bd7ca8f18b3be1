"""Shell commands for a person to paste. Every one that holds a value from a host or a user is built here."""

from __future__ import annotations

import os
import shlex
from itertools import groupby

# `$(...)` drops a newline at its end, and dash has no $'\n'. Every shell starts with space, tab and newline in IFS.
_NEWLINE = '"${IFS#??}"'
_BACKSLASH = "\\\\"  # outside quotes, since fish lets a backslash escape a closing one


def line(*words: str) -> str:
    """A command in which each word stays one argument. All of it is printable, so showing it does not alter it.

    Put a space or nothing after it, and no backticks around it: they would be pasted too.
    """
    return " ".join(map(_quote, words))


def assignment(name: str, value: str) -> str:
    return f"{line(name)}={line(value)}"


def operands(*values: str) -> list[str]:
    """The last words of a command, kept from being taken for options."""
    return ["--", *values] if any(value.startswith("-") for value in values) else list(values)


def _quote(word: str) -> str:
    pieces = []
    for is_plain, characters in groupby(word, _is_plain):
        text = "".join(characters)
        pieces.append(shlex.quote(text) if is_plain else "".join(map(_spell, text)))
    return "".join(pieces) or "''"


def _is_plain(character: str) -> bool:
    return character.isprintable() and character != "\\"


def _spell(character: str) -> str:
    """Shell text that gives a character which cannot stand between quotes."""
    if character == "\n":
        return _NEWLINE
    if character == "\\":
        return _BACKSLASH
    try:
        data = os.fsencode(character)
    except UnicodeEncodeError:  # it is from no file's name, but perhaps from JSON
        data = character.encode(errors="surrogatepass")
    octal = "".join(f"\\{byte:03o}" for byte in data)
    return f"\"$(printf '{octal}')\""
