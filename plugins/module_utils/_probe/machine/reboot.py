"""When a reboot is due: the running driver is not what the next boot will have. A reboot empties /run."""

from __future__ import annotations

from typing import Mapping

from ..._formats.text.kernel_options import integer
from ..._model.machine import Parameter
from ..._model.managed import MARK
from ..fs.host import Host

DRIVER_NOTE = f"/run/{MARK}-driver-changed"  # we have installed or removed the driver's packages


def is_due(host: Host, parameters: Mapping[str, Parameter], dkms_awaits_loading: bool) -> bool:
    if dkms_awaits_loading or host.exists(DRIVER_NOTE):
        return True
    return any(is_due_for(found, removed_value(host, name)) for name, found in parameters.items())


def is_due_for(found: Parameter, removed: int | None = None) -> bool:
    """With nothing configured, only a value that we took away counts, since defaults differ between builds."""
    live = integer(found.live)
    if live is None:
        return False
    if found.configured is None:
        return live == removed
    return integer(found.configured) not in (None, live)


def removal_note(name: str) -> str:
    """Holds the live value of a parameter whose setting we took away."""
    return f"/run/{MARK}-removed-{name}"


def removed_value(host: Host, name: str) -> int | None:
    return integer((host.line(removal_note(name)) or "").rpartition("\n")[2])
