"""The arguments of `gpulab-rocm run`. All after the program's name are the program's."""

from __future__ import annotations

from typing import NamedTuple


class RunArguments(NamedTuple):
    like: str | None
    command: list[str]


def parse(arguments: list[str]) -> RunArguments | None:
    like, rest = None, arguments
    if rest[:1] == ["--like"] and len(rest) > 1:
        like, rest = rest[1], rest[2:]
    elif rest and rest[0].startswith("--like="):
        like, rest = rest[0].partition("=")[2], rest[1:]
    if rest[:1] == ["--"]:
        rest = rest[1:]
    elif rest and rest[0].startswith("-"):
        return None
    return RunArguments(like, rest) if rest and rest[0] else None
