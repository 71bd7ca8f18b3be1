"""The Container Device Interface: a device for each GPU and one for all, with and without the variables."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, Sequence

from .._probe.accounts import KFD
from .._probe.managed import CDI_PLAIN
from .._probe.model import Facts
from .._probe.records import Gpu
from .._probe.state import Choices
from . import isa, runtime
from .environment import environment


class CdiDevice(NamedTuple):
    name: str
    nodes: list[str]
    group_ids: list[int]
    variables: dict[str, str]


def devices(facts: Facts, choices: Choices) -> list[CdiDevice]:
    """Only the compute GPUs are numbered. A spec's variables beat `-e`, so each device has a twin without them."""
    gpus = [gpu for gpu in runtime.present(facts.gpus) if gpu.compute and gpu.runtime_nodes]
    if not gpus:
        return []
    usual = {gpu.gfx or "": donor for gpu in gpus if (donor := isa.usual_donor(gpu.gfx))}
    choices = choices._replace(passes_as={**usual, **choices.passes_as})
    sets = {**{str(number): [gpu] for number, gpu in enumerate(gpus)}, "all": gpus}
    found = [_device(facts, name, given, choices) for name, given in sets.items()]
    return [*found, *(each._replace(name=f"{each.name}{CDI_PLAIN}", variables={}) for each in found)]


def _device(facts: Facts, name: str, given: Sequence[Gpu], choices: Choices) -> CdiDevice:
    nodes = [KFD, *(path for gpu in given for path in gpu.render_nodes)]
    inside = _renumbered(facts, given)
    return CdiDevice(
        name=name,
        nodes=nodes,
        group_ids=sorted({each.gid for each in facts.devices if each.path in nodes and each.gid}),
        variables=environment(replace(facts, gpus=inside), inside, [], choices, {}).variables,
    )


def _renumbered(facts: Facts, given: Sequence[Gpu]) -> list[Gpu]:
    """The runtime numbers the GPUs whose devices it finds, after the CPU nodes."""
    number, found = min(node for gpu in facts.gpus for node in gpu.runtime_nodes), []
    for gpu in given:
        found.append(replace(gpu, runtime_nodes=list(range(number, number + len(gpu.runtime_nodes)))))
        number += len(gpu.runtime_nodes)
    return found
