"""The way back from an install of AMD's DKMS driver. It is laid before the install, and needs no network."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress

from ..._advice.sdk import dkms_builds, ownership
from ..._advice.sdk.package_names import DKMS
from ..._advice.sdk.repositories import DRIVER
from ..._formats.errors import Refused
from ..._formats.families import Manager
from ..._model.installs import Package
from ..._model.machine import Kernel
from ..._model.managed import MARK
from ..._model.state import DriverAttempt, put
from ..._probe.fs.host import Host
from ..._probe.machine import boot, dkms, reboot, system
from .. import files
from ..boot import initramfs
from ..changes import Changes
from . import general_packages, packages, repository
from .package_queries import Queries, package_files

# AMD's package writes this before its build and removes it after. A failure leaves it, and so does a purge.
BLACKLIST = "/etc/modprobe.d/blacklist-amdgpu.conf"
_AMDS_BLACKLIST = "blacklist amdgpu\n"
# The installed driver's packages and our repository's files. Nothing changes before this folder has its name.
_SAVED = f"/var/lib/{MARK}/driver-before"
_UNFINISHED = f"{_SAVED}~"
_PURGE: dict[Manager, tuple[str, ...]] = {"apt": (*packages.DPKG, "--force-remove-reinstreq", "--purge")}
_PUT_BACK: dict[Manager, tuple[str, ...]] = {"apt": (*packages.DPKG, "--install")}


def prepare(changes: Changes, manager: Manager) -> None:
    """Record how things are, and save what an install will replace. A driver of ours that failed is not to stay."""
    attempt = _how_things_are(changes)
    with changes.recording() as state:
        state.driver_attempt = attempt
    folder = changes.local(_UNFINISHED)
    shutil.rmtree(folder, ignore_errors=True)
    os.mkdir(folder, 0o700)  # a repository's files may hold a login
    for path in attempt.repository.files if attempt.repository else []:
        if changes.host.exists(path):
            shutil.copy(changes.local(path), folder)
    if DKMS in attempt.staying:
        try:
            Queries(changes, manager).save(attempt.staying, f"{folder}/packages")
        except Refused as error:
            raise Refused(
                "The installed driver stays, since its packages cannot be fetched again to go back to. "
                f"To do without, run once with rocm_driver_source: inbox. {error}"
            ) from None
    os.rename(folder, changes.local(_SAVED))


def close(changes: Changes) -> None:
    """Give up the way back."""
    with suppress(FileNotFoundError):
        os.rename(changes.local(_SAVED), changes.local(_UNFINISHED))
    shutil.rmtree(changes.local(_UNFINISHED), ignore_errors=True)
    with changes.recording() as state:
        state.driver_attempt = None


def undo(changes: Changes, manager: Manager) -> str:
    """Go back, and return what became of the driver. A run that is killed in here can do it all again."""
    attempt = _saved_attempt(changes)
    if attempt is None:
        close(changes)
        return "No package had been changed."
    outcome, has_old_driver = _restore_packages(changes, manager, attempt)
    if not has_old_driver and DKMS in attempt.staying:
        attempt = attempt._replace(repository=None, was_reboot_due=True)
    try:
        if manager == "apt":  # what the driver depends on, and the triggers
            changes.run(*packages.DPKG, "--configure", "--pending")
    except Refused as error:
        outcome += f" Other packages are not in order: {error}"
    # An image may hold the blacklist, or the module that went.
    for rebuild in initramfs.plan(changes, boot.next_boot(changes.host)):
        changes.command(*rebuild.command)
    _restore_our_files(changes, manager, attempt)
    return outcome


def withdraw(changes: Changes, manager: Manager) -> None:
    """Go back while no package has changed."""
    attempt = _saved_attempt(changes)
    if attempt is None:
        close(changes)
    else:
        _restore_our_files(changes, manager, attempt)


def installed_now(changes: Changes) -> tuple[list[Package], list[Kernel]]:
    """The driver's packages and modules, read anew."""
    changes.host = Host(changes.host.root)
    found = ownership.concerning("driver", packages.installed(changes))
    return found, dkms.kernels(changes.host, system.kernel_release(changes.host))


def has_failed_driver(changes: Changes) -> bool:
    """Whether a package of ours is half configured."""
    found = installed_now(changes)[0]
    return dkms_builds.is_half_configured(found) and DKMS in _ours(changes, found)


def _ours(changes: Changes, found: list[Package]) -> list[str]:
    return ownership.owned("driver", changes.state.packages.get("driver"), found)


def _how_things_are(changes: Changes) -> DriverAttempt:
    found, blacklist = installed_now(changes)[0], changes.read(BLACKLIST)
    was_reboot_due = changes.host.exists(reboot.DRIVER_NOTE)
    if has_failed_driver(changes):
        theirs = {package.name: package.version for package in found if package.name not in _ours(changes, found)}
        return DriverAttempt(theirs, None, None, None if blacklist == _AMDS_BLACKLIST else blacklist, was_reboot_due)
    staying = {package.name: package.version for package in found}
    entry = changes.state.repositories.get(DRIVER)
    return DriverAttempt(staying, entry, dkms.release(changes.host), blacklist, was_reboot_due)


def _saved_attempt(changes: Changes) -> DriverAttempt | None:
    return changes.state.driver_attempt if os.path.isdir(changes.local(_SAVED)) else None


def _restore_packages(changes: Changes, manager: Manager, attempt: DriverAttempt) -> tuple[str, bool]:
    """Returns what became of the driver, and whether an earlier DKMS driver is in place."""
    _restore_blacklist(changes, attempt)
    lost = ""
    if DKMS in attempt.staying:
        try:
            _put_back(changes, manager, attempt)
            return f"The earlier driver, {attempt.staying[DKMS]}, is in place.", True
        except Refused as error:
            lost = f" The earlier driver could not be put back: {error}"
        finally:
            _restore_blacklist(changes, attempt)
    found = installed_now(changes)[0]
    ours = _ours(changes, found) if lost else []
    going = [package.name for package in found if package.name in ours or package.name not in attempt.staying]
    if going:
        changes.run(*_PURGE.get(manager, ("rpm", "--erase", "--allmatches")), *dict.fromkeys(going))
    return f"{DKMS} is removed, and the kernel's own driver loads at the next boot.{lost}", False


def _restore_blacklist(changes: Changes, attempt: DriverAttempt) -> None:
    changes.host = Host(changes.host.root)
    changes.file(BLACKLIST, attempt.blacklist)


def _put_back(changes: Changes, manager: Manager, attempt: DriverAttempt) -> None:
    found, kernels = installed_now(changes)
    versions = {package.name: package.version for package in found}
    if versions == attempt.staying and dkms_builds.is_whole(found, kernels):
        return
    saved = package_files(changes.local(f"{_SAVED}/packages"))
    changes.run(*_PUT_BACK.get(manager, ("rpm", "--upgrade", "--oldpackage", "--replacepkgs")), *saved)
    if not dkms_builds.is_whole(*installed_now(changes)):
        raise Refused("it built no module either.")


def _restore_our_files(changes: Changes, manager: Manager, attempt: DriverAttempt) -> None:
    with changes.exclusive():
        if manager == "zypper":  # it keeps a repository's index under its name, whatever its address
            with suppress(Refused):
                changes.run("zypper", "--non-interactive", "clean", "--all", f"{MARK}-{DRIVER}")
        repository.remove(changes, DRIVER)
        with changes.recording() as state:
            put(state.repositories, DRIVER, attempt.repository)
        for path in attempt.repository.files if attempt.repository else []:
            copy = changes.local(f"{_SAVED}/{os.path.basename(path)}")
            with suppress(FileNotFoundError), open(copy, "rb") as stream:
                files.write(changes.local(path), stream.read(), os.stat(copy).st_mode & 0o777)
        packages.finish(changes, "driver")
        if DKMS not in attempt.staying:
            general_packages.let_go(changes, "driver")
        if not attempt.was_reboot_due:
            changes.file(reboot.DRIVER_NOTE, None)
        close(changes)
