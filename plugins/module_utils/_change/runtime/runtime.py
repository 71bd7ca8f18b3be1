"""All that the rocm_runtime role does to a host, in one call, since a converged run pays for each."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from ..._model.managed import CDI_SPEC
from ..._model.state import Choices
from .. import own_files
from ..changes import Changes, Result
from . import cdi, command, environment, hooks, slurm


class Places(NamedTuple):
    """What is None is left as it is."""

    choices: Choices | None = None
    admit: Sequence[str] | None = None
    command: bool | None = None
    command_source: str = ""
    command_archive: str | None = None  # None until the controller has been asked for it
    slurm: bool | None = None
    gres_lines: Sequence[str] | None = None
    cdi: bool | None = None
    cdi_devices: Sequence[cdi.Device] | None = None


NONE_SERVED = Places(choices=Choices(), admit=(), command=False, slurm=False, cdi=False)


def ensure(changes: Changes, wanted: environment.Wanted, places: Places, present: bool) -> Result:
    """Whatever can be refused is refused first."""
    if not present:  # a job's next program needs the loader's path, the prolog and the command
        changes.require_idle("removing the variables, the access and the command")
    environment.validate(changes, wanted)
    slurm.validate(places.gres_lines or [])
    admitted = None
    if places.admit or (places.admit is not None and changes.state.admitted):
        from . import group_access  # a module is compiled anew on every call, so only when needed

        admitted = group_access.decide(changes, places.admit, exclusive=wanted.exclusive or not present)
    archive = b""
    if places.command and not changes.check_mode and command.is_needed(changes, places.command_source):
        if places.command_archive is None:
            changes.warnings.clear()
            return changes.result(command_needed=True)
        archive = command.read_archive(places.command_archive, places.command_source)

    result = environment.ensure(changes, wanted, present)
    if admitted is not None:
        group_access.ensure(changes, admitted)
    if places.choices is not None:
        with changes.recording() as state:
            state.choices = places.choices
    notes = _command(changes, places, archive)
    _slurm_and_containers(changes, places)
    return {**result, **changes.result(notes=notes)}


def _command(changes: Changes, places: Places, archive: bytes) -> list[str]:
    is_new = changes.state.command is None
    if places.command:
        command.install(changes, places.command_source, archive)
    elif places.command is not None:
        command.remove(changes)
    if places.command and is_new and hooks.lacks_dnf5_plugin(changes.host):
        return ["dnf5 will refresh the added Tensile files once libdnf5-plugin-actions is installed."]
    return []


def _slurm_and_containers(changes: Changes, places: Places) -> None:
    if places.slurm:
        slurm.provide(changes, places.gres_lines)
    elif places.slurm is not None:
        slurm.withdraw(changes)
    if places.cdi and places.cdi_devices is not None:
        cdi.provide(changes, places.cdi_devices)
    elif places.cdi is False:
        own_files.remove(changes, CDI_SPEC)
