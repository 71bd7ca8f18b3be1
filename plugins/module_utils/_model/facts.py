"""The facts. Field names are the keys that users see; docs/facts.md describes them. None means not known."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from .._formats.errors import Refused
from .findings import CRASH, Finding
from .gpus import Basis, Gpu, Verdict
from .health.incidents import Incident, KernelLog
from .machine import Board, Denial, Driver, System, Windows
from .places import OUR_SETTINGS, Account, Device, Group, IgnoredLine, Place, Setting
from .policy import WantedSdk
from .state import State, from_stored

if TYPE_CHECKING:  # making types takes time, and `run` and `status` use few of them
    from .cluster import Containers, Slurm
    from .history.snapshots import Change
    from .installs import Install, Locks, Package, Reference
    from .programs import Breakable, Fault, OpenCl, Program, Trial, Workload
    from .python import Pythons

SCHEMA = 1
SUBSETS = ("gpus", "installs", "driver", "environment", "access", "workloads")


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
    slurm_wanted: bool = True
    named_sdk: WantedSdk | None = None
    locks: Locks | None = None
    places: list[Place] = field(default_factory=list)
    ignored_lines: list[IgnoredLine] = field(default_factory=list)
    tool_faults: list[Fault] = field(default_factory=list)  # of the active install's own libraries and tools
    opencl: list[OpenCl] = field(default_factory=list)
    board: Board | None = None
    containers: Containers | None = None
    slurm: Slurm | None = None
    denials: list[Denial] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    python: Pythons | None = None
    best_effort: bool = False
    homes_unsearched: bool = False  # there are homes, and programs were not looked for in them
    windows: Windows | None = None
    breakable: Breakable | None = None  # None where nothing was looked for
    not_known: list[str] = field(default_factory=list)  # keys that a crash has cost; inside, they look empty
    basis: Basis = "predicted"  # of the verdict
    trials: list[Trial] = field(default_factory=list)
    connected_as: str | None = None
    tester_uids: dict[str, int] = field(
        default_factory=dict
    )  # of that account and those named for trials, where they exist
    incidents: list[Incident] | None = None  # the oldest first
    kernel_log: KernelLog | None = None
    missing_gpus: dict[str, str] = field(default_factory=dict)  # by its address, the target of each card that is gone
    failed_services: dict[str, str] = field(default_factory=dict)  # of those listed, each with systemd's result
    awaiting_restart: list[str] = field(default_factory=list)  # they were started before we changed their settings
    last_passed: str | None = None  # when the smoke test last passed as a whole
    recent_changes: list[Change] | None = None  # the likeliest to do harm first

    @staticmethod
    def late_types() -> dict[str, object]:
        """For `field_types`: what the fields name, and this file does not import as it runs."""
        from . import cluster, installs, programs, python
        from .history import snapshots

        modules = (cluster, installs, programs, python, snapshots)
        return {name: kind for module in modules for name, kind in vars(module).items() if name not in globals()}

    @cached_property
    def record(self) -> State:
        """For judging. A plan first calls `require_record`, since one that cannot be read looks empty here."""
        return from_stored(self.managed or {})

    def require_record(self) -> None:
        if self.record_error:
            raise Refused(self.record_error)

    def require_known(self) -> None:
        """Comes before any change that goes by the facts."""
        if self.not_known:
            crash = next(each for each in self.findings if each.id == CRASH)
            raise Refused(f"{crash.message} No change is made on such facts. {crash.fix}")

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
    def rebooted_in_vain(self) -> bool:
        return bool(self.driver and self.driver.boot and self.driver.boot.rebooted_in_vain)

    @property
    def compute_gpus(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.compute]

    @property
    def watched_gpus(self) -> list[Gpu]:
        return [gpu for gpu in self.compute_gpus if gpu.health]

    @property
    def tested_gpus(self) -> list[Gpu]:
        return [gpu for gpu in self.compute_gpus if gpu.last_test]

    @property
    def outdated_services(self) -> dict[str, str]:
        """Each with what it started without."""
        by_their_variables = {place.scope.name: place.outdated for place in self.places if place.outdated}
        return {**dict.fromkeys(self.awaiting_restart, OUR_SETTINGS), **by_their_variables}

    @property
    def can_compute(self) -> bool:
        return any(gpu.kfd_nodes for gpu in self.compute_gpus)

    @property
    def expects_devices(self) -> bool:
        """A copied tree or a mounted image has no device files, and that says nothing."""
        return self.root == "/" or any(device.present for device in self.devices)

    @property
    def programs(self) -> list[Program]:
        return [program for workload in self.workloads for program in workload.programs]

    @property
    def incomplete_miopens(self) -> list[str]:
        return [install.incomplete_miopen for install in self.installs if install.incomplete_miopen]

    @property
    def uses_opencl(self) -> bool:
        return bool(self.opencl) or any(program.platform == "opencl" for program in self.programs)

    @property
    def declared_environments(self) -> list[str]:
        """As they were typed."""
        return [name for each in (self.python.environments if self.python else []) for name in each.declared_as]

    def is_the_hosts(self, install: Install) -> bool:
        """A shared install, or Ollama's in its usual folder: not one that came with a listed or a found program."""
        listed = [workload.path for workload in self.workloads if workload.typed_as]
        return not install.discovered and install.workload not in listed

    def has(self, *subsets: str) -> bool:
        """Whether they were asked for, and gathered."""
        is_asked = "all" in self.subsets or all(subset in self.subsets for subset in subsets)
        return is_asked and self.knows(*("devices" if subset == "access" else subset for subset in subsets))

    def knows(self, *keys: str) -> bool:
        return not any(key in self.not_known for key in keys)


def blank(root: str, subsets: list[str]) -> Facts:
    """The facts before anything is gathered."""
    return Facts(
        schema=SCHEMA,
        root=root,
        subsets=subsets,
        verdict=None,
        system=System(
            distribution=None,
            version=None,
            codename=None,
            family=None,
            kernel=None,
            boot_id=None,
            memory_bytes=None,
            container=False,
            wsl=False,
            scheduler=None,
            other_discrete_gpu=False,
            gcc=None,
            cxx_headers=None,
            amd_apt_sources=[],
            amd_apt_pinned=False,
        ),
        gpus=[],
        installs=[],
        references=[],
        packages=None,
        driver=None,
        environment=[],
        devices=[],
        users=[],
        services={},
        workloads=[],
        managed=None,
        leftovers=[],
        findings=[],
    )
