"""Findings about container engines, and about containers that are meant to use a GPU."""

from __future__ import annotations

import re
from typing import Iterator

from ..._formats import gfx
from ..._formats.text import commands
from ..._model.cluster import Containers, Guest
from ..._model.facts import Facts
from ..._model.findings import Fix, Subject
from ..._model.gpus import Gpu
from ..._model.managed import CDI_KIND, CDI_SPEC
from ..._probe.places.accounts import KFD
from ..gpus import isa, runtime
from .rule import SITE_AGAIN, Raised, rule_on

# Images on AMD's classic releases have no code for these, and a sibling's runs on them.
_NOT_IN_IMAGES = re.compile("gfx103[1-6]")
_LATER_IMAGE = re.compile(r"rocm[-_]?(7\.1[0-9]|1[0-9]\.)|therock|gfx103", re.IGNORECASE)
_GENERATE = "amd-ctk cdi generate"
container_rule = rule_on("containers", "access", needs=["can_compute"])


def _guests(facts: Facts, containers: Containers) -> Iterator[tuple[Guest, Subject, str]]:
    """One that has a render node alone may only decode video."""
    for guest in containers.guests:
        if (
            KFD in guest.devices
            or "rocm" in guest.image.lower()
            or (guest.asks_for_nvidia and not facts.system.other_discrete_gpu)
        ):
            yield guest, Subject("path", guest.file), f"The {guest.engine} container {guest.name}"


def _given(facts: Facts, guest: Guest) -> list[Gpu]:
    folders = tuple(f"{each.rstrip('/')}/" for each in guest.devices)
    return [gpu for gpu in facts.gpus if any(f"{node}/".startswith(folders) for node in gpu.render_nodes)]


@container_rule
def container_lacks_device(facts: Facts, containers: Containers) -> Raised:
    """A container for ROCm is not given /dev/kfd and a render node, or its device rule has a number that has changed."""
    major = containers.kfd_major
    for guest, subject, title in _guests(facts, containers):
        has = {KFD: KFD in guest.devices, "/dev/dri": bool(_given(facts, guest))}
        lacking = [path for path in has if not has[path]]
        if lacking:
            options = " ".join(commands.line("--device", each) for each in lacking)
            fix = (
                f"Pass the GPU's render node in too, in {guest.file}."
                if guest.engine == "lxc"
                else f"Make it anew with {options}."
            )
            nvidia = " --gpus passes in NVIDIA's cards only." if guest.asks_for_nvidia else ""
            yield (
                "warning",
                subject,
                f"{title} is not given {' or '.join(lacking)}, so ROCm finds no GPU in it.{nvidia}",
                fix,
            )
        elif major and guest.allowed_majors is not None and not {major, "*"} & set(guest.allowed_majors):
            yield (
                "warning",
                subject,
                f"{title} has no rule for {KFD}, whose major number is {major} in this boot.",
                f"In {guest.file}, set lxc.cgroup2.devices.allow to c {major}:0 rwm. Under Proxmox, dev0: {KFD} follows the number.",
            )


@container_rule
def container_cannot_use_gpu(facts: Facts, containers: Containers) -> Raised:
    """A container has the devices, and an image without ROCm, or no override or a wrong one."""
    for guest, subject, title in _guests(facts, containers):
        gpus = [gpu for gpu in _given(facts, guest) if gpu.compute and gpu.gfx]
        typed = guest.variables.get(runtime.OVERRIDE)
        target = runtime.parse_override(typed or "")
        has_none = not any(map(runtime.is_override, guest.variables))
        if re.search(r"\bollama/ollama(?!.*rocm)", guest.image) and "OLLAMA_VULKAN" not in guest.variables:
            yield (
                "warning",
                subject,
                f"{title} runs {guest.image}, which has no ROCm back end.",
                "Use the image ollama/ollama:rocm.",
            )
        elif guest.has_our_variables and containers.our_spec_overrides:
            continue  # the spec's variables beat the container's own
        elif gpus and typed is not None and not any(isa.is_safe(gpu.gfx or "", target or "", True) for gpu in gpus):
            donors = isa.donors(gpus[0].gfx)
            fix = f"Set it to {gfx.override_value(donors[0])}." if donors else "Remove it."
            yield (
                "warning",
                subject,
                f"{title} has {runtime.OVERRIDE}={typed!r}, which does not suit {gpus[0].gfx}.",
                fix,
            )
        elif (
            has_none
            and gpus
            and "rocm" in guest.image
            and not _LATER_IMAGE.search(guest.image)
            and all(_NOT_IN_IMAGES.match(gpu.gfx or "") for gpu in gpus)
        ):
            message = f"{title} has no {runtime.OVERRIDE}, and images such as {guest.image} seldom cover {gpus[0].gfx}."
            by_spec = f"--device {CDI_KIND}=all, or with " if containers.our_spec_overrides else ""
            yield (
                "warning",
                subject,
                message,
                f"Make it anew with {by_spec}-e {runtime.OVERRIDE}=10.3.0. The host's does not reach it.",
            )


@container_rule
def container_engine_unfit(facts: Facts, containers: Containers) -> Raised:
    """Rootless Podman has no crun to keep the render group with, docker talks to Docker Desktop, or a CDI spec is stale."""
    by_group = [each for each in facts.devices if each.path == KFD and each.mode and not int(each.mode, 8) & 0o006]
    if "podman" in containers.engines and containers.rootless_accounts and by_group and not containers.has_crun:
        yield (
            "warning",
            Subject("software", "podman"),
            f"{KFD} is open to a group, and rootless Podman can keep an account's groups only with crun, which is not installed.",
            "Install crun, and start containers with --runtime crun --group-add keep-groups.",
        )
    for name in containers.desktop_accounts:
        command = "docker context use default"
        message = f"The docker command of {name} talks to Docker Desktop, whose virtual machine has no {KFD}."
        yield "warning", Subject("account", name), message, Fix("user", f"Use Docker Engine: {command}.", command)
    for path, device in containers.stale_specs.items():
        yield (
            "warning",
            Subject("path", path),
            f"The CDI spec {path} names {device}, which is gone.",
            SITE_AGAIN if path == CDI_SPEC else Fix("hand", f"Generate it anew: {_GENERATE}.", _GENERATE),
        )
