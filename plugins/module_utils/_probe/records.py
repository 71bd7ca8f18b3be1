"""The part of the facts that tensile_library needs too. It stands apart because defining a dataclass is slow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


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
    route: str | None = None
    donor: str | None = None
    route_applied: bool = False
    runs_as: str | None = None
    verdict: str | None = None
    container: dict[str, Any] | None = None


@dataclass(frozen=True)
class Coverage:
    """One target's Tensile set."""

    complete: bool | None
    tuned: bool | None
    origin: str
    missing: list[str]
    lazy: bool = False
    source: str | None = None
    stale: bool = False
    superseded: bool = False


@dataclass(frozen=True)
class Tensile:
    """A Tensile directory."""

    path: str | None
    targets: dict[str, Coverage] | None


def plain(value: Any) -> Any:
    """Dicts and lists for a module's result. Bytes that are not UTF-8 become U+FFFD, which JSON can carry."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="surrogateescape").decode(errors="replace")
    if hasattr(value, "__dataclass_fields__"):
        value = vars(value)
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value
