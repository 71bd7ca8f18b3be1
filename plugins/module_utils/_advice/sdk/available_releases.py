"""Which releases the tables offer to a host, and which of them to advise."""

from __future__ import annotations

from ..._formats import families
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.machine import System
from ..gpus import cards, runtime
from . import releases
from .releases import Release

READ_ONLY = (
    "This system is deployed as a read-only image, so its package manager cannot install. Put ROCm into the image, "
    "or set rocm_sdk_source: none and use containers, or programs that bring their own ROCm."
)


def lists(release: Release, system: System) -> bool:
    """Whether the table names this very system, or all of its major version."""
    return supports(release, system) and (release.is_therock or system.base in release.systems.split())


def supports(release: Release, system: System) -> bool:
    """AMD has one repository for each major version of RHEL and SLES, so it covers the point releases to come."""
    if system.read_only:
        return False
    name, _dash, version = system.base.partition("-")
    if name != families.named(system.family).goes_by or not version_tuple(version):
        return system.base in release.systems.split()
    major, *point = version_tuple(version)
    listed = [version_tuple(each.partition("-")[2]) for each in release.systems.split() if each.startswith(f"{name}-")]
    # CentOS Stream has no point release, and is ahead of them all.
    return any(each[0] == major and (not point or list(each[1:]) <= point) for each in listed)


def for_system(system: System) -> list[Release]:
    listed = [each for each in (*releases.DISTRIBUTIONS, *releases.AMD) if supports(each, system)]
    name, _dash, version = system.base.partition("-")
    newest = releases.NEWEST_LISTED.get(name)
    if newest and not system.read_only and version_tuple(version) > version_tuple(newest):
        model = next(each for each in releases.DISTRIBUTIONS if f"{name}-{newest}" in each.systems.split())
        return [model._replace(version=""), *listed]
    return listed


def legacy_gpu(facts: Facts) -> Gpu | None:
    """A card that ROCm 7 and later refuse, whether or not it is meant for compute."""
    return next((gpu for gpu in cards.on_amdgpu(facts.gpus) if runtime.rejects(gpu, "7")), None)


def has_rdna1_at_risk(facts: Facts) -> bool:
    """Whether ROCm 10.0 fails on a card here, now or after the next boot. That later ones do not is not known."""
    kernels = [facts.system.kernel, *(each.release for each in (facts.driver.kernels if facts.driver else []))]
    return any(runtime.cannot_launch(gpu.gfx, "10.0", kernel) for gpu in facts.compute_gpus for kernel in kernels)


def suggestion(facts: Facts, target: str) -> str:
    """What to install for a target, in words that follow `Install`."""
    if not facts.sdk_wanted or facts.system.read_only:
        return f"a build of the program that has {target}"
    if facts.windows:
        return f"a HIP SDK that has {target}"
    worth_trying = [each for each in for_system(facts.system) if each.covers(target) and could_help(facts, each)]
    if worth_trying:
        return with_its_variables(facts, max(worth_trying, key=lambda each: version_tuple(each.version)))
    own_build = f"a rocBLAS built for {target} (rocm_sdk_local_packages)"
    if releases.DISTRIBUTIONS[0].covers(target):
        return f"Debian 13's ROCm, as the system or in a container (rocm_sdk_source: none), or {own_build}"
    return own_build


def with_hip(system: System, major: str) -> list[Release]:
    """Those for a system that have that HIP, the newest first."""
    numbered = [each for each in for_system(system) if each.version]
    fitting = [each for each in numbered if str(min(version_tuple(each.version)[0], 7)) == major]
    return sorted(fitting, key=lambda each: version_tuple(each.version), reverse=True)


def drivers(system: System) -> list[str]:
    """AMD's DKMS drivers for a system, the oldest first."""
    return [each.driver for each in releases.AMD if each.driver and lists(each, system)]


def spares_the_cards(facts: Facts, release: Release) -> bool:
    """False for one that refuses a card here, or is reported to fail on one."""
    numbers = version_tuple(release.version)
    if legacy_gpu(facts) and not () < numbers < (7,):
        return False
    return not (has_rdna1_at_risk(facts) and numbers >= (10,))


def could_help(facts: Facts, release: Release) -> bool:
    active = facts.active
    if not spares_the_cards(facts, release):
        return False
    if active is None or release.is_therock:  # TheRock adds a target to a release that is there
        return True
    is_installed = active.layout == "distro" if release.scheme is None else active.version == release.version
    return not is_installed


def with_its_variables(facts: Facts, release: Release) -> str:
    """In words that follow `Install`."""
    has_one = facts.active or any(package.vendor for package in facts.packages or [])
    consent = "; rocm_sdk_migrate: true if the present one is in its way" if has_one else ""
    if release.scheme is None:
        return f"the distribution's ROCm (rocm_sdk_source: distro, with no rocm_sdk_version{consent})"
    version = releases.short(release.version)
    return f'AMD\'s ROCm {version} (rocm_sdk_source: amd, rocm_sdk_version: "{version}"{consent})'
