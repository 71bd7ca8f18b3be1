"""Slurm's configuration lines, and its lists such as `node[01-04,7]`."""

from __future__ import annotations

import re
from itertools import islice
from typing import Iterator

_MAX_NAMES = 4096


def lines(text: str) -> Iterator[tuple[int, dict[str, str], list[str]]]:
    """Each line's number, its settings by lower-case key, and the words that are no setting."""
    held: list[str] = []
    start = 0
    for number, line in enumerate(text.split("\n"), 1):
        start = start if held else number
        code = line.partition("#")[0].rstrip()
        if code.endswith("\\"):
            held.append(code[:-1])
            continue
        joined = "".join([*held, code])
        words = re.sub(r" *= *", "=", " ".join(joined.split())).split()
        pairs = [word.partition("=") for word in words]
        if words:
            yield (
                start,
                {key.lower(): value.strip('"') for key, sign, value in pairs if sign},
                [key for key, sign, _value in pairs if not sign],
            )
        held = []


def gpu_counts(gres: str) -> list[tuple[str, int]]:
    """Each kind of GPU in a node's `Gres=`, in lower case or empty, with how many there are."""
    pattern = r"\bgpu:(?:([^,:a-zA-Z]*[a-zA-Z][^,:]*):)?([0-9]{1,6})\b"
    return [(kind.lower(), int(count)) for kind, count in re.findall(pattern, gres)]


def expand(listed: str) -> list[str]:
    return list(
        islice(
            (name for item in re.findall(r"(?:\[[^][]*\]|[^,[]+|\[)+", listed) for name in _expand(item)), _MAX_NAMES
        )
    )


def _expand(item: str) -> Iterator[str]:
    found = re.fullmatch(r"([^[]{0,255})\[([0-9,-]+)\](.{0,200})", item)
    if not found:
        yield item
        return
    spans = re.findall(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", found[2])
    ranges = [(len(first), range(int(first), int(last or first) + 1)) for first, last in spans]
    if not any(numbers for _width, numbers in ranges):
        return
    endings = list(islice(_expand(found[3]), _MAX_NAMES))
    if not endings:
        return
    for width, numbers in ranges:
        yield from (f"{found[1]}{number:0{width}}{ending}" for number in numbers for ending in endings)
