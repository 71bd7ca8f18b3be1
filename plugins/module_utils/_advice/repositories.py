"""AMD's repository for a release on an operating system, as arguments for sdk_repository."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, Sequence

from .._formats import urls
from .._formats.errors import Refused
from .._formats.versions import version_tuple
from .._probe.model import System
from .releases import APT_SUITES, CLASSIC, Release, Scheme, short

MANAGERS = {"debian": "apt", "redhat": "dnf", "suse": "zypper", "arch": "pacman"}
_UBUNTU_VERSIONS = {suite: name.partition("-")[2] for name, suite in APT_SUITES.items() if name.startswith("ubuntu")}


class Mirror(NamedTuple):
    url: str = ""
    fingerprints: Sequence[str] = ()


def system_name(system: System) -> str:
    """`ubuntu-24.04`, `rhel-9.4` or `arch`. A derivative goes by what it is built on."""
    if system.family == "arch":
        return "arch"
    if system.family == "debian" and system.codename in _UBUNTU_VERSIONS:
        return f"ubuntu-{_UBUNTU_VERSIONS[system.codename or '']}"
    name = system.distribution
    if name != "fedora" and system.family in ("redhat", "suse"):
        name = "rhel" if system.family == "redhat" else "sles"
    return f"{name}-{system.version or system.codename}"


def supports(release: Release, system: System) -> bool:
    return system_name(system) in release.systems.split()


def for_sdk(release: Release, system: System, mirror: Mirror) -> dict[str, Any]:
    scheme = release.scheme or CLASSIC
    name, _dash, version = system_name(system).partition("-")
    major, folder = version.partition(".")[0], short(release.version)
    if scheme != CLASSIC:
        path = f"{name}{version.replace('.', '') if name == 'ubuntu' else major}{'' if system.family == 'debian' else '/x86_64'}"
        return _repository(
            f"amdrocm-{release.version.partition('.')[0]}", scheme, f"{scheme.path}/{path}", "stable", system, mirror
        )
    el = "el" if version_tuple(release.version) >= (6, 2) else "rhel"
    path = {"debian": f"apt/{folder}", "redhat": f"{el}{major}/{folder}/main"}.get(
        system.family or "", f"zyp/{folder}/main"
    )
    return _repository(release.version, scheme, f"{scheme.path}/{path}", _suite(system), system, mirror)


def for_driver(release: Release, system: System, mirror: Mirror) -> dict[str, Any]:
    version = system_name(system).partition("-")[2]
    el = "el" if version_tuple(release.version) >= (6, 2) else "rhel"
    path = {"debian": "ubuntu", "redhat": f"{el}/{'10' if version.startswith('10') else version}/main/x86_64"}
    folder = path.get(system.family or "", f"sle/{version}/main/x86_64")
    return _repository("amdgpu", CLASSIC, f"amdgpu/{release.driver}/{folder}", _suite(system), system, mirror)


def _suite(system: System) -> str | None:
    if system.family == "debian" and system_name(system) not in APT_SUITES:
        raise Refused(f"AMD's classic repositories have no suite for {system_name(system)}.")
    return APT_SUITES.get(system_name(system))


def _repository(
    name: str, scheme: Scheme, path: str, suite: str | None, system: System, mirror: Mirror
) -> dict[str, Any]:
    origin, login = urls.split_login(mirror.url.strip().rstrip("/") or scheme.origin)
    if not re.fullmatch(r"(https?|file)://[^?#;@\s]+", origin):
        raise Refused("rocm_sdk_mirror is not an http, https or file URL without a query. Put a token before an @.")
    return {
        "name": name,
        "manager": MANAGERS[system.family or ""],
        "url": f"{origin}/{path}",
        "login": login,
        "suite": suite if system.family == "debian" else None,
        "key_url": f"{origin}/{scheme.key}",
        "fingerprints": list(mirror.fingerprints) or [scheme.fingerprint],
        "pin": "repo.radeon.com" if scheme == CLASSIC else None,
    }
