"""Kernel and module options: as they are now, and as the next boot will have them."""

from __future__ import annotations

import re
from typing import Callable, NamedTuple

from ..._formats.text import kernel_options
from ..._formats.text.kernel_options import integer
from ..._formats.text.shell import Shell
from ..._formats.versions import natural_key, version_tuple
from ..._model.machine import Parameter
from ..fs.host import Host

RUNNING = "/proc/cmdline"
_MODPROBE_FOLDERS = (
    "/etc/modprobe.d",
    "/run/modprobe.d",
    "/usr/local/lib/modprobe.d",
    "/usr/lib/modprobe.d",
    "/lib/modprobe.d",
)


class Source(NamedTuple):
    file: str
    name: str
    value: str
    on_command_line: bool


def default_mask(kernel: str | None) -> int:
    return 0xFFFFBFFF if (0,) < version_tuple(kernel) < (5, 12) else 0xFFF7BFFF


def mask_text(value: int) -> str:
    return f"{value:#010x}"


def kernels(host: Host) -> list[str]:
    """Installed kernels, oldest first. The folder of a removed one can linger in /lib/modules."""
    releases = {path.rsplit("/", 1)[1] for path in host.glob("/lib/modules/*", "/usr/lib/modules/*")}
    present = [
        each
        for each in releases
        if host.first(
            f"/boot/vmlinu?-{each}", f"{modules_folder(host, each)}/vmlinuz", f"{modules_folder(host, each)}/kernel"
        )
    ]
    return sorted(present, key=natural_key)


def modules_folder(host: Host, release: str) -> str:
    return host.first(f"/lib/modules/{release}") or f"/usr/lib/modules/{release}"


def running_options(host: Host) -> list[Source]:
    return _command_line(RUNNING, host.read(RUNNING) or "")


def next_options(host: Host) -> list[Source]:
    """In the order that they apply, so the last one wins: modprobe.d, then the command line."""
    sources = [
        Source(path, *option, False)
        for path in host.drop_ins(_MODPROBE_FOLDERS, "*.conf")
        for option in kernel_options.modprobe_conf(host.read(path) or "")
    ]
    for reader in (_boot_entries, _grub_defaults):
        found = reader(host)
        if found is not None:
            return sources + found
    # No boot loader settings can be read (PXE, say): the present command line is the best guess.
    return sources + running_options(host)


def parameter(host: Host, name: str, sources: list[Source], show: Callable[[int], str] = str) -> Parameter:
    def shown(text: str | None) -> str | None:
        number = integer(text)
        return text if number is None else show(number)

    module, key = name.split(".")
    values: dict[str, str] = {}
    for source in sources:
        if source.name == name:
            values.pop(source.file, None)
            values[source.file] = shown(source.value) or ""
    configured = list(values.values())[-1] if values else None
    return Parameter(shown(host.line(f"/sys/module/{module}/parameters/{key}")), configured, list(values), values)


def _command_line(path: str, text: str) -> list[Source]:
    return [Source(path, *option, True) for option in kernel_options.command_line(text)]


def _boot_entries(host: Host) -> list[Source] | None:
    paths = [path for path in host.glob("/boot/loader/entries/*.conf", private=True) if "rescue" not in path]
    path = max(paths, key=natural_key, default=None)
    text = host.read(path, private=True) if path else None
    options = " ".join(re.findall(r"^options[ \t]+(.*)", text or "", re.MULTILINE))
    return _command_line(path, options) if path and options and "$kernelopts" not in options else None


def _grub_defaults(host: Host) -> list[Source] | None:
    paths = host.glob("/etc/default/grub", "/etc/default/grub.d/*.cfg")
    if not paths:
        return None
    names = ("GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT")
    shell = Shell(dict.fromkeys(names, ""))
    first_seen: dict[kernel_options.Option, str] = {}
    options: list[kernel_options.Option] = []
    for path in paths:
        with host.guard(path):
            list(shell.read(host.read(path) or ""))
        options = list(kernel_options.command_line(" ".join(shell.variables.get(name, "") for name in names)))
        first_seen = {option: first_seen.get(option, path) for option in options}
    return [Source(first_seen[option], *option, True) for option in options]
