"""Slurm: the lines that describe a node's GPUs, and which GPUs a job's numbers mean."""

from __future__ import annotations

from collections import Counter
from typing import Sequence

from ..._model.facts import Facts
from ..._model.gpus import Gpu
from ..gpus import runtime


def gres_lines(facts: Facts) -> list[str]:
    """With no Flags, Slurm also sets CUDA_VISIBLE_DEVICES, which HIP then applies on top."""
    node = f"NodeName={facts.slurm.node} " if facts.slurm and facts.slurm.node else ""
    return [f"{node}Name=gpu Type={gpu.gfx or 'amd'} File={path} Flags=amd_gpu_env" for path, gpu in _offered(facts)]


def gres_counts(facts: Facts) -> str:
    """As slurm.conf's `Gres=` has them."""
    counts = Counter(gpu.gfx or "amd" for _path, gpu in _offered(facts))
    return ",".join(f"gpu:{target}:{count}" for target, count in counts.items())


def runtime_indices(facts: Facts, listed: Sequence[str], given: str) -> str:
    """Slurm counts the devices in gres.conf, and ROCm every GPU that it finds, such as an integrated one beside them.

    In a job that is fenced in, both count only those that the job may open.
    """
    found = [path for gpu in runtime.present(facts.gpus) if gpu.runtime_nodes for path in gpu.render_nodes]
    numbered = {str(number): found.index(path) for number, path in enumerate(each for each in listed if each in found)}
    numbers = given.split(",")
    is_understood = all(path.startswith("/dev/dri/renderD") for path in listed) and set(numbers) <= numbered.keys()
    return ",".join(str(numbered[each]) for each in numbers) if is_understood else given


def _offered(facts: Facts) -> list[tuple[str, Gpu]]:
    """A GPU that the host gives up for a better one can still serve a job of its own."""
    gpus = [gpu for gpu in facts.compute_gpus if gpu.route != "none" or gpu.note] or facts.compute_gpus
    return sorted(((path, gpu) for gpu in gpus for path in gpu.render_nodes), key=lambda each: (len(each[0]), each[0]))
