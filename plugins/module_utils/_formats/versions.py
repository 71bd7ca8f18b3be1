"""Version strings as integer tuples."""

from __future__ import annotations

import re


def version_tuple(text: str | None) -> tuple[int, ...]:
    """The leading dotted numbers, after any package epoch. Empty when there are none."""
    match = re.match(r"\s*(?:[0-9]+:)?([0-9]{1,9}(?:\.[0-9]{1,9})*)", text or "")
    return tuple(map(int, match[1].split("."))) if match else ()


def release(text: str | None) -> str | None:
    """`6.2.0` from `6.2.0-66` or `6.2.0.60200`."""
    return ".".join(map(str, version_tuple(text)[:3])) or None


def rocm_of_hip(text: str | None) -> str | None:
    """HIP had ROCm's number until ROCm 10.0, whose HIP is 7.15."""
    numbers = version_tuple(text)
    return f"10.{numbers[1] - 15}" if (7, 15) <= numbers < (8,) else text


def natural_key(text: str) -> list[tuple[int, str]]:
    """Sorts `6.8.0-9` before `6.8.0-44`."""
    return [(int(number or 0), rest) for number, rest in re.findall(r"([0-9]{0,18})([^0-9]*)", text)]
