"""The operating system, the driver and the board."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, Mapping, NamedTuple

from .._formats.families import FamilyName, base_system


@dataclass(frozen=True)
class Parameter:
    """A module parameter, now and at the next boot."""

    live: str | None
    configured: str | None
    set_in: list[str]
    values: dict[str, str]


@dataclass(frozen=True)
class Kernel:
    """The running or the next kernel."""

    release: str
    headers: bool
    dkms_built: bool


class FailedBuild(NamedTuple):
    """An install of AMD's driver that failed in this boot."""

    release: str
    kernels: list[str]
    reason: str


class Unapplied(NamedTuple):
    """An option in a boot loader's settings that its entry lacks."""

    file: str
    option: str
    command: str  # writes the entry anew


class Booting(NamedTuple):
    """How the next boot starts the kernel."""

    loader: str | None  # None: not known
    images: list[str]  # they hold their own copy of modprobe.d
    unapplied: list[Unapplied]
    rebooted_in_vain: bool  # we rebooted for what is configured now, and the driver still lacks it


@dataclass(frozen=True)
class Driver:
    """amdgpu, and what bears on loading it."""

    loaded: bool
    source: Literal["inbox", "dkms"]
    ppfeaturemask: Parameter
    reboot_required: bool
    built_in: bool
    blacklisted_in: list[str]
    nomodeset: str | None
    unknown_parameters: dict[str, str]
    ttm_module: str
    ttm_pages_limit: dict[str, Parameter]
    kernels: list[Kernel]
    dkms_installed: bool
    secure_boot: bool | None
    dkms_key_enrolled: bool | None
    dkms_release: str | None  # the one that our repository of the driver leads to
    dkms_certificate: str | None = None  # under Secure Boot: that of the key which signs the modules
    dkms_builds_for: list[str] | None = None  # the kernels
    dkms_failure: FailedBuild | None = None
    loaded_by: str | None = None  # where it is blacklisted: the unit or script that loads it all the same
    boot: Booting | None = None
    version: str | None = None  # of the loaded DKMS module. The kernel's own has none
    options: dict[str, Parameter] = field(default_factory=dict)  # amdgpu's others that are set, or were until now
    pending_options: list[str] = field(default_factory=list)  # those of ours that the running driver lacks


@dataclass(frozen=True)
class System:
    """The operating system."""

    distribution: str | None
    version: str | None
    codename: str | None
    family: FamilyName | None
    kernel: str | None
    boot_id: str | None
    memory_bytes: int | None
    container: bool
    wsl: bool
    scheduler: str | None
    other_discrete_gpu: bool
    gcc: str | None
    cxx_headers: bool | None
    amd_apt_sources: list[str]
    amd_apt_pinned: bool
    doubled_repositories: list[str] = field(default_factory=list)  # ours, where another apt source lists them too
    read_only: bool = False  # it is deployed as an image, and its package manager cannot install
    module_system: str | None = None  # Lmod or Environment Modules

    @property
    def base(self) -> str:
        return base_system(self.family, self.distribution, self.version, self.codename)


class Slot(NamedTuple):
    """How one GPU is attached. None means not known."""

    pci: str
    memory_assigned: bool | None
    atomics: bool | None
    translated: bool  # the IOMMU translates its traffic
    states_save_area: bool  # the kernel tells the runtime how much room a queue's waves need
    missing_firmware: list[str]  # by the kernel's log, which is read only for a card with no driver
    firmware: Mapping[str, str | None] = {}  # the versions that the driver has loaded, by engine


class Board(NamedTuple):
    slots: list[Slot]
    virtual: bool
    has_module: bool | None
    has_firmware: bool | None
    has_kfd: bool | None


class Denial(NamedTuple):
    """SELinux kept a program from a GPU device, under the policy that is still in force."""

    command: str
    domain: str
    device: str


class Windows(NamedTuple):
    """What only a Windows host has to say."""

    gpus_from: Literal["cim", "registry"]  # the registry also lists cards that have been removed
    gpu_order: list[str]
