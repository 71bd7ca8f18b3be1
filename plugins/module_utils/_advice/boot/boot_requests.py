"""A driver's option that the role and a task of the user's own may both ask for. Neither takes away the other's."""

from __future__ import annotations

from typing import Iterable, Mapping

from ..._formats.text.kernel_options import integer
from ..._model.state import Asker, Boot, BootRequest

Requests = Mapping[Asker, BootRequest]


def after(entry: Boot | None, asker: Asker, request: BootRequest | None, base: int) -> Requests:
    """In the order in which they apply, so that the one who asks now gets what it asks for. None withdraws."""
    if request is None and asker == "task":
        return {}
    others = {who: each for who, each in _standing(entry, request, base).items() if who != asker}
    return {**others, asker: request} if request else others


def value(requests: Iterable[BootRequest], base: int) -> int:
    for request in requests:
        base = ((base if request.value is None else request.value) | request.on) & ~request.off
    return base


def is_the_roles(entry: Boot | None) -> bool:
    return entry is not None and "role" in entry.asked


def a_task_decides(entry: Boot | None, bits: int) -> bool:
    request = entry.asked.get("task") if entry else None
    return request is not None and (request.value is not None or bool(request.on & bits))


def _standing(entry: Boot | None, request: BootRequest | None, base: int) -> Requests:
    """An early record does not say who asked. Its value is the asker's if the request gives it, and else a task's."""
    if entry is None or entry.asked:
        return entry.asked if entry else {}
    recorded = integer(entry.value)
    if recorded is None or (request and value([request], base) == recorded):
        return {}
    return {"task": BootRequest(recorded)}
