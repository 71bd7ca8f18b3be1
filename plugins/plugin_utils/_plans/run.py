"""What a plan can ask about its host and its play, where the facts and the variables are not enough."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ...module_utils._model.facts import Facts
from .._outcome import Failure, SmokeTest
from .._standing import Standing
from .plan import Call


class Rehearsal(NamedTuple):
    """What a call in check mode says."""

    converged: bool
    reboot_required: bool
    refusal: str | None = None


class Use(NamedTuple):
    """A role in someone's own play. Names lack their `rocm_`."""

    role: str
    later: Sequence[str] = ()  # those of ours that the play lists after it


class Run(Protocol):
    @property
    def variables(self) -> Any:
        """Every role's, checked. Each plan declares the types of those that it reads."""

    @property
    def facts(self) -> Facts: ...

    @property
    def failure(self) -> Failure | None:
        """Why the host stopped in the play before."""

    @property
    def rescued(self) -> Failure:
        """That of the task that has just failed."""

    @property
    def fleet(self) -> Mapping[str, Standing]:
        """Where each host stands in an upgrade."""

    @property
    def standing(self) -> Standing:
        """This host's."""

    @property
    def newcomer(self) -> Standing:
        """This host's before anything is known of it."""

    @property
    def smoke(self) -> SmokeTest | None: ...

    @property
    def use(self) -> Use | None:
        """None in our own playbooks."""

    @property
    def check_mode(self) -> bool: ...

    def gather(self) -> None:
        """Get the facts now. `facts` does so when it is first read."""

    def selects(self, role: str) -> bool:
        """Whether --tags and --skip-tags let a role run."""

    def has_file(self, path: str) -> bool:
        """On the controller."""

    def ask(self, call: Call) -> Any:
        """The module's result. Its failure is the task's."""

    def rehearse(self, call: Call) -> Rehearsal: ...
