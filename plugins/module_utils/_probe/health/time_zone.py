"""From a date as a host's log writes it to seconds since 1970."""

from __future__ import annotations

import functools
import os
import stat
import time
from datetime import datetime, timedelta, timezone

from ..._formats.kernel_log.records import Stamp
from ..fs import tap
from ..fs.host import Host

_ZONE = "/etc/localtime"
_DAY = 86400  # no zone is further from UTC
_YEARS_TO_A_LEAP_DAY = 4


class TimeZone:
    """The host's own, whatever the caller's TZ says. A tree that has none is in UTC."""

    def __init__(self, host: Host) -> None:
        self._capture = host.capture
        status = None if host.capture or host.is_closed(_ZONE) else host.stat(_ZONE)
        self._name = f":{host.local(_ZONE)}" if status and stat.S_ISREG(status.st_mode) else "UTC0"

    def seconds(self, stamp: Stamp | None, latest: float) -> float | None:
        """A date without a year is the last such day up to `latest`. None for a date that does not exist."""
        if stamp is None:
            return None
        month, day, hour, minute, second = stamp.month_to_second
        last_year = time.gmtime(latest + _DAY).tm_year
        for year in [stamp.year] if stamp.year else range(last_year, last_year - _YEARS_TO_A_LEAP_DAY - 1, -1):
            start = self._start((year, month, day, hour), stamp.offset)
            if start is not None and (stamp.year or start <= latest + _DAY):
                return start + minute * 60 + second
        return None

    def _start(self, hour: tuple[int, int, int, int], offset: int | None) -> float | None:
        """A capture has the hours that were asked about, and not the zone."""
        start = _start_of_hour(hour, offset, self._name)
        if offset is None and (self._capture or tap.recorder):
            return tap.ask(self._capture, "hour", "-".join(map(str, hour)), float, lambda: start) or start
        return start


@functools.lru_cache(maxsize=64)
def _start_of_hour(hour: tuple[int, int, int, int], offset: int | None, zone: str) -> float | None:
    try:
        if offset is None:
            return _in_zone(datetime(*hour), zone)
        return datetime(*hour, tzinfo=timezone(timedelta(seconds=offset))).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _in_zone(local: datetime, zone: str) -> float:
    """Python 3.8 knows time zones only through the C library, which takes one from the environment."""
    before = os.environ.get("TZ")
    try:
        os.environ["TZ"] = zone
        time.tzset()
        return local.timestamp()
    finally:
        del os.environ["TZ"]
        os.environ.update({} if before is None else {"TZ": before})
        time.tzset()
