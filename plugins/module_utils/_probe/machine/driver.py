"""The amdgpu kernel driver."""

from __future__ import annotations

import re

from ..._formats.text.kernel_options import integer, mask_text
from ..._model.gpus import Gpu
from ..._model.machine import Driver, Kernel
from ..fs.host import Host
from ..loaders.entry import Source
from ..places import unit_files, units
from . import boot, dkms, driver_options, reboot

_SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


def probe(host: Host, gpus: list[Gpu], running: str | None) -> Driver:
    next_boot = boot.next_boot(host)
    upcoming, current = next_boot.options, boot.running_options(host)
    loaded = host.exists("/sys/module/amdgpu") or any(gpu.driver == "amdgpu" for gpu in gpus)
    out_of_tree = host.exists("/sys/module/amdgpu/version") or "O" in (host.line("/sys/module/amdgpu/taint") or "")
    dkms_installed = is_dkms_installed(host)
    uses_dkms = out_of_tree if loaded else dkms_installed
    kernels = dkms.kernels(host, running)
    mask = boot.parameter(host, "amdgpu.ppfeaturemask", upcoming, mask_text)
    limits = {module: boot.parameter(host, f"{module}.pages_limit", upcoming) for module in ("ttm", "amdttm")}
    module = ttm_module(host, uses_dkms)
    known = host.names("/sys/module/amdgpu/parameters")
    awaiting_dkms = loaded and not out_of_tree and dkms_installed and any(kernel.dkms_built for kernel in kernels[-1:])
    secure_boot = _secure_boot(host)
    certificate, is_enrolled = _dkms_key(host, kernels) if secure_boot else (None, None)
    blacklists = [
        source.file
        for source in (*upcoming, *next_boot.unapplied, *([] if loaded else current))
        if (source.name, source.value) == ("blacklist", "amdgpu")
    ]
    options = driver_options.probe(host, upcoming)
    managed = {"amdgpu.ppfeaturemask": mask, f"{module}.pages_limit": limits[module]}
    is_due = bool(options.pending) or reboot.is_due(host, managed, awaiting_dkms)
    booting = reboot.booting(host, next_boot, is_due)
    return Driver(
        loaded=loaded,
        source="dkms" if uses_dkms else "inbox",
        ppfeaturemask=mask,
        reboot_required=is_due and not booting.rebooted_in_vain,
        built_in=is_built_in(host, running),
        blacklisted_in=list(dict.fromkeys(blacklists)),
        nomodeset=next(
            (source.file for source in (*upcoming, *next_boot.unapplied, *current) if _stops_modesetting(source)), None
        ),
        # The real module has dozens of parameters; a shorter list is a partial copy and proves nothing.
        unknown_parameters={
            source.name: source.file
            for source in upcoming
            if source.name.startswith("amdgpu.") and "gttsize" in known and source.name[len("amdgpu.") :] not in known
        },
        ttm_module=module,
        ttm_pages_limit=limits,
        kernels=kernels,
        dkms_installed=dkms_installed,
        secure_boot=secure_boot,
        dkms_key_enrolled=is_enrolled,
        dkms_release=dkms.release(host),
        dkms_certificate=certificate,
        dkms_builds_for=dkms.builds_for(host, running),
        dkms_failure=dkms.failure(host),
        loaded_by=_loaded_by(host) if blacklists else None,
        boot=booting,
        version=host.line("/sys/module/amdgpu/version"),
        options=options.found,
        pending_options=options.pending,
    )


def is_dkms_installed(host: Host) -> bool:
    return bool(host.first("/usr/src/amdgpu-*/dkms.conf", "/var/lib/dkms/amdgpu/*/source"))


def _loaded_by(host: Host) -> str | None:
    """A blacklist stops only what is loaded unasked. modules-load.d heeds it too."""
    loads = re.compile(r"^[^#\n]*modprobe +(?:-[^r ]+ +)*amdgpu\b", re.MULTILINE)
    for unit in (units.read(host, name) for name in unit_files.enabled(host)):
        commands = [line.value for line in unit.lines if line.key.startswith("ExecStart")]
        scripts = [each.split()[0] for each in commands if each.startswith("/") and each.split()[0].endswith(".sh")]
        if loads.search("\n".join([*commands, *(host.read(path, private=True) or "" for path in scripts)])):
            return unit.name
    files = host.glob("/etc/rc.local", "/etc/rc.d/rc.local", "/etc/crontab", "/etc/cron.d/*", private=True)
    return next((path for path in files if loads.search(host.read(path, private=True) or "")), None)


def ttm_module(host: Host, uses_dkms: bool) -> str:
    """AMD's DKMS driver brings its own copy of TTM, which ignores options meant for the kernel's."""
    return (
        "amdttm"
        if host.exists("/sys/module/amdttm") or (uses_dkms and not host.exists("/sys/module/amdgpu"))
        else "ttm"
    )


def is_built_in(host: Host, release: str | None) -> bool:
    return bool(release) and "/amdgpu.ko" in (
        host.read(f"{boot.modules_folder(host, release or '')}/modules.builtin") or ""
    )


def _stops_modesetting(source: Source) -> bool:
    return source.name == "nomodeset" or (source.name == "amdgpu.modeset" and integer(source.value) == 0)


def _secure_boot(host: Host) -> bool | None:
    if not host.exists(_SECURE_BOOT):
        return False
    with host.guard(_SECURE_BOOT, private=True):
        return host.read_bytes(_SECURE_BOOT)[4:5] == b"\x01"
    return None


def _dkms_key(host: Host, kernels: list[Kernel]) -> tuple[str, bool | None]:
    """A certificate, and whether it is enrolled. Each kernel may have its own, so one that is not comes first."""
    paths = [dkms.certificate(host, release) for release in [kernel.release for kernel in kernels] or [""]]
    found = [(path, dkms.is_enrolled(host, path)) for path in paths]
    return next((pair for pair in found if not pair[1]), found[0])
