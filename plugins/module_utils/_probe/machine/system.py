"""The operating system, as far as it bears on ROCm."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from ..._formats import families
from ..._formats.text.environment import systemd_environment_file
from ..._formats.versions import version_tuple
from ..._model.machine import System
from ..fs.host import Host

if TYPE_CHECKING:
    from ..._formats.text.apt_sources import Source

_AMD_PIN = re.compile(r"^[^#\n]*Pin:.*repo\.radeon\.com", re.MULTILINE)
# Besides those that ostree boots. A container that is made from one of their images can install.
_READ_ONLY = (
    "steamos",
    "chimeraos",
    "opensuse-microos",
    "suse-microos",
    "opensuse-leap-micro",
    "sle-micro",
    "sl-micro",
)
_SCHEDULERS = {
    "Slurm": (
        "/etc/slurm/gres.conf",
        "/etc/slurm-llnl/gres.conf",
        "/usr/sbin/slurmd",
        "/usr/local/sbin/slurmd",
        "/opt/slurm/sbin/slurmd",
    ),
    "Kubernetes": ("/var/lib/kubelet/device-plugins/amd.com_gpu",),
    "PBS": ("/opt/pbs/sbin/pbs_mom",),
    "HTCondor": ("/usr/sbin/condor_startd",),
}
_MODULE_SYSTEMS = {
    "Lmod": ("/etc/profile.d/*lmod.sh", "/usr/share/lmod/lmod/init"),
    "Environment Modules": ("/etc/profile.d/modules.sh", "/usr/share/[Mm]odules/init"),
}


def container_engines(host: Host) -> list[str]:
    from ..._model.cluster import ENGINES  # `run` and `status` do without these types

    return [name for name, row in ENGINES.items() if host.first(*row.programs, *row.marks)]


def kernel_release(host: Host) -> str | None:
    return host.line("/proc/sys/kernel/osrelease")


def boot_id(host: Host) -> str | None:
    """The same for a machine and every container on it."""
    return host.line("/proc/sys/kernel/random/boot_id")


def boot_time(host: Host) -> int | None:
    stated = re.search(r"^btime ([0-9]{1,10})", host.read("/proc/stat") or "", re.MULTILINE)
    return int(stated[1]) if stated else None


def is_virtual(host: Host) -> bool:
    return bool(re.search("QEMU|VMware|Xen|Microsoft|innotek", host.line("/sys/class/dmi/id/sys_vendor") or ""))


def probe(host: Host, other_discrete_gpu: bool) -> System:
    from . import apt  # `basics` does without

    gcc = _newest_gcc(host)
    sources = apt.listed(host)
    pins = host.glob("/etc/apt/preferences", "/etc/apt/preferences.d/*")
    return replace(
        basics(host, other_discrete_gpu),
        gcc=gcc,
        cxx_headers=bool(gcc and host.exists(f"/usr/include/c++/{gcc}/cmath")),
        amd_apt_sources=[path for path in sources if any(map(_is_amds, sources[path]))],
        amd_apt_pinned=any(_AMD_PIN.search(host.read(path, private=True) or "") for path in pins),
        doubled_repositories=apt.doubled(sources),
        module_system=next((name for name, paths in _MODULE_SYSTEMS.items() if host.glob(*paths)), None),
    )


def basics(host: Host, other_discrete_gpu: bool = False) -> System:
    """Without the compiler and apt's sources, which only matter for installing and building."""
    release = _os_release(host)
    names = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".lower().split()
    memory = re.search(r"MemTotal:\s*([0-9]{1,15}) kB", host.read("/proc/meminfo") or "")
    return System(
        distribution=release.get("ID", "").lower() or None,
        version=release.get("VERSION_ID"),
        codename=release.get("UBUNTU_CODENAME") or release.get("DEBIAN_CODENAME") or release.get("VERSION_CODENAME"),
        family=families.identify(names),
        kernel=kernel_release(host),
        boot_id=boot_id(host),
        memory_bytes=int(memory[1]) * 1024 if memory else None,
        container=bool(host.first("/run/.containerenv", "/.dockerenv", "/run/systemd/container", "/.singularity.d")),
        wsl=host.exists("/dev/dxg"),
        scheduler=next((name for name, paths in _SCHEDULERS.items() if host.first(*paths)), None),
        other_discrete_gpu=other_discrete_gpu,
        gcc=None,
        cxx_headers=None,
        amd_apt_sources=[],
        amd_apt_pinned=False,
        read_only=host.exists("/run/ostree-booted") or any(name in _READ_ONLY for name in names),
    )


def _os_release(host: Host) -> dict[str, str]:
    """Not through Ansible's `distro`: the command runs without Ansible, and a link must not lead out of `host`."""
    path = host.first("/etc/os-release", "/usr/lib/os-release") or "/etc/os-release"
    with host.guard(path):
        text = host.read(path) or ""
        assigned = dict(systemd_environment_file(text))
        return {name: value for name, value in assigned.items() if value}
    return {}


def _newest_gcc(host: Host) -> str | None:
    """clang takes the C++ headers of the newest GCC that it finds, whether or not they are installed."""
    found = host.glob("/usr/lib/gcc/*-linux*/*/crtbegin.o", "/usr/lib64/gcc/*-linux*/*/crtbegin.o")
    return max((path.split("/")[-2] for path in found), key=version_tuple, default=None)


def _is_amds(source: Source) -> bool:
    return source.has_packages and "repo.radeon.com/rocm/apt" in source.release
