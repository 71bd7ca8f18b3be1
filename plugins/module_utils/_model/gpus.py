"""A GPU, and how it is routed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .health.last_test import LastTest
from .health.sensors import Health, Holder

KFD = "/dev/kfd"
Route = Literal["native", "fallback", "override", "tensile", "none"]
Verdict = Literal["ready", "degraded", "blocked", "no_gpu"]
Basis = Literal["predicted", "tried"]


class Container(NamedTuple):
    """What a container needs to get one GPU alone."""

    devices: list[str]
    group_ids: list[int]
    runtime_nodes: list[int]
    environment: dict[str, str]


@dataclass(frozen=True)
class Gpu:
    """One physical card."""

    pci: str
    device_id: str
    name: str  # the one on its box where that is known, else its chip's
    gfx: str | None
    integrated: bool
    driver: str | None = None
    kfd_nodes: list[int] | None = None
    compute_units: int | None = None
    vram_bytes: int | None = None
    vram_used_bytes: int | None = None
    gtt_bytes: int | None = None
    render_nodes: list[str] = field(default_factory=list)
    runtime_nodes: list[int] = field(default_factory=list)
    uuid: str | None = None
    sramecc: bool | None = None
    mes_firmware: int | None = None
    noretry: bool | None = None  # amdgpu's option. None leaves it to each chip's default
    health: Health | None = None
    holders: list[Holder] | None = None
    last_test: LastTest | None = None
    chip: str | None = None
    # Filled in by the advice.
    compute: bool = False
    note: str | None = None
    route: Route | None = None
    donor: str | None = None
    route_applied: bool = False
    runs_as: str | None = None
    verdict: Verdict | None = None
    container: Container | None = None
    basis: Basis = "predicted"  # of its verdict

    @property
    def kind(self) -> str:
        """For messages: its target, or its name where that is not known."""
        return self.gfx or self.name

    @property
    def works_as_it_is(self) -> bool:
        return self.route == "native" or self.route == "fallback"

    @property
    def has_route(self) -> bool:
        return self.route is not None and self.route != "none"
