"""Whether each card is awake, and the sensors and link of those that are."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..._model.health.sensors import NO_ANSWER, CardState, Health
from ..fs.host import Host
from ..machine import gpus
from .device_files import DeviceFiles

_SECONDS = 2.0
_WORTH_READING = {"hwmon", "pp_dpm_pcie", "power_dpm_force_performance_level", "max_link_width", "ras"}
# By power/runtime_status, which takes no lock and wakes nothing.
_STATES: dict[str | None, CardState] = {
    "active": "awake",
    "unsupported": "awake",  # the card never sleeps
    None: "awake",  # nor does any under a kernel without power management
    "suspending": "asleep",
    "suspended": "asleep",
    "resuming": "asleep",
    "error": "wake_failed",
}


def add_to(host: Host, facts: Facts) -> Facts:
    wanted = [gpu for gpu in facts.gpus if gpu.driver == "amdgpu" and gpu.health != NO_ANSWER]
    folders = {gpu.pci: gpus.device_folder(host, gpu.pci) for gpu in wanted}
    cards = {pci: DeviceFiles(host, folder) for pci, folder in folders.items() if folder}
    health = {pci: Health(_state(card)) for pci, card in cards.items()}
    awake = [gpu for gpu in facts.gpus if gpu.pci in cards and health[gpu.pci].state == "awake"]
    with_sensors = [gpu for gpu in awake if _WORTH_READING.intersection(host.names(cards[gpu.pci].folder))]
    if with_sensors:
        health.update(_read_in_time(host, with_sensors, cards))
    return replace(facts, gpus=[replace(gpu, health=health.get(gpu.pci, gpu.health)) for gpu in facts.gpus])


def _state(card: DeviceFiles) -> CardState:
    return _STATES.get(card.text("power/runtime_status"), "unknown")


def _read_in_time(host: Host, wanted: list[Gpu], cards: dict[str, DeviceFiles]) -> dict[str, Health]:
    from ..fs import abreast
    from . import card_sensors

    def read(gpu: Gpu) -> Health:
        """A card may have fallen asleep while others were read, or have turned the reads away for that reason."""
        card = cards[gpu.pci]
        health = card_sensors.read(card, gpu.integrated) if _state(card) == "awake" else Health("unknown")
        state = _state(card)
        return health if state == "awake" else Health(state)

    answers = abreast.answers_about(host, _SECONDS, {gpu.pci: partial(read, gpu) for gpu in wanted})
    return {gpu.pci: answers.get(gpu.pci, NO_ANSWER) for gpu in wanted}
