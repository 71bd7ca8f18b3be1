"""What the inventory says of how a host is to be judged."""

from __future__ import annotations

from typing import Literal, NamedTuple, Optional, Sequence

from .state import Choices


class Policy(NamedTuple):
    ignore_gpus: Sequence[str] = ()
    ignore_findings: Sequence[str] = ()
    use_integrated: bool = False
    best_effort: bool = False
    sdk_wanted: bool = True
    python_mirror: str = ""  # without its login
    slurm_wanted: bool = True


class WantedSdk(NamedTuple):
    """The release that the inventory names. It is not recorded, since the inventory can move on without the host."""

    version: Optional[str] = None
    source: Literal["auto", "amd", "distro"] = "auto"
    allow_unsupported: bool = False
    error: Optional[str] = None  # why rocm_sdk_version is not understood


def policy_of(choices: Choices) -> Policy:
    return Policy(*(getattr(choices, name) for name in Policy._fields))
