"""The variables that files for the fish shell set."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import Iterator

from .environment import Assignment, unquoted
from .shell import Budget, Shell

_OPENS_A_BLOCK = ("if", "for", "while", "switch", "begin")


def read(text: str, budget: Budget | None = None) -> Iterator[Assignment]:
    """config.fish, or the store of universal variables. As in other shells, both branches of a condition count."""
    budget = budget or Budget()
    for words in _commands(text):
        if words[0] == "export":
            yield from Shell(budget=budget).read(" ".join(words))
        elif words[:2] == ["SETUVAR", "--export"] and len(words) > 2:
            name, _colon, value = words[2].partition(":")
            yield name, re.sub(r"\\x([0-9a-fA-F]{2})", lambda match: chr(int(match[1], 16)), value)
        elif words[0] == "set":
            flags = list(takewhile(lambda word: word.startswith("-"), words[1:]))
            short, rest = "".join(flag for flag in flags if not flag.startswith("--")), words[1 + len(flags) :]
            if rest and ("e" in short or "--erase" in flags):
                yield rest[0], None
            elif rest and ("x" in short or "--export" in flags):
                # `$` marks a value that only a running shell would know, and fish needs none before a command.
                parts = (unquoted(re.sub(r"^\(", "$(", word)) for word in rest[1:])
                yield rest[0], (":" if rest[0].endswith("PATH") else " ").join(parts)


def _commands(text: str) -> Iterator[list[str]]:
    """Those outside functions."""
    depth = 0  # of the blocks that are open, from the outermost function on
    words: list[str] = []
    for token in re.findall(r"""\#.*|[\n;]|(?:'[^']*'|"[^"]*"|[^\s;'"]+)+""", text.replace("\\\n", "") + "\n"):
        if token not in ("\n", ";"):
            words += [] if token.startswith("#") or (not words and token in ("and", "or")) else [token]
        elif words:
            if words[0] == "function" or (depth and words[0] in _OPENS_A_BLOCK):
                depth += 1
            elif words[0] == "end":
                depth = max(0, depth - 1)
            elif not depth:
                yield words
            words = []
