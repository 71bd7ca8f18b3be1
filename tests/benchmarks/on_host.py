"""The modules on a host with a full rocBLAS, without the controller and ssh."""

from __future__ import annotations

import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

from lab.control import ansible, tensile_path
from lab.hosts import Host, Lab
from unit import binaries
from unit.machine import LIBRARY, Machine

from .figures import medians, ratio, show


def payload(lab: Lab, host: Host, name: str, **options: Any) -> str:
    """The command that runs a module just as Ansible sent it."""
    host.sh("rm -rf ~/.ansible/tmp")
    ansible(
        "ansible",
        host.name,
        "-i",
        lab.inventory,
        "-m",
        name,
        "-a",
        json.dumps(options) if options else "",
        ANSIBLE_KEEP_REMOTE_FILES="1",
    ).ok()
    host.sh(f"mv ~/.ansible/tmp/*/AnsiballZ_* /root/payload-{name}")
    return f"python3 /root/payload-{name}"


def measure(host: Host, command: str, preparation: str = ":", rounds: int = 9) -> list[float]:
    return list(
        json.loads(host.sh(shlex.join(["python3", "/lab/guest/measure.py", str(rounds), preparation, command])))
    )


def modules(lab: Lab, host: Host) -> None:
    path = tensile_path(lab)
    ping, _memory = measure(host, payload(lab, host, "ping"))
    seconds, memory = measure(host, payload(lab, host, "gpulab.rocm.rocm_facts"))
    ratio("rocm_facts against ping, on the host", seconds, ping, None)
    show("  ms beyond what any module takes to start", (seconds - ping) * 1000, 200)
    show("  peak MB", memory, 60)

    retarget = payload(lab, host, "gpulab.rocm.tensile_library", path=path, gfx="gfx1031")
    seconds, memory = measure(host, retarget, f"rm -r {path}/gfx1031; sync", 5)
    by_hand = f"cp {path}/*gfx1030* {path}/*_fallback.dat /var/copy && sha256sum /var/copy/* && sync /var/copy/*"
    plain, _memory = measure(host, by_hand, "rm -rf /var/copy; mkdir /var/copy; sync", 5)
    ratio("retargeting gfx1030 against cp, sha256sum and sync", seconds, plain, 2)
    show("  peak MB", memory, 100)
    show("  no change: ms beyond what any module takes to start", (measure(host, retarget)[0] - ping) * 1000, 100)


def growth() -> None:
    with tempfile.TemporaryDirectory() as folder:
        installs, files = (
            [Machine(Path(folder, f"{kind}{size}")).gpus("gfx1030") for size in (1, 10)] for kind in "if"
        )
        for size, many_installs, many_files in zip((1, 10), installs, files, strict=True):
            for index in range(5 * size):
                many_installs.rocm(f"6.4.{index}")
            many_files.rocm().files(LIBRARY, {f"TensileLibrary_{index}_gfx900.co": b"" for index in range(1000 * size)})
            many_files.files("/srv/app", {f"lib{index}.so": binaries.elf(["gfx1030"]) for index in range(200 * size)})
            many_files.ask(workloads=["/srv/app"])
        ratio("facts: 50 installs against 5", *medians(9, installs[1].facts, installs[0].facts), 10)
        ratio("facts: 12,000 files against 1,200", *medians(9, files[1].facts, files[0].facts), 10)
