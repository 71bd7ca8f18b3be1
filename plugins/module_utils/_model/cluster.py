"""Containers and Slurm."""

from __future__ import annotations

from typing import Literal, NamedTuple, Sequence

Engine = Literal["docker", "podman", "lxc"]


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
