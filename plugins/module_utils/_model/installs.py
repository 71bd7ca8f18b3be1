"""The ROCm on a host: its installs and packages, and what leads to them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Optional

from .._formats.families import Vendor
from .._formats.locks import Lock
from .tensile import Tensile
from .writer import Writer

Layout = Literal["classic", "therock", "distro", "bundled"]


@dataclass(frozen=True)
class Blas:
    """rocBLAS or hipBLASLt."""

    library: str | None
    kernel_targets: list[str] | None
    tensile: Tensile
    found_as: str | None = None  # the Tensile directory before its links were followed


class CrossLink(NamedTuple):
    """A link in one install that leads into another, or through it."""

    path: str
    target: str
    into: str
    kind: Literal["file", "folder", "broken"]

    @property
    def works(self) -> bool:
        return self.kind != "broken"


@dataclass(frozen=True)
class Install:
    """One real directory of ROCm."""

    path: str
    aliases: list[str]
    version: str | None
    layout: Layout
    active: bool
    rocblas: Blas | None
    hipblaslt: Blas | None = None
    hip_library: str | None = None
    runtime_version: str | None = None
    sibling_fallback: bool = False
    components: dict[str, str | None] = field(default_factory=dict)
    package: str | None = None
    compiler: str | None = None
    device_libs: str | None = None
    cmake: dict[str, str] = field(default_factory=dict)
    headers: list[str] = field(default_factory=list)
    rocm_smi_bindings: str | None = None
    # Something in it that an ordinary account can change. Looked for only if it is active or `is_shared_in_opt`.
    alterable: str | None = None
    workload: str | None = None
    leads: bool = False  # on a host that wants no SDK and has none: the program's ROCm that the routes go by
    discovered: bool = False  # of a program that was not listed, so that it has no say in what the roles do
    steered_by: list[Writer] = field(default_factory=list)  # the account whose variables alone lead to it
    on_path: bool | None = None  # on Windows: whether its bin is on PATH
    links: list[CrossLink] = field(default_factory=list)  # the first of each kind into each other install
    unsearched: str | None = None  # why it may have more of those
    incomplete_miopen: str | None = None  # its MIOpen, if that lacks the Winograd kernels

    @property
    def protected(self) -> bool:
        """Whether it is the active install, and only root can change it."""
        return self.active and self.alterable is None

    @property
    def is_shared_in_opt(self) -> bool:
        """Whether it is a whole ROCm in /opt that belongs to no one program, so that people can choose it."""
        return self.usable and not self.workload and self.path.startswith("/opt/")

    @property
    def usable(self) -> bool:
        """False for the husk that a removed release leaves."""
        return bool(self.hip_library or self.rocblas)


class Module(NamedTuple):
    """The environment module rocm/VERSION."""

    version: str
    path: str
    device_libs: Optional[str] = None  # where clang does not find them by itself
    is_default: bool = False


PLAIN_PATH = r"(?a)/[\w./+-]*"  # it means the same in Tcl, in a shell and on a search path


@dataclass(frozen=True)
class Reference:
    """A link, or a path in a configuration file, that is meant to lead to ROCm."""

    kind: str
    source: str
    target: str
    resolved: str | None
    variable: str | None = None  # the one that names it


@dataclass(frozen=True)
class Package:
    """An installed package."""

    name: str
    version: str
    vendor: Vendor | None  # None for a package that is not part of ROCm
    configured: bool = True
    needs: list[str] | None = None  # read only while a transaction is open


class Locks(NamedTuple):
    """What the package manager is not to change, whoever asked for that."""

    tool: Literal["apt", "dnf4", "dnf5", "zypper"] | None  # None where no package can be held
    found: list[Lock]
