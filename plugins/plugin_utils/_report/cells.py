"""A cell of the CSV file, written so that no spreadsheet computes any part of it.

Quotes are not enough: a spreadsheet that splits at `;` does not take a quote in the middle of its field for one.
"""

from __future__ import annotations

import re

from .._terminal import printable

_SIGN = "[-=+@\uff0d\uff1d\uff0b\uff20]"  # with their full-width forms
_AT_THE_START = re.compile(rf'[\s"]*{_SIGN}')
_AFTER_A_SEPARATOR = re.compile(rf'[,;|][\s"]*(?={_SIGN})')
# An option, a negative number or a sign alone calls nothing, and every fix has some.
_HARMLESS_WORD = rf"(?:--?[A-Za-z][^\s(|!]*|-[0-9]+[.,:)]*|{_SIGN}-?)(?:\s|$)"
_AFTER_A_GAP = re.compile(rf'[\s:]"*(?={_SIGN})(?!{_HARMLESS_WORD})')
# A shell reads two apostrophes as nothing, inside quotes or out. One would end the quotes around a path in a command.
_GUARD = r"\g<0>''"


def written(value: object) -> str:
    text = _AFTER_A_GAP.sub(_GUARD, _AFTER_A_SEPARATOR.sub(_GUARD, printable(value)))
    if _AT_THE_START.match(text):
        text = f"'{text}"
    if re.search('[,;|"]', text):
        return '"' + text.replace('"', '""') + '"'
    return text
