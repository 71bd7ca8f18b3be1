"""The part of the facts that tensile_library needs too. It stands apart because defining a dataclass is slow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Route = Literal["native", "fallback", "override", "tensile", "none"]
Verdict = Literal["ready", "degraded", "blocked", "no_gpu"]
Origin = Literal["package", "managed", "foreign"]
ScopeKind = Literal["system", "user", "service", "script", "process"]


class Scope(NamedTuple):
    """Whom a setting reaches. The facts show it as text, such as `user:ada`."""

    kind: ScopeKind
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}" if self.name else self.kind

    @property
    def is_one_program(self) -> bool:
        return self.kind in ("service", "script", "process")


SYSTEM = Scope("system")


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
    name: str
    gfx: str | None
    integrated: bool
    driver: str | None
    kfd_nodes: list[int] | None
    compute_units: int | None
    vram_bytes: int | None
    vram_used_bytes: int | None
    gtt_bytes: int | None
    render_nodes: list[str]
    runtime_nodes: list[int]
    uuid: str | None
    sramecc: bool | None
    mes_firmware: int | None
    # Filled in by the advice.
    compute: bool = False
    note: str | None = None
    route: Route | None = None
    donor: str | None = None
    route_applied: bool = False
    runs_as: str | None = None
    verdict: Verdict | None = None
    container: Container | None = None

    @property
    def works_as_it_is(self) -> bool:
        return self.route == "native" or self.route == "fallback"

    @property
    def has_route(self) -> bool:
        return self.route is not None and self.route != "none"


@dataclass(frozen=True)
class Coverage:
    """One target's Tensile set."""

    complete: bool | None
    tuned: bool | None
    origin: Origin
    missing: list[str]
    lazy: bool = False
    source: str | None = None
    stale: bool = False
    superseded: bool = False
    made_for: str | None = None  # of a folder of ours: the rocBLAS version that it was added to
    # Only of a target whose tuned kernels are suspect:
    digest: str | None = None  # changes with those kernels and with their rocBLAS
    changed: int | None = None  # when a name in the Tensile directory last came or went, in seconds since 1970


@dataclass(frozen=True)
class Tensile:
    """A Tensile directory."""

    path: str | None
    targets: dict[str, Coverage] | None


def target_folder(path: str, target: str) -> str:
    """In a Tensile directory on Linux or on Windows."""
    return path + _separator(path) + target


def split_target_folder(folder: str) -> tuple[str, str]:
    path, _between, target = folder.rpartition(_separator(folder))
    return path, target


def _separator(path: str) -> str:
    return "/" if path.startswith("/") else "\\"


def plain(value: object) -> Any:
    """Dicts and lists for a module's result. Bytes that are not UTF-8 become U+FFFD, which JSON can carry."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="surrogateescape").decode(errors="replace")
    if isinstance(value, Scope):
        return plain(str(value))
    fields = getattr(value, "__dataclass_fields__", None) or getattr(value, "_fields", None)
    if fields:
        return {name: plain(getattr(value, name)) for name in fields}
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value
