"""How the time to read long, repetitive input grows with its length."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import FormatError, Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain

from unit.formats.parsers import PARSERS, Parser
from unit.machine import Machine
from unit.probe.student_files import CASES, lab_host

from .figures import cpu_seconds, show

_GROWTH = 8
_TARGET = 2 * _GROWTH  # linear growth gives 8, and quadratic 64
_SMALL_BYTES = 16 << 10
_ROUNDS, _STOP_AFTER = 3, 30
_NOISE = 0.001  # seconds; below it, a ratio says more of the caches than of the code


class _Times(NamedTuple):
    small: float
    large: float

    @property
    def ratio(self) -> float:
        return math.inf if math.isinf(self.large) else self.large / max(self.small, _NOISE / _GROWTH)

    def __str__(self) -> str:
        if math.isinf(self.large):
            return f"stopped after {_STOP_AFTER} s"
        return f"{self.large * 1000:.1f} ms / {self.small * 1000:.1f} ms"


def alone() -> None:
    """Each parser's worst input counts."""
    for name, parser in PARSERS.items():
        times = {label: _time_parser(parser, build) for label, build in parser.long_inputs().items()}
        worst = max(times, key=lambda label: times[label].ratio)
        show(f"{name}: {_GROWTH} times the input", times[worst].ratio, _TARGET, f"{times[worst]}, for {worst}")


def through_the_facts() -> None:
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            small, large = (lab_host(Machine(Path(folder, size))) for size in ("small", "large"))
            case.write(small, case.count // _GROWTH)
            case.write(large, case.count)
            times = _Times(*(cpu_seconds(_ROUNDS, machine.facts, _STOP_AFTER) for machine in (small, large)))
            size = "" if math.isinf(times.large) else f", {len(json.dumps(plain(large.facts()))) // 1000} kB of facts"
        show(f"facts: {name}", times.ratio, _TARGET, f"{times}{size}")


def _time_parser(parser: Parser, build: Callable[[int], bytes]) -> _Times:
    def read(data: bytes) -> None:
        with suppress(FormatError, Refused):
            parser.read(data)

    inputs = build(_SMALL_BYTES), build(_SMALL_BYTES * _GROWTH)
    return _Times(*(cpu_seconds(_ROUNDS, partial(read, data), _STOP_AFTER) for data in inputs))
