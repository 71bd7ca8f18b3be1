"""All that the rocm_runtime role does to a host, in one call, since a converged run pays for each."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Optional, Sequence

from ..._model.cluster import CdiDevice
from ..._model.installs import Module
from ..._model.managed import CDI_SPEC
from ..._model.plain import decode
from ..._model.state import Choices
from .. import own_files
from ..changes import Changes, Result
from . import cdi, command, environment, modulefiles, slurm


class Places(NamedTuple):
    """What is None is left as it is."""

    choices: Optional[Choices] = None
    admit: Optional[Sequence[str]] = None
    command: Optional[bool] = None
    command_source: str = ""
    command_archive: Optional[str] = None  # None until the controller has been asked for it
    slurm: Optional[bool] = None
    gres_lines: Optional[Sequence[str]] = None
    cdi: Optional[bool] = None
    cdi_devices: Optional[Sequence[CdiDevice]] = None
    modules: Optional[Sequence[Module]] = None


NONE_SERVED = Places(choices=Choices(), admit=(), command=False, slurm=False, cdi=False, modules=())


def carry_out(changes: Changes, plan: Mapping[str, object]) -> Result:
    """The plan has the fields of `Wanted` and of `Places`, or the state `absent`."""
    wanted = decode(environment.Wanted, plan, exact=False)
    if plan.get("state") == "absent":
        return ensure(changes, environment.Wanted(restart_services=wanted.restart_services), NONE_SERVED, False)
    return ensure(changes, wanted, decode(Places, plan, exact=False), True)


def ensure(changes: Changes, wanted: environment.Wanted, places: Places, present: bool) -> Result:
    """Whatever can be refused is refused first."""
    if not present:  # a job's next program needs the loader's path, the prolog and the command
        changes.require_idle("removing the variables, the access and the command")
    environment.validate(changes, wanted)
    if wanted.extra_variables:
        from . import extra_variables  # a module is compiled anew on every call, so only when needed

        extra_variables.validate(changes.host, wanted.extra_variables)
    slurm.validate(places.gres_lines or [])
    modulefiles.validate(places.modules or [])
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
    if places.command:
        command.install(changes, places.command_source, archive)
    elif places.command is not None:
        command.remove(changes)
    had_modules = changes.read(modulefiles.PROFILE) is not None  # that file sets a login's MODULEPATH
    _for_other_systems(changes, places)
    gains_modules = not had_modules and changes.read(modulefiles.PROFILE) is not None
    return {**result, **changes.result(), "login_required": result["login_required"] or gains_modules}


def _for_other_systems(changes: Changes, places: Places) -> None:
    """Environment modules, Slurm and container engines."""
    if places.modules is not None:  # each runs the command
        has_command = changes.state.command is not None or changes.check_mode
        modulefiles.ensure(changes, places.modules if has_command else [])
    if places.slurm:
        slurm.provide(changes, places.gres_lines)
    elif places.slurm is not None:
        slurm.withdraw(changes)
    if places.cdi and places.cdi_devices is not None:
        cdi.provide(changes, places.cdi_devices)
    elif places.cdi and places.choices is not None:
        cdi.renew_extra_variables(changes, places.choices.extra_variables)
    elif places.cdi is False:
        own_files.remove(changes, CDI_SPEC)
