"""What a Slurm node is told about its GPUs, and whether its jobs get their variables."""

from __future__ import annotations

import posixpath
import re

from ..._formats.text.slurm import gpu_counts
from ..._model.cluster import Slurm
from ..._model.managed import GRES_LINES, MARK, TASK_PROLOG
from ..sdk import loader
from ..sdk.linking import Files, Linker
from . import slurm_conf, slurmd

_COPIES_THE_MASK = re.compile(
    r"^[^#\n]*export (?:HIP|CUDA)_VISIBLE_DEVICES=[\"']?\$\{?ROCR_VISIBLE_DEVICES", re.MULTILINE
)
_RUNS_OUR_PROLOG = re.compile(rf"^[^#\n]*{TASK_PROLOG}", re.MULTILINE)
_RUNS_THE_COMMAND = re.compile(rf"^[^#\n]*{MARK}\W+env\b", re.MULTILINE)


def probe(files: Files) -> Slurm:
    host = files.host
    for path, writers in slurmd.configurations(host).items():
        with host.on_the_word_of(writers):
            if path.endswith("/slurm.conf") and host.exists(path):
                return _probe_folder(files, posixpath.dirname(path))
    return _probe_folder(files, slurm_conf.folder(host))


def _probe_folder(files: Files, folder: str) -> Slurm:
    host, node = files.host, slurm_conf.node_name(files.host)
    lines = slurm_conf.gpu_lines(host, folder, node)
    devices = slurm_conf.devices(lines)
    main, cgroup = (slurm_conf.settings(host, f"{folder}/{name}.conf", node) for name in ("slurm", "cgroup"))
    counts = [count for _kind, count in gpu_counts(main.get("gres", ""))]
    prolog, script = slurm_conf.task_prolog(host, folder, node)
    named = [TASK_PROLOG] if prolog == TASK_PROLOG or _RUNS_OUR_PROLOG.search(script or "") else []
    if any(GRES_LINES in line.stray_words for line in lines):
        named.append(GRES_LINES)
    serves_jobs = TASK_PROLOG in named or bool(_RUNS_THE_COMMAND.search(script or ""))
    is_known = host.read(f"{folder}/slurm.conf", private=True) is not None and script is not None
    plugins = host.glob(*(f"{top}/slurm*/gpu_*.so" for top in (*loader.SYSTEM_FOLDERS, "/usr/local/lib")))
    return Slurm(
        gres_file=f"{folder}/gres.conf",
        lines=lines,
        absent_devices=[name for name in devices if not host.exists(name)][:8],
        device_count=len(devices) or None,
        declared_count=sum(counts) if counts else None,
        fences_devices=cgroup.get("constraindevices", "").lower() == "yes",
        has_rsmi_plugin=any(each.endswith("/gpu_rsmi.so") for each in plugins) if plugins else None,
        has_rsmi_library=bool(
            files.of_system("librocm_smi64.so")
            or files.first("librocm_smi64.so", files.configured)
            or _is_linked(files, plugins)
        ),
        copies_the_mask=prolog if _COPIES_THE_MASK.search(script or "") else None,
        gres_is_closed=f"{folder}/gres.conf" in host.problems,
        node=node,
        task_prolog=prolog,
        serves_jobs=serves_jobs if serves_jobs or is_known else None,
        named=named,
        has_other_nodes=slurm_conf.has_other_nodes(host, folder, node),
        provided=host.glob(TASK_PROLOG, GRES_LINES),
    )


def _is_linked(files: Files, plugins: list[str]) -> bool:
    """Whether the plugin itself leads to the library."""
    binaries = filter(None, (files.read(each) for each in plugins if each.endswith("/gpu_rsmi.so")))
    return any(
        "librocm_smi64" in each.name for plugin in binaries for each in Linker(files, {}).open([plugin]).binaries
    )
