"""Tells a URL's path that people named from one that may hold a token. What is not plainly a name counts as a token."""

from __future__ import annotations

import re
from urllib.parse import unquote

_WORD = re.compile(
    r"""[A-Za-z][a-z]{0,13} | [A-Z]{2,4} | ROCm | PyPI | PyTorch
      | [0-9]{1,4} | 20[0-9]{2}[01][0-9][0-3][0-9]
      | (?:rocm|gfx|cp|py|python|el|rhel|sles|ubuntu|debian|amd|x|v)[0-9]{1,4}""",
    re.VERBOSE,
)
_UNLIKE_A_NAME = re.compile(r"secret|token|passw|[^aeiouy0-9]{5}|^[a-f]{7}", re.IGNORECASE)
_BEFORE_A_TOKEN = ("t", "key", "auth")  # as in conda's /t/TOKEN/
_MAX_WORDS, _MAX_DIGITS = 4, 8


def may_be_in(path: str) -> bool:
    folders = [folder for folder in unquote(path).split("/") if folder]
    is_announced = any(folder.lower() in _BEFORE_A_TOKEN for folder in folders[:-1])
    return is_announced or not all(map(_is_a_name, folders))


def _is_a_name(folder: str) -> bool:
    """A few words, versions or a date, such as `pypi-proxy`, `repo.radeon.com`, `rocm6.3` or `2026-01-15`."""
    words = [word for word in re.split(r"[-_.+~@ ]", folder) if word]
    if len(words) > _MAX_WORDS or sum(map(str.isdigit, folder)) > _MAX_DIGITS:
        return False
    return all(_WORD.fullmatch(word) and not _UNLIKE_A_NAME.search(word) for word in words)
