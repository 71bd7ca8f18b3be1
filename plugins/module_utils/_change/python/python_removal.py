"""Deletes an environment that the role made, once no other host uses it."""

from __future__ import annotations

from ..._advice.python import python_sharing
from ..._formats.errors import Refused
from ..._model.python import Receipt
from ..._probe.programs import python_environments
from ..changes import Changes
from . import python_folder, python_place, python_receipt
from .python_place import Place
from .python_stage import Stage


def remove(changes: Changes, place: Place, host: str | None, seconds: int) -> list[str]:
    """Returns notes."""
    receipt = place.found.receipt or Receipt()
    if not (receipt.created or host in receipt.hosts or place.found.is_half_made):
        return []
    python_place.require_trusted(changes.host, place.way, place.owner)
    if changes.check_mode:
        return _give_up(changes, place, host)
    with python_place.held(place, seconds) as now:
        notes = _give_up(changes, now, host)
    python_folder.remove_empty(place.way, place.owner)
    return notes


def _give_up(changes: Changes, place: Place, host: str | None) -> list[str]:
    found, receipt = place.found, place.found.receipt or Receipt()
    site = changes.host.first(f"{found.path}/lib/python*/site-packages")
    if found.receipt and (site is None or changes.host.real(site) != site):
        raise Refused("its site-packages is a link, and what that leads to may not be the role's.")
    others = python_sharing.others(receipt, host)
    if receipt.created and not others:
        changes.require_idle(f"deleting {found.path}")
        if changes.note(found.path, "a Python environment\n", ""):
            python_folder.empty(found.path, place.owner, last=f"{site}/{python_environments.RECEIPT}")
        return []
    library = changes.host.first(f"{found.path}/lib/python3*")  # this host may have lost the Python itself
    if library:
        _leave(changes, place, Stage(found.path, library.rpartition("/python")[2], place.owner), host)
    if not receipt.created:
        return []
    return [
        f"{found.path} stays for the hosts that share it: {', '.join(others)}. The last one to give it up deletes it. "
        f"If one of them is gone, take it out of {site}/{python_environments.RECEIPT}."
    ]


def _leave(changes: Changes, place: Place, stage: Stage, host: str | None) -> None:
    """The stage of an earlier release's killed run holds the mirror's login."""
    if place.found.is_half_made and changes.note(stage.folder, "left by an interrupted run\n", ""):
        stage.clear()
    if host in python_receipt.read(stage).hosts and changes.note(place.found.path, f"used by {host}\n", ""):
        python_receipt.unlist(stage, str(host))
