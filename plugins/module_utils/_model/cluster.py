"""Containers and Slurm."""

from __future__ import annotations

from typing import Literal, Mapping, NamedTuple, Sequence

Engine = Literal["docker", "podman", "lxc"]


class EngineRow(NamedTuple):
    programs: tuple[str, ...]  # each tells its version
    marks: tuple[str, ...] = ()  # other paths that show it to be installed
    reads_our_cdi: tuple[int, ...] = ()  # since this version: CDI 0.5.0, the first with names that start with a digit
    reads_groups: tuple[int, ...] = ()  # CDI 0.7.0. An older engine refuses the whole spec for that field


ENGINES = {
    "docker": EngineRow(
        ("/usr/local/bin/dockerd", "/usr/bin/dockerd", "/usr/sbin/dockerd", "/snap/bin/docker"),
        marks=("/opt/docker-desktop",),
        reads_our_cdi=(25,),
        reads_groups=(26, 1),
    ),
    "podman": EngineRow(
        ("/usr/local/bin/podman", "/usr/bin/podman", "/usr/sbin/podman"), reads_our_cdi=(4, 3), reads_groups=(5, 1)
    ),
    "lxc": EngineRow(("/usr/bin/lxc-start", "/usr/bin/incus"), marks=("/etc/pve/lxc",)),
    "apptainer": EngineRow(("/usr/bin/apptainer", "/usr/bin/singularity")),
    "kubernetes": EngineRow((), marks=("/var/lib/kubelet",)),
}


class CdiDevice(NamedTuple):
    name: str
    nodes: Sequence[str]
    group_ids: Sequence[int]
    variables: Mapping[str, str]
    excludes: Sequence[str] = ()  # the devices with a GPU that its override would reach, and must not


class Guest(NamedTuple):
    """A container, as it is configured."""

    engine: Engine
    name: str
    file: str
    image: str
    devices: list[str]
    variables: dict[str, str]
    allowed_majors: list[str] | None = None  # of LXC, where /dev/kfd is mounted in and so needs a rule
    asks_for_nvidia: bool = False
    has_our_variables: bool = False  # by a CDI device of the collection's


class Containers(NamedTuple):
    engines: list[str]
    guests: list[Guest]
    kfd_major: str | None
    has_crun: bool
    rootless_accounts: list[str]  # of those named, the ones with subordinate ids
    desktop_accounts: list[str]  # of those named, the ones whose docker command talks to Docker Desktop
    stale_specs: dict[str, str]  # a CDI spec, and a GPU device in it that is gone
    our_spec_overrides: bool = False


class Gres(NamedTuple):
    """A line of gres.conf that applies to this node. Keys are in lower case."""

    number: int
    settings: dict[str, str]
    stray_words: list[str]


class Slurm(NamedTuple):
    gres_file: str
    lines: list[Gres]
    absent_devices: list[str]
    device_count: int | None
    declared_count: int | None  # in slurm.conf
    fences_devices: bool
    has_rsmi_plugin: bool | None
    has_rsmi_library: bool
    copies_the_mask: str | None  # a prolog that gives HIP the numbers in ROCR_VISIBLE_DEVICES
    gres_is_closed: bool = False
    node: str | None = None
    task_prolog: str | None = None
    serves_jobs: bool | None = None  # the TaskProlog asks the command for each job's variables
    named: Sequence[str] = ()  # the collection's files that Slurm's configuration names
    provided: Sequence[str] = ()  # those that are there
    has_other_nodes: bool = False

    @property
    def spreads_variables(self) -> bool:
        """Whether a job would take a login's variables to another node, and keep them there."""
        return self.has_other_nodes and self.serves_jobs is False
