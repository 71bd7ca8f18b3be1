"""Slurm's configuration lines, and its lists such as `node[01-04,7]`."""

from __future__ import annotations

import re
from itertools import islice
from typing import Iterator

_MAX_NAMES = 4096


def lines(text: str) -> Iterator[tuple[int, dict[str, str], list[str]]]:
    """Each line's number, its settings by lower-case key, and the words that are no setting."""
    held, start = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        start = start if held else number
        held += line.partition("#")[0].rstrip()
        if held.endswith("\\"):
            held = held[:-1]
            continue
        words = re.sub(r" *= *", "=", " ".join(held.split())).split()
        pairs = [word.partition("=") for word in words]
        if words:
            yield (
                start,
                {key.lower(): value.strip('"') for key, sign, value in pairs if sign},
                [key for key, sign, _value in pairs if not sign],
            )
        held = ""


def gpu_counts(gres: str) -> list[tuple[str, int]]:
    """Each kind of GPU in a node's `Gres=`, in lower case or empty, with how many there are."""
    pattern = r"\bgpu:(?:([^,:]*[a-zA-Z][^,:]*):)?([0-9]{1,6})\b"
    return [(kind.lower(), int(count)) for kind, count in re.findall(pattern, gres)]


def expand(listed: str) -> list[str]:
    return list(
        islice((name for item in re.findall(r"(?:\[[^][]*\]|[^,])+", listed) for name in _expand(item)), _MAX_NAMES)
    )


def _expand(item: str) -> Iterator[str]:
    found = re.fullmatch(r"([^[]*)\[([0-9,-]+)\](.{0,200})", item)
    if not found:
        yield item
        return
    for first, last in re.findall(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", found[2]):
        for number in range(int(first), int(last or first) + 1):
            yield from (f"{found[1]}{number:0{len(first)}}{rest}" for rest in _expand(found[3]))
