"""What a host was asked when it was captured. A replay that names nothing asks the same."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Optional, Sequence

from .._model.policy import Policy, WantedSdk
from .asked import Asked
from .fs.capture_index import Capture
from .places.accounts import User
from .places.caller import Caller

_NAMING = ("workloads", "scripts", "services", "groups", "environments", "owners", "testers", "caller", "search_homes")


class StoredCaller(NamedTuple):
    account: str
    uid: int
    gid: int
    groups: Sequence[int]
    home: str
    shell: str
    variables: Mapping[str, str]


class Question(NamedTuple):
    """The stored form of `Asked`."""

    users: Optional[Sequence[str]] = None
    workloads: Sequence[str] = ()
    scripts: Sequence[str] = ()
    services: Sequence[str] = ()
    subsets: Sequence[str] = ("all",)
    policy: Policy = Policy()
    search_homes: bool = False
    discover: bool = True
    groups: Sequence[str] = ()
    caller: Optional[StoredCaller] = None
    environments: Sequence[str] = ()
    owners: Sequence[str] = ()
    testers: Sequence[str] = ()
    pythons: Mapping[str, str] = {}
    named_sdk: Optional[WantedSdk] = None
    with_trials: bool = True
    with_health: bool = True


def of(asked: Asked) -> Question:
    caller = StoredCaller(*asked.caller.user, asked.caller.variables) if asked.caller else None
    return Question(**{name: getattr(asked, name) for name in Question._fields})._replace(caller=caller)


def in_the_stead_of(asked: Asked, capture: Capture) -> Asked:
    if asked.users is not None or any(getattr(asked, name) for name in _NAMING):
        return asked
    question = capture.decoded(Question, capture.index.question, "question")
    then, who = Asked(**question._asdict()), question.caller
    user = User(who.account, who.uid, who.gid, list(who.groups), who.home, who.shell) if who else None
    return then._replace(
        caller=Caller(user, who.variables) if user and who else None,
        policy=then.policy if _is_the_default(asked.policy) else asked.policy,
        subsets=then.subsets if list(asked.subsets) == ["all"] else asked.subsets,
    )


def _is_the_default(policy: Policy) -> bool:
    """A module gives an empty list where the default is an empty tuple."""
    return list(map(bool, policy)) == list(map(bool, Policy()))
