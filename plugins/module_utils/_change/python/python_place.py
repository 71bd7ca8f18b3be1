"""An environment as the place to work in: whether that may be done, and having it to oneself."""

from __future__ import annotations

import os
from contextlib import ExitStack, contextmanager
from typing import Iterator, NamedTuple

from ..._advice.python import python_plan
from ..._formats.errors import Refused
from ..._model.python import SERVED, PythonEnvironment
from ..._probe.fs.host import Host
from ..._probe.fs.paths import Way
from ..._probe.places import accounts
from ..._probe.places.accounts import User
from ..._probe.programs import python_environments, python_trust
from . import python_folder
from .python_lock import Lock

_ATTEMPTS = 20


class Place(NamedTuple):
    found: PythonEnvironment
    way: Way
    owner: User

    @property
    def lock(self) -> Lock:
        """Not the host's lock: hosts may share a home, and a download must not hold up a package hook."""
        return Lock(f"{self.found.path}/{python_environments.LOCK}", self.owner.own_rights)


def look(host: Host, typed: str, account: str) -> Place:
    """From the path as it was typed, since it may have changed after the facts."""
    way = python_environments.way_to(host, typed)
    found = python_environments.describe(host, way, [typed])
    if found.kind not in (*SERVED, "missing"):
        raise Refused(f"{found.path} is not a venv, a conda environment or an empty place for one.")
    owner = accounts.find_user(host, account)
    if owner is None:
        raise Refused(f"There is no account {account} to own {found.path}.")
    python_plan.require_fit_for(found._replace(path=way.typed), owner.name)
    if found.kind == "missing":
        python_folder.require_makeable(way, owner)
    return Place(found, way, owner)


def require_trusted(host: Host, way: Way, owner: User) -> None:
    """Root works only with an environment, or a Python, that nobody else can alter."""
    alterable = owner.uid == 0 and python_trust.first_alterable(host, way, owner)
    if alterable:
        raise Refused(
            f"Root does no work with {way.typed}, since other accounts can alter {alterable}. "
            "Close that to them, or give the environment to an account and name it as the owner."
        )


@contextmanager
def held(place: Place, seconds: int) -> Iterator[Place]:
    """Its folder is there and is locked. Yields what is in it by then. A folder made for this goes on a failure."""
    for _attempt in range(_ATTEMPTS):
        with ExitStack() as stack:
            is_held = _hold(stack, place, seconds)
            earlier, place = place, look(Host(), place.way.typed, place.owner.name)
            if is_held and place.found.path == earlier.found.path:
                yield place
                return
    raise Refused(f"{place.way.typed} keeps changing.")


def _hold(stack: ExitStack, place: Place, seconds: int) -> bool:
    """False where another host has just made the folder, or deleted it."""
    try:
        if place.found.kind == "missing":
            stack.enter_context(python_folder.made(place.way, place.owner))
        stack.enter_context(place.lock.held(seconds))
    except FileNotFoundError:
        return False
    except FileExistsError as error:
        if os.path.islink(error.filename):
            raise
        return False
    return True
