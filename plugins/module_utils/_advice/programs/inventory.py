"""Advice to write a host's path into the inventory."""

from __future__ import annotations

import re

# Braces start a template, which runs on the controller. Most other signs quote, split or expand an entry.
_PLAIN_PATH = re.compile(r"(?:[A-Za-z]:)?[\w ./\\@+=~()-]+(?<! )")
_RENAME = "The inventory would misread its path, so move it to one of only letters, digits and ./_-"


def listing(words: str, path: str) -> str:
    """`words` with the path in the place of `{}`. No one quoting suits both INI and YAML, so an odd path is left out."""
    if _PLAIN_PATH.fullmatch(path):
        return words.format(path)
    return f"{_RENAME} first. {words.format('the new path')}"
