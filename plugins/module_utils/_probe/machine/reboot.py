"""When a reboot is due: the running driver is not what the next boot will have. A reboot empties /run."""

from __future__ import annotations

from contextlib import suppress
from typing import Callable, Mapping, Optional

from ..._formats.errors import FormatError
from ..._formats.text.kernel_options import canonical, integer
from ..._model.machine import Booting, Parameter, Unapplied
from ..._model.managed import MARK
from ..fs import state_file, tap
from ..fs.host import Host
from . import boot, boot_images, system
from .boot import NextBoot

Reader = Callable[[Optional[str]], object]  # gives what a value is compared by, or None
DRIVER_NOTE = f"/run/{MARK}-driver-changed"  # we have installed or removed the driver's packages


def is_due(host: Host, parameters: Mapping[str, Parameter], dkms_awaits_loading: bool) -> bool:
    return dkms_awaits_loading or host.exists(DRIVER_NOTE) or bool(pending(host, parameters))


def pending(host: Host, parameters: Mapping[str, Parameter]) -> list[str]:
    return [name for name, found in parameters.items() if is_due_for(found, stale_value(host, name), reader(name))]


def reader(name: str) -> Reader:
    """The mask and the limit are known to be numbers, and no reboot is due for what the kernel would refuse."""
    return integer if name.endswith((".ppfeaturemask", ".pages_limit")) else canonical


def is_due_for(found: Parameter, stale: str | None = None, read: Reader = integer) -> bool:
    """With nothing configured, only a value that we took away counts, since defaults differ between builds."""
    live = read(found.live)
    if live is None:
        return False
    if found.configured is None or is_cut_short(found.live, found.configured):
        return live == read(stale)
    return read(found.configured) not in (None, live)


def is_cut_short(live: str | None, configured: str) -> bool:
    """Whether only the start of a list shows. amdgpu splits lockup_timeout in place as it takes its first card."""
    first, comma, _rest = configured.partition(",")
    return bool(comma) and canonical(live) == canonical(first)


def booting(host: Host, upcoming: NextBoot, is_due: bool) -> Booting:
    """`is_due` says whether the running driver differs from what is configured."""
    loader = upcoming.loader
    unapplied = [
        Unapplied(source.file, f"{source.name}={source.value}", loader.update if loader else "")
        for source in upcoming.unapplied
        if boot.is_parameter(source)
    ]
    images = boot_images.loaded_next(host, upcoming) or []
    return Booting(loader.name if loader else None, images, unapplied, is_due and was_in_vain(host, upcoming))


def was_in_vain(host: Host, upcoming: NextBoot) -> bool:
    """Whether we have rebooted for what is configured now. A note in /run tells of a change since."""
    with suppress(OSError, FormatError):  # the record's own reader reports that
        last = state_file.read(host).reboot
        if last and last.boot_id != system.boot_id(host) and not host.first(DRIVER_NOTE, stale_note("*")):
            return last.change == digest(host, upcoming)
    return False


def digest(host: Host, upcoming: NextBoot) -> str:
    """Of what the next boot gives the driver. An image counts by its size: on FAT, times move with the time zone."""
    options = [(source.name, source.value) for source in upcoming.options if boot.is_parameter(source)]
    images = filter(None, map(host.stat, boot_images.loaded_next(host, upcoming) or ()))
    parts = [options, upcoming.kernel, [status.st_size for status in images]]
    return tap.digest(parts)


def stale_note(name: str) -> str:
    """Holds a live value whose setting we took away or changed, where comparing would not show that."""
    return f"/run/{MARK}-removed-{name}"


def stale_value(host: Host, name: str) -> str | None:
    text = host.line(stale_note(name))
    return text and text.rpartition("\n")[2]
