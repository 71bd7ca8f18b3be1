"""rocm_driver_source: dkms. Which of AMD's drivers a host gets, if any."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...module_utils._advice.sdk import available_releases, dkms_builds, dkms_request, releases, repositories
from ...module_utils._advice.sdk.candidates import Candidate
from ...module_utils._advice.sdk.package_names import DKMS
from ...module_utils._formats.errors import Refused
from ...module_utils._formats.versions import version_tuple
from ...module_utils._model.facts import Facts
from ...module_utils._model.machine import Driver
from ...module_utils._model.managed import FAILURE_NOTE
from . import transaction
from .transaction import Transaction


class Decided(NamedTuple):
    packages: Transaction
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


def decide(facts: Facts, mirror: repositories.Mirror) -> Decided:
    """For the host as it will be once a failed install of ours is undone."""
    driver, attempt = facts.driver, transaction.attempt_to_undo(facts)
    if driver is None:
        return Decided(transaction.make(facts, "driver"))
    if attempt:
        is_installed, in_use = DKMS in attempt.staying, attempt.release
    else:
        is_installed, in_use = driver.dkms_installed and not transaction.has_failed_driver(facts), driver.dkms_release
    if is_installed:
        return _keep_or_upgrade(facts, driver, in_use, mirror)
    try:
        return _install(facts, driver, _serving_releases(facts, in_use), mirror)
    except Refused as error:
        raise Refused(f"rocm_driver_source: dkms was refused: {error} Nothing was changed.") from None


def _keep_or_upgrade(facts: Facts, driver: Driver, in_use: str | None, mirror: repositories.Mirror) -> Decided:
    """Only a driver of ours moves, and only for a newer SDK."""
    is_ours = DKMS in transaction.owned_by(facts, "driver")
    if not is_ours and dkms_builds.is_half_configured(facts.packages or []):
        raise Refused(
            f"rocm_driver_source: {DKMS} is half configured, and the collection did not install it. Fix or purge it "
            "first, as the finding dkms_missing_for_kernel says. Nothing was changed."
        )
    if not transaction.repositories_of(facts, "driver"):
        return Decided(transaction.make(facts, "driver"))
    serving = _serving_releases(facts, in_use)
    kept = transaction.make(facts, "driver", _candidate(facts, in_use or serving[0], mirror)._replace(installing=[]))
    if not is_ours or in_use in (None, serving[0]):
        return Decided(kept)
    try:
        _check_the_way_back(facts, driver)
        return _install(facts, driver, serving, mirror)
    except Refused as error:
        return Decided(kept, warnings=[f"AMD's driver {in_use} stays, though the SDK's own is {serving[0]}: {error}"])


def _install(facts: Facts, driver: Driver, serving: list[str], mirror: repositories.Mirror) -> Decided:
    if obstacles := dkms_request.obstacles(facts, driver):
        raise Refused(f"{'; '.join(obstacles)}.")
    against = {release: dkms_builds.why_not(release, driver.dkms_builds_for or []) for release in serving}
    left = [release for release in serving if not against[release]]
    if not left:
        raise Refused(
            f"{against[serving[0]]}, nor does a newer one for this system. Remove that kernel and its headers, or "
            "use the kernel's own driver."
        )
    left = _before_an_earlier_failure(driver, left)
    first = transaction.first_of([transaction.make(facts, "driver", _candidate(facts, each, mirror)) for each in left])
    return Decided(
        # The repository moves together with the package, so that both can go back.
        replace(
            first, is_repository_ours=False, undoes_driver=first.undoes_driver or transaction.has_failed_driver(facts)
        ),
        notes=[f"{against[serving[0]]}, so {left[0]} is asked for."] if against[serving[0]] else [],
    )


def _candidate(facts: Facts, release: str, mirror: repositories.Mirror) -> Candidate:
    return Candidate(
        f"AMD's driver {release}",
        [DKMS],
        repository=repositories.for_driver(release, facts.system, mirror),
        # apt stops working when one repository is listed twice with different key files.
        without=[name for name in facts.record.repositories if name == repositories.LIBDRM],
    )


def _serving_releases(facts: Facts, in_use: str | None) -> list[str]:
    """Best first: the SDK's own or the one in use, whichever is newer, and then the newer ones, which support it too."""
    drivers = available_releases.drivers(facts.system)
    if not drivers:
        raise Refused(f"AMD offers no DKMS driver for {facts.system.base}.")
    sdk = facts.active if facts.active and facts.active.layout != "distro" else None
    paired = releases.like(sdk.version or "").driver if sdk else None
    best = max(filter(None, [in_use, paired if paired in drivers else None]), key=version_tuple, default=None)
    if best is None:
        return drivers[::-1]
    return [best, *(each for each in drivers if version_tuple(each) > version_tuple(best))]


def _check_the_way_back(facts: Facts, driver: Driver) -> None:
    """An upgrade deletes the modules that work. Going back builds them again, and has to succeed for every kernel."""
    without = [kernel.release for kernel in driver.kernels if not kernel.dkms_built]
    if without and len(without) < len(driver.kernels) and not transaction.attempt_to_undo(facts):
        raise Refused(
            f"it has no module for kernel {without[0]}, so it could not be put back if the upgrade failed. "
            "To replace it regardless, run once with rocm_driver_source: inbox."
        )


def _before_an_earlier_failure(driver: Driver, wanted: list[str]) -> list[str]:
    """The cause may be the host's, such as a full disk, so a failure does not send it on through every other driver."""
    failure = driver.dkms_failure
    if failure is None or failure.release not in wanted or failure.kernels != driver.dkms_builds_for:
        return wanted
    if failure.release == wanted[0]:
        raise Refused(
            f"AMD's driver {failure.release} has failed with these kernels. {failure.reason.rstrip('.')}. "
            f"It is tried again after a reboot, with other kernels, or once {FAILURE_NOTE} is deleted."
        )
    return wanted[: wanted.index(failure.release)]
