"""Who has each card."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Callable, Dict, Iterable, Tuple

from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.health.sensors import Holder
from ..fs.host import Host
from ..machine import holders
from ..places import processes
from . import drm_clients

_SECONDS = 1.0  # DRM takes a lock of the card's to count a client's memory, and a directory server may not answer
_Held = Dict[Tuple[str, int], Holder]  # by the card's address and the process's number


def add_to(host: Host, facts: Facts) -> Facts:
    kfd_pids, container = host.names(processes.KFD_CLIENTS, private=True), facts.system.container

    def through_kfd() -> _Held:
        return _by_process(host, holders.kfd_clients(host, facts.gpus), with_names=not container)

    def through_drm() -> _Held:
        return _by_process(host, drm_clients.find(host, set() if container else set(kfd_pids), _SECONDS / 2))

    readings = {"kfd": through_kfd, "drm": through_drm}
    found = _in_time(host, readings) if kfd_pids or processes.pids(host) else {"kfd": {}}
    return replace(facts, gpus=[replace(gpu, holders=_of_card(gpu, found)) for gpu in facts.gpus])


def _in_time(host: Host, readings: dict[str, Callable[[], _Held]]) -> dict[str, _Held]:
    """The children's problems stay with them. A process that ends or is hidden is no failure of the host's."""
    from ..fs import abreast

    return abreast.answers_about(host, _SECONDS, readings)


def _by_process(host: Host, uses: Iterable[holders.Use], with_names: bool = True) -> _Held:
    accounts: dict[int, str] = {}

    @lru_cache(maxsize=None)
    def named(pid: str) -> Holder:
        process = processes.status(host, pid) if with_names else None
        if not process:
            return Holder(int(pid), None, None, 0)
        if process.uid not in accounts:
            accounts[process.uid] = holders.account_of(host, process)
        return Holder(int(pid), accounts[process.uid], process.name, 0)

    held: _Held = {}
    for use in uses:
        holder = held.get((use.pci, int(use.pid))) or named(use.pid)
        held[use.pci, holder.pid] = holder._replace(vram_bytes=holder.vram_bytes + use.vram_bytes)
    return held


def _of_card(gpu: Gpu, found: dict[str, _Held]) -> list[Holder] | None:
    """The largest first. DRM's count of a process includes KFD's, so the larger of the two stands."""
    if gpu.driver != "amdgpu" or gpu.kfd_nodes is None or "kfd" not in found:
        return None
    on_it = (holder for held in found.values() for (pci, _pid), holder in held.items() if pci == gpu.pci)
    by_pid = {holder.pid: holder for holder in sorted(on_it, key=lambda holder: holder.vram_bytes)}
    return sorted(by_pid.values(), key=lambda holder: (-holder.vram_bytes, holder.pid))
