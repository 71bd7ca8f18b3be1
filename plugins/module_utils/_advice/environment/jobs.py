"""Slurm: the lines that describe a node's GPUs, and which GPUs a job's numbers mean."""

from __future__ import annotations

from collections import Counter
from typing import Mapping, Sequence

from ..._model.cluster import Gres, GresGpu
from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..gpus import runtime


def gres_lines(facts: Facts) -> list[str]:
    """With no Flags, Slurm also sets CUDA_VISIBLE_DEVICES, which HIP then applies on top."""
    node = f"NodeName={facts.slurm.node} " if facts.slurm and facts.slurm.node else ""
    return [f"{node}Name=gpu Type={gpu.gfx or 'amd'} File={path} Flags=amd_gpu_env" for path, gpu in _offered(facts)]


def node_settings(facts: Facts) -> str:
    """For this node's line in slurm.conf. The features let a job ask for a kind of card with --constraint."""
    counts = Counter(gpu.gfx or "amd" for _path, gpu in _offered(facts))
    gres = ",".join(f"gpu:{target}:{count}" for target, count in counts.items())
    return f"Gres={gres} Features={','.join(counts)}"


def gres_file(facts: Facts) -> list[str]:
    lines = gres_lines(facts)
    return [f"# On this node's line in slurm.conf: {node_settings(facts)}", *lines] if lines else []


def handed_out(gres: Gres, declared: Mapping[str, int]) -> list[GresGpu]:
    """The listed GPUs that Slurm takes, in the order of its numbers: each kind in `Gres=` takes the next of that kind."""
    taken: list[GresGpu] = []
    for kind, count in declared.items():
        taken += [gpu for gpu in gres.gpus if kind.lower() in ("", gpu.kind) and gpu not in taken][:count]
    return taken


def numbered(gres: Gres, declared: Mapping[str, int] | None) -> list[str] | None:
    """The render node that each of Slurm's numbers means. None unless every declared GPU has exactly one.

    With AutoDetect it goes by what it finds, which is not known here. `Gres=` cannot reorder GPUs of one kind.
    """
    if declared is None:
        declared = {"": len(gres.gpus)} if len({gpu.kind for gpu in gres.gpus}) == 1 else {}
    gpus = handed_out(gres, declared)
    nodes = [[path for path in gpu.files if path.startswith("/dev/dri/renderD")] for gpu in gpus]
    is_whole = len(gpus) == sum(declared.values()) and all(len(paths) == 1 for paths in nodes)
    is_numbered = gres.autodetect == "off" and runtime.ROCR_VISIBLE in gres.variables
    return [paths[0] for paths in nodes] if is_whole and is_numbered else None


def runtime_indices(facts: Facts, listed: Sequence[str], given: str, allotted: str) -> str:
    """Slurm counts the devices in gres.conf, and ROCm every GPU that it finds, such as an integrated one beside them.

    `allotted` has the job's GPUs by the node's numbers. In a job that is fenced in, `given` and ROCm count only those.
    Where ROCm finds neither all nor just those, a change could lead to another job's GPU, so none is made.
    """
    gpus = [gpu for gpu in facts.gpus if gpu.runtime_nodes]
    found = [path for _node, path in sorted(pair for gpu in gpus for pair in zip(gpu.runtime_nodes, gpu.render_nodes))]
    in_reach = [path for path in listed if path in found]
    own = [path for number, path in enumerate(listed) if str(number) in allotted.split(",")]
    indices = {str(number): str(found.index(path)) for number, path in enumerate(in_reach)}
    is_whole = all(len(gpu.runtime_nodes) == len(gpu.render_nodes) for gpu in gpus) and in_reach in (list(listed), own)
    numbers = given.split(",")
    return ",".join(indices[number] for number in numbers) if is_whole and set(numbers) <= indices.keys() else given


def _offered(facts: Facts) -> list[tuple[str, Gpu]]:
    """A GPU that the host gives up for a better one can still run a job of its own."""
    gpus = [gpu for gpu in facts.compute_gpus if gpu.route != "none" or gpu.note] or facts.compute_gpus
    return sorted(((path, gpu) for gpu in gpus for path in gpu.render_nodes), key=lambda each: (len(each[0]), each[0]))
