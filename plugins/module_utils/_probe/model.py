"""The facts. Field names are the keys that users see; docs/facts.md describes them. None means not known."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Container, Literal, NamedTuple, Sequence

from .._formats.errors import Refused
from .._formats.families import FamilyName
from .faults import Fault
from .held_back import Breakable
from .python_records import Pythons
from .records import SYSTEM, Gpu, Scope, Tensile, Verdict
from .rights import Writer
from .state import State, from_stored
from .surroundings import Board, Containers, Denial, OpenCl, Slurm, Windows

SCHEMA = 1
SUBSETS = ("gpus", "installs", "driver", "environment", "access", "workloads")

Layout = Literal["classic", "therock", "distro", "bundled"]
Vendor = Literal["amd", "distro"]
Platform = Literal["rocm", "cuda", "cpu", "opencl", "vulkan"]
# If it cannot run, that is an error, a warning, or only an answer.
Need = Literal["must", "should", "may"]
RestrictionKind = Literal["devices", "proc", "tmp", "home", "ignored"]
Cause = Literal[
    "unknown", "platform", "library", "companion", "switched_off", "closed", "access",
    "runtime", "override", "code", "neighbour", "tensile", "kernels",
]  # fmt: skip
Severity = Literal["error", "warning", "info"]
SubjectKind = Literal["gpu", "workload", "path", "account", "software"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(frozen=True)
class Blas:
    """rocBLAS or hipBLASLt."""

    library: str | None
    kernel_targets: list[str] | None
    tensile: Tensile
    found_as: str | None = None  # the Tensile directory before its links were followed


@dataclass(frozen=True)
class Install:
    """One real directory of ROCm."""

    path: str
    aliases: list[str]
    version: str | None
    layout: Layout
    active: bool
    rocblas: Blas | None
    hipblaslt: Blas | None
    hip_library: str | None
    runtime_version: str | None
    sibling_fallback: bool
    components: dict[str, str | None]
    package: str | None
    compiler: str | None
    device_libs: str | None
    cmake: dict[str, str]
    headers: list[str]
    rocm_smi_bindings: str | None
    alterable: str | None = None  # of the active install: something in it that an ordinary account can change
    protected: bool = False  # it is the active install, and only root can change it
    workload: str | None = None
    leads: bool = False  # on a host that wants no SDK and has none: the program's ROCm that the routes go by
    discovered: bool = False  # of a program that was not listed, so that it has no say in what the roles do
    steered_by: list[Writer] = field(default_factory=list)  # the account whose variables alone lead to it
    on_path: bool | None = None  # on Windows: whether its bin is on PATH

    @property
    def usable(self) -> bool:
        """False for the husk that a removed release leaves."""
        return bool(self.hip_library or self.rocblas)


@dataclass(frozen=True)
class Reference:
    """A link, or a path in a configuration file, that is meant to lead to ROCm."""

    kind: str
    source: str
    target: str
    resolved: str | None


@dataclass(frozen=True)
class Package:
    """An installed package."""

    name: str
    version: str
    vendor: Vendor | None  # None for a package that is not part of ROCm
    configured: bool = True
    needs: list[str] | None = None  # read only while a transaction is open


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
    loaded_by: str | None = None  # where it is blacklisted: the unit or script that loads it all the same


@dataclass(frozen=True)
class Setting:
    """One assignment of a variable."""

    name: str
    value: str | None  # None: the file unsets it
    file: str
    managed: bool
    scope: Scope = SYSTEM


@dataclass(frozen=True)
class Device:
    """A device file."""

    path: str
    present: bool
    gid: int | None = None
    group: str | None = None
    mode: str | None = None
    open_error: str | None = None


@dataclass(frozen=True)
class Account:
    """A user, and the devices closed to them."""

    name: str
    exists: bool
    denied: list[str]
    logs_in: bool = True  # False for the account of a service, which is judged in its unit


@dataclass(frozen=True)
class Framework:
    """A Python package that computes on a GPU, such as PyTorch."""

    name: str
    version: str | None
    platform: Platform
    hip_version: str | None = None


class Group(NamedTuple):
    """A group whose members are to use the GPUs, and the devices that it does not open to them."""

    name: str
    gid: int | None  # None: there is no such group
    denied: list[str]


class Restriction(NamedTuple):
    """A line in a unit that bears on the GPU."""

    kind: RestrictionKind
    line: str
    file: str


class Place(NamedTuple):
    """Where a process gets its account, devices and variables: a login, a unit, or a process that is running."""

    scope: Scope
    account: str | None
    need: Need
    denied: list[str]  # the devices that its account and groups may not open
    restrictions: list[Restriction]
    outdated: str | None = None  # of a running unit: what it started without
    lacks: Sequence[str] = ()  # of the login that asks: the variables and devices that a new one would have


class Answer(NamedTuple):
    """Whether a program will use one GPU in one place."""

    place: Scope
    gpu: str
    runs: bool | None
    cause: Cause | None = None
    why: str = ""
    target: str = ""  # what HIP takes the GPU for


class Program(NamedTuple):
    """A program, or a framework in an environment, as it is loaded in some places."""

    path: str
    name: str
    platform: Platform | None
    targets: list[str]
    libraries: dict[str, str | None]
    faults: list[Fault]
    packages: dict[str, str]  # the versions of the Python packages that bear on it
    places: list[Scope]
    settings: list[Setting]  # what its launcher adds to a place's variables
    closed: dict[str, str]  # for a place that cannot reach it, the folder or line in the way
    answers: list[Answer]
    need: Need = "must"
    framework: Framework | None = None
    is_extension: bool = False  # of PyTorch, which runs without it
    hip_version: str | None = None
    install: str | None = None
    tensile: Tensile | None = None  # where its variables send rocBLAS to another folder than the install's
    has_vulkan: bool = False  # it goes on with Vulkan where ROCm fails
    own_file: str | None = None  # the account's file that its faults come from
    steered_by: Sequence[Writer] = ()  # who had a say in which rocBLAS it loads
    through_run: bool = False  # it is started by `gpulab-rocm run`


@dataclass(frozen=True)
class Workload:
    """A path that was listed or found. The fields before `programs` sum those up."""

    path: str
    platform: Platform | None
    targets: list[str]
    libraries: dict[str, str | None]
    frameworks: list[Framework]
    cmake_packages: list[str]
    hip_version: str | None = None
    install: str | None = None
    rocblas: Blas | None = None
    runs_on: dict[str, bool | None] = field(default_factory=dict)
    typed_as: list[str] = field(default_factory=list)
    programs: list[Program] = field(default_factory=list)

    def is_among(self, typed: Container[str]) -> bool:
        return any(name in typed for name in self.typed_as)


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


class Subject(NamedTuple):
    """What a finding is about."""

    kind: SubjectKind
    name: str


@dataclass(frozen=True)
class Finding:
    """What was seen, and its fix."""

    id: str
    severity: Severity
    subject: str
    message: str
    fix: str
    subject_kind: SubjectKind


@dataclass(frozen=True)
class Facts:
    """All that is known of a host."""

    schema: int
    root: str
    subsets: list[str]
    verdict: Verdict | None
    system: System
    gpus: list[Gpu]
    installs: list[Install]
    references: list[Reference]
    packages: list[Package] | None
    driver: Driver | None
    environment: list[Setting]
    devices: list[Device]
    users: list[Account]
    services: dict[str, bool]
    workloads: list[Workload]
    managed: dict[str, object] | None  # the record as it is stored
    leftovers: list[str]
    findings: list[Finding]
    record_error: str | None = None
    sdk_wanted: bool = True
    places: list[Place] = field(default_factory=list)
    tool_faults: list[Fault] = field(default_factory=list)  # of the active install's own libraries and tools
    opencl: list[OpenCl] = field(default_factory=list)
    board: Board | None = None
    containers: Containers | None = None
    slurm: Slurm | None = None
    denials: list[Denial] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    python: Pythons | None = None
    best_effort: bool = False
    windows: Windows | None = None
    breakable: Breakable | None = None  # None where nothing was looked for

    @cached_property
    def record(self) -> State:
        """For judging. A plan first calls `require_record`, since one that cannot be read looks empty here."""
        return from_stored(self.managed or {})

    def require_record(self) -> None:
        if self.record_error:
            raise Refused(self.record_error)

    @property
    def active(self) -> Install | None:
        return next((install for install in self.installs if install.active and install.usable), None)

    @property
    def routed_by(self) -> Install | None:
        """The install that the routes and the environment are made for."""
        return self.active or next((install for install in self.installs if install.leads), None)

    @property
    def reboot_required(self) -> bool:
        return bool(self.driver and self.driver.reboot_required)

    @property
    def compute_gpus(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.compute]

    @property
    def expects_devices(self) -> bool:
        """A copied tree or a mounted image has no device files, and that says nothing."""
        return self.root == "/" or any(device.present for device in self.devices)

    @property
    def programs(self) -> list[Program]:
        return [program for workload in self.workloads for program in workload.programs]

    @property
    def declared_environments(self) -> list[str]:
        """As they were typed."""
        return [name for each in (self.python.environments if self.python else []) for name in each.declared_as]

    def is_the_hosts(self, install: Install) -> bool:
        """A shared install, or Ollama's in its usual folder: not one that came with a listed or a found program."""
        listed = [workload.path for workload in self.workloads if workload.typed_as]
        return not install.discovered and install.workload not in listed

    def has(self, *subsets: str) -> bool:
        return "all" in self.subsets or all(subset in self.subsets for subset in subsets)
