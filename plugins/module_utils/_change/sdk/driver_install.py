"""Installs or upgrades AMD's DKMS driver. It ends with a module for each kernel, or with the driver that was there."""

from __future__ import annotations

import os
import re
from contextlib import contextmanager, suppress
from typing import Iterator, Sequence, cast

from ..._advice.sdk import dkms_builds, package_names
from ..._advice.sdk.candidates import Candidate
from ..._advice.sdk.package_names import DKMS
from ..._formats.errors import Deferred, Refused
from ..._formats.families import Manager
from ..._model.managed import FAILURE_NOTE, HEADER, MARK
from ..._probe.machine import dkms, system
from .. import detached, files
from ..changes import Changes, Result
from . import download, driver_undo, holds, packages
from .package_queries import Queries
from .repository import Fetch

# The host's own lock cannot be held while the package manager runs, since its hook needs that.
_LOCK_FILE = f"/var/lib/{MARK}-driver.lock"
_LOCK_SECONDS = 3600
_LOGS_OF_FAILED_BUILDS = "/var/lib/dkms/amdgpu/*/build/make.log"
_MAX_LOG_BYTES = 64 << 20
_LOG_LINES_KEPT = 300
_ERRORS_SHOWN = 3
_ERROR = re.compile(r"^.*(?:\berror:|\bERROR:|\*\*\* (?!\[)|No space left|: not found).*$", re.MULTILINE)


def install(changes: Changes, request: download.Download, get: Fetch) -> Result:
    if changes.check_mode:
        return _fetch(changes, request, get)[2]
    with _one_at_a_time(changes, request.manager):
        if changes.state.driver_attempt:
            raise Refused("Another run's install of the driver was cut short. Run again to undo it.")
        with changes.exclusive():
            try:
                driver_undo.prepare(changes, request.manager)
                chosen, installing, fetched = _fetch(changes, request, get)
            except (Refused, Deferred, OSError):
                driver_undo.withdraw(changes.anew(), request.manager)
                raise
        detached.run(lambda: _build_or_undo(changes, request.manager, chosen, installing))
    return fetched


def recover(changes: Changes, manager: Manager) -> Result:
    """Settle an install that was cut short, and take away a driver of ours that is half configured."""
    if changes.check_mode:
        changes.note("packages", f"{DKMS}, whose install did not end\n", "")
        return changes.result()
    with _one_at_a_time(changes, manager):
        attempt = changes.state.driver_attempt
        if attempt is None and not driver_undo.has_failed_driver(changes):
            return changes.result()  # the install was still running, and has ended now
        changes.note("packages", f"{DKMS}, whose install did not end\n", "")
        if attempt is None:
            driver_undo.prepare(changes, manager)
        elif dkms_builds.has_succeeded(attempt, *driver_undo.installed_now(changes)):
            _keep(changes.anew())
            return changes.result()
        outcome = detached.run(lambda: driver_undo.undo(changes, manager))
    return changes.result(notes=[f"An earlier install of AMD's driver did not end. {outcome}"])


@contextmanager
def _one_at_a_time(changes: Changes, manager: Manager) -> Iterator[None]:
    """The build of a run that lost its connection goes on, and so may the dpkg of one that was killed."""
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    with files.locked(changes.local(_LOCK_FILE), _LOCK_SECONDS):
        if manager == "apt":
            with suppress(Refused):  # only the wait counts: dpkg itself waits for no lock
                changes.run("apt-get", "check", f"-oDPkg::Lock::Timeout={_LOCK_SECONDS}")
        holds.lift(changes, manager, Candidate("", [DKMS]))
        yield


def _fetch(changes: Changes, request: download.Download, get: Fetch) -> tuple[Candidate, list[str], Result]:
    """Returns the candidate that was taken, all that is to be installed for it, and the module's result."""
    fetched = download.fetch(changes, request, get)
    chosen = request.candidates[cast(int, fetched["chosen"])]
    headers = [] if changes.check_mode else _cxx_headers(changes, request.manager, chosen)
    packages.begin(changes, "driver", request.manager, [], chosen.installing, headers)
    changes.changed = True
    return chosen, [*chosen.installing, *headers], changes.result(notes=fetched["notes"])


def _cxx_headers(changes: Changes, manager: Manager, chosen: Candidate) -> list[str]:
    if manager != "apt":
        return []
    coming = Queries(changes, manager).added_by_apt(chosen.installing)
    return package_names.for_coming_gcc(system.probe(changes.host, other_discrete_gpu=False), coming)


def _build_or_undo(changes: Changes, manager: Manager, chosen: Candidate, installing: Sequence[str]) -> None:
    changes.file(FAILURE_NOTE, None)
    before, earlier_logs = driver_undo.installed_now(changes)[0], _logs_of_failed_builds(changes)
    complaint = _run_the_manager(changes, manager, installing)
    after, kernels = driver_undo.installed_now(changes)
    logs = [path for path, written in _logs_of_failed_builds(changes).items() if earlier_logs.get(path) != written]
    if not (complaint or logs) and dkms_builds.is_whole(after, kernels):
        _keep(changes)
        return
    log = (changes.host.read(logs[0], _MAX_LOG_BYTES) or "") if logs else ""
    without = ", ".join(kernel.release for kernel in kernels if not kernel.dkms_built)
    reason = " ".join((_errors_in(log) or complaint or f"dkms made no module for kernel {without}.").split())
    if dkms_builds.version_of(after) != dkms_builds.version_of(before):
        _note_the_failure(changes, chosen, reason, log)
    try:
        outcome = driver_undo.undo(changes, manager)
    except Refused as error:
        outcome = f"Undoing it failed too, and the next run tries that again. {error}"
    kept = f" The end of the build's log is in {FAILURE_NOTE}." if log else ""
    raise Refused(f"{chosen.title} could not be installed. {reason}\n{outcome}{kept}")


def _run_the_manager(changes: Changes, manager: Manager, installing: Sequence[str]) -> str | None:
    """Returns its complaint. Without --best, dnf may leave an installed package at its version."""
    try:
        changes.run(*packages.INSTALL[manager], *(["--best"] if manager == "dnf" else []), *installing)
    except Refused as error:
        return str(error)
    return None


def _keep(changes: Changes) -> None:
    with changes.exclusive():
        packages.finish(changes, "driver")
        driver_undo.close(changes)


def _logs_of_failed_builds(changes: Changes) -> dict[str, int]:
    """With the time of each. dkms moves the log of a build that succeeds."""
    found = {path: changes.host.stat(path) for path in changes.host.glob(_LOGS_OF_FAILED_BUILDS)}
    return {path: status.st_mtime_ns for path, status in found.items() if status}


def _errors_in(log: str) -> str | None:
    if not log.strip():
        return None
    kernel = re.search(r" for kernel (\S+)", log)
    lines = _ERROR.findall(log)[:_ERRORS_SHOWN] or log.splitlines()[-_ERRORS_SHOWN:]
    return f"Its build for kernel {kernel[1] if kernel else '?'} failed: {' | '.join(line[:300] for line in lines)}"


def _note_the_failure(changes: Changes, chosen: Candidate, reason: str, log: str) -> None:
    """The next run reads this, and does not build the same again. The purge takes the log itself away."""
    release = dkms.release_in(chosen.repository.url if chosen.repository else "") or ""
    kernels = " ".join(dkms.builds_for(changes.host, system.kernel_release(changes.host)))
    lines = [HEADER, release, kernels, reason, *(line[:500] for line in log.splitlines()[-_LOG_LINES_KEPT:])]
    changes.file(FAILURE_NOTE, "".join(f"{line}\n" for line in lines))
