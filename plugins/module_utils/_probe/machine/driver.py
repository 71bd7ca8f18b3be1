"""The amdgpu kernel driver."""

from __future__ import annotations

import re

from ..._formats.text.kernel_options import integer
from ..._model.gpus import Gpu
from ..._model.machine import Driver, Kernel
from ..._model.managed import MARK
from ..fs.host import Host
from ..places import units
from . import boot, reboot

_SECURE_BOOT = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
_ENROLLED_KEYS = (
    "/sys/firmware/efi/mok-variables/MokListRT",
    "/sys/firmware/efi/efivars/MokListRT*",
    "/sys/firmware/efi/efivars/db-*",
)
_DKMS_KEYS = ("/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub")


def probe(host: Host, gpus: list[Gpu], running: str | None) -> Driver:
    upcoming, current = boot.next_options(host), boot.running_options(host)
    loaded = host.exists("/sys/module/amdgpu") or any(gpu.driver == "amdgpu" for gpu in gpus)
    out_of_tree = host.exists("/sys/module/amdgpu/version") or "O" in (host.line("/sys/module/amdgpu/taint") or "")
    dkms_installed = bool(host.first("/usr/src/amdgpu-*/dkms.conf", "/var/lib/dkms/amdgpu/*/source"))
    dkms = out_of_tree if loaded else dkms_installed
    kernels = [
        _kernel(host, release) for release in dict.fromkeys([*filter(None, [running]), *boot.kernels(host)[-1:]])
    ]
    mask = boot.parameter(host, "amdgpu.ppfeaturemask", upcoming, boot.mask_text)
    limits = {module: boot.parameter(host, f"{module}.pages_limit", upcoming) for module in ("ttm", "amdttm")}
    module = ttm_module(host, dkms)
    known = host.names("/sys/module/amdgpu/parameters")
    awaiting_dkms = loaded and not out_of_tree and dkms_installed and any(kernel.dkms_built for kernel in kernels[-1:])
    secure_boot = _secure_boot(host)
    blacklists = [
        source.file
        for source in (*upcoming, *([] if loaded else current))
        if (source.name, source.value) == ("blacklist", "amdgpu")
    ]
    return Driver(
        loaded=loaded,
        source="dkms" if dkms else "inbox",
        ppfeaturemask=mask,
        reboot_required=reboot.is_due(
            host, {"amdgpu.ppfeaturemask": mask, f"{module}.pages_limit": limits[module]}, awaiting_dkms
        ),
        built_in=is_built_in(host, running),
        blacklisted_in=list(dict.fromkeys(blacklists)),
        nomodeset=next((source.file for source in (*upcoming, *current) if _stops_modesetting(source)), None),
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
        dkms_key_enrolled=_key_enrolled(host) if secure_boot else None,
        dkms_release=_dkms_release(host),
        loaded_by=_loaded_by(host) if blacklists else None,
    )


def _loaded_by(host: Host) -> str | None:
    """A blacklist stops only what is loaded unasked. modules-load.d heeds it too."""
    loads = re.compile(r"^[^#\n]*modprobe +(?:-[^r ]+ +)*amdgpu\b", re.MULTILINE)
    for unit in (units.read(host, name) for name in units.enabled(host)):
        commands = [line.value for line in unit.lines if line.key.startswith("ExecStart")]
        scripts = [each.split()[0] for each in commands if each.startswith("/") and each.split()[0].endswith(".sh")]
        if loads.search("\n".join([*commands, *(host.read(path, private=True) or "" for path in scripts)])):
            return unit.name
    files = host.glob("/etc/rc.local", "/etc/rc.d/rc.local", "/etc/crontab", "/etc/cron.d/*", private=True)
    return next((path for path in files if loads.search(host.read(path, private=True) or "")), None)


def _dkms_release(host: Host) -> str | None:
    folders = ("apt/sources.list.d", "yum.repos.d", "zypp/repos.d")
    path = host.first(*(f"/etc/{folder}/{MARK}-amdgpu.*" for folder in folders))
    found = re.findall(r"/amdgpu/([0-9.]+)/", host.read(path, private=True) or "") if path else []
    return found[-1] if found else None


def ttm_module(host: Host, dkms: bool) -> str:
    """AMD's DKMS driver brings its own copy of TTM, which ignores options meant for the kernel's."""
    return "amdttm" if host.exists("/sys/module/amdttm") or (dkms and not host.exists("/sys/module/amdgpu")) else "ttm"


def is_built_in(host: Host, release: str | None) -> bool:
    return bool(release) and "/amdgpu.ko" in (
        host.read(f"{boot.modules_folder(host, release or '')}/modules.builtin") or ""
    )


def _stops_modesetting(source: boot.Source) -> bool:
    return source.name == "nomodeset" or (source.name == "amdgpu.modeset" and integer(source.value) == 0)


def _kernel(host: Host, release: str) -> Kernel:
    folder = boot.modules_folder(host, release)
    built = host.first(
        *(f"{folder}/{place}/amdgpu.ko*" for place in ("updates/dkms", "updates", "extra", "weak-updates"))
    )
    return Kernel(release, host.exists(f"{folder}/build"), bool(built))


def _secure_boot(host: Host) -> bool | None:
    if not host.exists(_SECURE_BOOT):
        return False
    with host.guard(_SECURE_BOOT, private=True):
        return host.read_bytes(_SECURE_BOOT)[4:5] == b"\x01"
    return None


def _key_enrolled(host: Host) -> bool | None:
    key = host.first(*_DKMS_KEYS)
    if not key:
        return False
    with host.guard(key, private=True):
        certificate = host.read_bytes(key)
        return any(certificate in host.read_bytes(path) for path in host.glob(*_ENROLLED_KEYS))
    return None
