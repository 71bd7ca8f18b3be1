"""What the plan of rocm_python asks of one environment."""

from __future__ import annotations

from typing import Literal, Mapping, NamedTuple, Optional, Sequence

from ..._model.policy import Policy
from .wheel_choice import Card
from .wheel_indexes import Install


class WantedEnvironment(NamedTuple):
    path: str  # as it was typed, so that the host sees who can steer it
    owner: str
    python: str  # what makes a new one
    version: str
    state: Literal["present", "absent"] = "present"
    frameworks: Mapping[str, Sequence[str]] = {}  # those to judge, each with the targets that it must support
    targets: Sequence[str] = ()  # of the cards; each framework must support one of them
    remove: Sequence[str] = ()
    installs: Sequence[Install] = ()
    wheels: Sequence[str] = ()
    unsent_bytes: Optional[int] = None  # of the wheels, in a first call that only asks whether they fit
    packages: Sequence[str] = ()
    package_index: Optional[str] = None
    forbid: Sequence[str] = ()
    timeout: int = 7200
    policy: Policy = Policy()
    host: Optional[str] = None  # the name to list in the receipt
    passes_as: Mapping[str, Sequence[str]] = {}  # by card, under the host's overrides
    seen: Optional[str] = None  # what the plan rests on
    elsewhere: Mapping[str, Sequence[str]] = {}  # by each host that shares it and was asked, who keeps that busy
    # The action plugin moves these two to options that the host does not log.
    login: Optional[str] = None
    secret_path: Optional[str] = None

    @property
    def cards(self) -> list[Card]:
        return [Card(target, self.passes_as.get(target, ())) for target in self.targets]

    @property
    def pins(self) -> list[str]:
        return [pin for each in self.installs for pin in each.pins]
