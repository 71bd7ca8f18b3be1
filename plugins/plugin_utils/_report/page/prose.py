"""A message or a fix, cut into words and code. Only the backticks that mark code are dropped."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

# A backtick in a quoted word of a command is part of a name.
_QUOTED_WORD = r"""\"'\"|(?<![\w`])'[^']*'"""
_MARKED = r"(?<![^\s(])`(?P<marked>[^`\s](?:[^`]*[^`\s])?)`(?![^\s.,:;)'])"
# A command that ends a text has no full stop after it.
_AT_THE_END = r"(?<=: )(?P<last>(?:sudo|env|export|unset|gpulab-rocm|ansible-playbook) .*[^.]$)"


class Piece(NamedTuple):
    text: str
    is_code: bool


@functools.lru_cache(maxsize=256)
def pieces(text: str, *verbatim: str | None) -> tuple[Piece, ...]:
    """`verbatim` has what is known to be code as it stands, such as a fix's command."""
    known = "|".join(re.escape(each) for each in verbatim if each and each in text) or "(?!)"
    pattern = rf"{_MARKED}|{_AT_THE_END}|(?<![^\s(])(?P<known>{known})(?![^\s.,:;)])|{_QUOTED_WORD}"
    found, start = [], 0
    for match in re.finditer(pattern, text):
        if match.lastgroup:
            found += [Piece(text[start : match.start()], False), Piece(match[match.lastgroup], True)]
            start = match.end()
    return tuple(piece for piece in (*found, Piece(text[start:], False)) if piece.text)
