"""What each profile is called in each source."""

from __future__ import annotations

import re
from typing import Sequence

from .._probe.model import System
from .releases import CLASSIC, Release

DKMS = "amdgpu-dkms"
PROFILES = ("runtime", "minimal", "blas", "ml")

# Each profile adds to the one before it. Debian's runtime packages carry a soname that changes with every
# release; their -dev packages have fixed names and bring no compiler.
_DISTRIBUTION = {
    "debian": (
        "rocminfo libamdhip64-dev librocblas-dev",
        "hipcc",
        "libhipblas-dev",
        "libhipblaslt-dev libhipcub-dev libhipfft-dev libhiprand-dev libhipsolver-dev libhipsparse-dev libmiopen-dev "
        "librccl-dev librocprim-dev librocrand-dev librocsolver-dev librocthrust-dev librocm-smi-dev libroctx-dev",
    ),
    "redhat": (
        "rocminfo rocm-hip rocblas",
        "hipcc rocm-hip-devel rocblas-devel",
        "hipblas-devel",
        "hipblaslt-devel hipcub-devel hipfft-devel hiprand-devel hipsolver-devel hipsparse-devel miopen-devel "
        "rccl-devel rocprim-devel rocrand-devel rocsolver-devel rocthrust-devel rocm-smi-devel roctracer-devel",
    ),
    "arch": ("rocminfo hip-runtime-amd rocblas", "", "hipblas", "rocm-ml-sdk"),
}
_CLASSIC = (
    "rocm-hip-runtime rocblas",
    "rocm-hip-runtime-{dev} rocblas-{dev}",
    "hipblas-{dev}",
    "rocm-hip-sdk rocm-ml-sdk",
)
_THEROCK = ("amdrocm", "amdrocm-core-{dev}", "", "amdrocm-core-sdk")


def for_distribution(system: System, profile: str) -> list[str]:
    return _up_to(_DISTRIBUTION.get(system.family or "", ()), profile)


def for_amd(system: System, profile: str, release: Release, targets: Sequence[str], versioned: bool) -> list[str]:
    """Versioned names let classic releases stand side by side."""
    dev = "dev" if system.family == "debian" else "devel"
    if release.scheme == CLASSIC:
        return [name.format(dev=dev) + (release.version if versioned else "") for name in _up_to(_CLASSIC, profile)]
    suffixes = [f"-{target}" for target in targets] or [""]
    series = release.version.rpartition(".")[0]
    return [f"{name.format(dev=dev)}{series}{suffix}" for name in _up_to(_THEROCK, profile) for suffix in suffixes]


def for_cxx(system: System, profile: str) -> list[str]:
    """The C++ headers of the GCC that clang will pick, which is the newest and not always the default."""
    if profile == "runtime" or system.cxx_headers:
        return []
    if system.family == "debian":
        return [f"libstdc++-{system.gcc}-dev" if system.gcc else "g++"]
    return ["gcc" if system.family == "arch" else "gcc-c++"]


def is_asked_for(name: str) -> bool:
    """Whether a role ever asks for a package by this name, in any source and profile."""
    tables = (*_DISTRIBUTION.values(), _CLASSIC, _THEROCK)
    stems = {each.format(dev=dev) for table in tables for each in _up_to(table, "ml") for dev in ("dev", "devel")}
    return name == DKMS or re.sub(r"[0-9]+\.[0-9.]+(-gfx\w+)?$", "", name) in stems


def _up_to(groups: Sequence[str], profile: str) -> list[str]:
    return " ".join(groups[: PROFILES.index(profile) + 1]).split()
