"""What time it is on a host, and when a line of its kernel's log was logged."""

from __future__ import annotations

import re
import time
from typing import NamedTuple, Optional

from ..._formats import times
from ..._model.health.incidents import Moment
from ..fs import tap
from ..fs.host import Host
from ..machine import system


class Clock(NamedTuple):
    """Times are in seconds since 1970. The time of the boot is counted back from now, since the clock can be set."""

    boot_id: Optional[str]
    now: float
    uptime: Optional[float] = None  # without the time in suspend, as the kernel's log counts
    slept: float = 0.0

    @property
    def booted(self) -> float | None:
        return None if self.uptime is None else self.now - self.uptime - self.slept

    @property
    def present(self) -> Moment:
        return Moment(utc(self.now), self.boot_id, self.uptime)

    def moment(self, uptime: float | None, logged: float | None = None) -> Moment:
        """Of a line of this boot. The time that a log gives counts, unless the clock must have been wrong then."""
        is_credible = logged is not None and (self.booted or 0) <= logged <= self.now
        if not is_credible and uptime is not None and self.uptime is not None:
            logged = self.now - max(0, self.uptime - uptime)
        return Moment(utc(logged), self.boot_id, uptime)


def now(host: Host) -> Moment:
    return read(host).present


def read(host: Host) -> Clock:
    return tap.ask(host.capture, "clock", "", Clock, lambda: _read(host)) or _read(host)


def _read(host: Host) -> Clock:
    """A tree has the time at which its files in /proc were copied. With one of the two, it is taken to be running."""
    boot_id = system.boot_id(host)
    if host.live:
        awake = time.clock_gettime(time.CLOCK_MONOTONIC)
        return Clock(boot_id, time.time(), awake, time.clock_gettime(time.CLOCK_BOOTTIME) - awake)
    stated = re.match(r"[0-9]{1,10}(\.[0-9]+)?", host.read("/proc/uptime", private=True) or "")
    uptime, booted = float(stated[0]) if stated else None, system.boot_time(host)
    if booted is None:
        return Clock(boot_id, time.time(), uptime)
    if uptime is None:
        uptime = max(0, time.time() - booted)
    return Clock(boot_id, booted + uptime, uptime)


def utc(seconds: float | None) -> str | None:
    return None if seconds is None else times.written(seconds)
