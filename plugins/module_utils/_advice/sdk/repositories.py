"""AMD's repository for a release on an operating system."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

from ..._formats import families
from ..._formats.errors import Refused
from ..._formats.text import urls
from ..._formats.versions import version_tuple
from ..._model.machine import System
from .releases import APT_SUITES, CLASSIC, Release, Scheme, like, short
from .repository_files import TOKEN_IN_PATH, Repository

DRIVER = "amdgpu"  # the name of the driver's repository
LIBDRM = "libdrm"  # the same repository, while it is there only for an install of the SDK
_STREAM_9 = "rhel-9"  # it has no point release, and the driver has no folder without one


class Mirror(NamedTuple):
    url: str = ""
    fingerprints: Sequence[str] = ()


def for_sdk(release: Release, system: System, mirror: Mirror) -> Repository:
    scheme, folders = release.scheme or CLASSIC, _folders(release.version, system)
    if scheme == CLASSIC:
        return _repository(release.version, scheme, f"{scheme.path}/{folders.classic}", system, mirror)
    return _repository(therock_name(release.version), scheme, f"{scheme.path}/{folders.therock}", system, mirror)


def for_driver(version: str, system: System, mirror: Mirror) -> Repository:
    if system.base == _STREAM_9:
        raise Refused(
            "rocm_driver_source: AMD publishes its DKMS driver for single point releases of EL 9, and CentOS Stream is "
            "none of them. Keep the kernel's own driver (rocm_driver_source: auto)."
        )
    return _repository(DRIVER, CLASSIC, f"amdgpu/{version}/{_folders(version, system).driver}", system, mirror)


def for_libdrm(release: Release, system: System, mirror: Mirror) -> Repository | None:
    """Before ROCm 7, AMD's own libdrm is in the driver's repository. RCCL 6.4 is reported to depend on it."""
    if release.driver is None or version_tuple(release.version) >= (7,) or system.base == _STREAM_9:
        return None
    return for_driver(release.driver, system, mirror)._replace(name=LIBDRM)


def name_of(version: str) -> str:
    return therock_name(version) if like(version).is_therock else version


def therock_name(version: str) -> str:
    """TheRock has one repository for each major version."""
    return f"amdrocm-{version.partition('.')[0]}"


def _folders(release: str, system: System) -> families.AmdFolders:
    """The family's folders, filled in for one system and release."""
    templates = families.named(system.family).amd
    if templates is None:
        raise Refused(f"AMD has no repository for {system.base}.")
    name, _dash, version = system.base.partition("-")
    major = version.partition(".")[0]
    fields = {
        "release": short(release),
        "version": version,
        "major": major,
        "system": name + (version.replace(".", "") if name == "ubuntu" else major),
        "el": "el" if version_tuple(release) >= (6, 2) else "rhel",
        "el_version": version if _has_point_folders(release, major) else major,
    }
    return families.AmdFolders(*(template.format(**fields) for template in templates))


def _has_point_folders(driver: str, major: str) -> bool:
    """Whether a driver has a folder for each point release of an EL, such as `el/9.6`."""
    return major == "9" or (major == "8" and version_tuple(driver) < (30, 10, 2))


def _suite(scheme: Scheme, system: System) -> str:
    if scheme != CLASSIC:
        return "stable"
    if system.base not in APT_SUITES:
        raise Refused(f"AMD's classic repositories have no suite for {system.base}.")
    return APT_SUITES[system.base]


def _repository(name: str, scheme: Scheme, path: str, system: System, mirror: Mirror) -> Repository:
    manager = families.named(system.family).manager
    if manager is None:
        raise Refused(f"{system.base} has no package manager that can be used.")
    origin, login, secret_path, _mark = urls.split_mirror(mirror.url.strip() or scheme.origin)
    server = r"(?:[\w.-]*|\[[0-9a-fA-F:.]+\])(?::[0-9]+)?"
    if not re.fullmatch(rf"(https?|file)://{server}(/[^?#;\s]*)?", origin + (secret_path or "")):
        raise Refused("rocm_sdk_mirror is not an http, https or file URL without a query. Put a token before an @.")
    if secret_path:
        raise Refused(f"rocm_sdk_mirror: {TOKEN_IN_PATH}")
    return Repository(
        name=name,
        manager=manager,
        url=_as_public(f"{origin}/{path}"),
        key_url=_as_public(f"{origin}/{scheme.key}"),
        fingerprints=list(mirror.fingerprints) or [scheme.fingerprint],
        suite=_suite(scheme, system) if manager == "apt" else None,
        pin="repo.radeon.com" if scheme == CLASSIC else None,
        login=login,
    )


def _as_public(url: str) -> str:
    """The modules refuse a path that looks like a token too."""
    return url + urls.PUBLIC if urls.split_mirror(url).secret_path else url
