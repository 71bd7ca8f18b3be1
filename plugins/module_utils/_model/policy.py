"""What the inventory says of how a host is to be judged."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from .state import Choices


class Policy(NamedTuple):
    ignore_gpus: Sequence[str] = ()
    ignore_findings: Sequence[str] = ()
    use_integrated: bool = False
    best_effort: bool = False
    sdk_wanted: bool = True
    python_mirror: str = ""  # without its login


def policy_of(choices: Choices) -> Policy:
    return Policy(*(getattr(choices, name) for name in Policy._fields))
