"""Reads each source of the kernel's log. One that cannot be read gives None."""

from __future__ import annotations

import os
import time
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Iterator, NamedTuple, Optional, Sequence

from ..._formats.errors import FormatError
from ..._model.facts import Facts
from ..._model.health.incidents import Incident, Line, Moment
from ..fs import tap
from ..fs.host import Host
from ..machine import ring
from .clock import Clock
from .readings import Reading
from .ring_lines import Ring

if TYPE_CHECKING:
    from .journal import Query
    from .kern_log import KernLog

JOURNAL, KERN_LOG = "journal", "/var/log/kern.log"
UNFORGEABLE = (ring.PATH, JOURNAL)
OF_EARLIER_BOOTS = " (earlier boots)"  # after a source's name
_PERSISTENT_JOURNAL, _VOLATILE_JOURNAL = "/var/log/journal/*/system.journal", "/run/log/journal/*/system.journal"
_JOURNAL_SECONDS = 2.5  # for all calls together
_KERN_LOG_BYTES, _KERN_LOG_BYTES_BESIDE_OTHERS = 1 << 28, 1 << 21  # an account can fill it with lines that take time


class Answered(NamedTuple):
    """A query of the journal, as a capture has it."""

    said: Sequence[Line]
    since: Optional[Moment]
    is_whole: bool

    def lines(self) -> Iterator[Line]:
        return iter(self.said)


class Sources:
    """What a healthy host does not need is imported late."""

    def __init__(self, host: Host, facts: Facts, clock: Clock) -> None:
        self._host, self._facts, self._clock = host, facts, clock
        self._journal_seconds = _JOURNAL_SECONDS
        self.ring_is_whole = False
        self.kernel_has_spoken = False  # the ring or the journal has a line of this boot

    def ring(self) -> Reading | None:
        log = Ring(self._host, self._clock)
        try:
            found = self._group(log.lines())
        except (OSError, FormatError):
            return None
        self.ring_is_whole, self.kernel_has_spoken = not log.has_wrapped, bool(log.since)
        incidents = [each._replace(began=log.corrected(each.began), ended=log.corrected(each.ended)) for each in found]
        return Reading([ring.PATH], incidents, log.corrected(log.since) if log.since else self._clock.present)

    def journal(self, this_boot: bool) -> Reading | None:
        """An answer that was cut short may lack the end of an incident, so it does not speak for this boot."""
        started = time.monotonic()
        query: Query | Answered | None
        if self._host.capture or tap.recorder:
            query = tap.ask(self._host.capture, "journal", str(this_boot), Answered, lambda: self._whole(this_boot))
        else:
            query = self._query(this_boot)
        if query is None:
            return None
        incidents = self._group(query.lines())
        self._journal_seconds -= time.monotonic() - started
        self.kernel_has_spoken |= this_boot and query.since is not None
        if query.since is None or (this_boot and not query.is_whole):
            return None
        return Reading([_name(JOURNAL, this_boot)], incidents, query.since)

    def _query(self, this_boot: bool) -> Query | None:
        journalctl = self._journalctl(_PERSISTENT_JOURNAL, *([_VOLATILE_JOURNAL] if this_boot else []))
        if not journalctl:
            return None
        from .journal import Query

        return Query(journalctl, self._clock, this_boot, time.monotonic() + self._journal_seconds)

    def _whole(self, this_boot: bool) -> Answered | None:
        query = self._query(this_boot)
        return Answered(list(query.lines()), query.since, query.is_whole) if query else None

    def kern_log(self, this_boot: bool) -> Reading | None:
        log = self._kern_log
        if log is None or log.since is None or (this_boot and not log.has_this_boot):
            return None
        return Reading([_name(KERN_LOG, this_boot)], self._group(log.lines(this_boot)), log.since)

    def _journalctl(self, *journals: str) -> str | None:
        """It is not started in vain, nor for a tree, where it would read more than the tree."""
        if not self._host.live or self._journal_seconds <= 0:
            return None
        program = self._host.first("/usr/bin/journalctl", "/bin/journalctl")
        is_open = any(os.access(path, os.R_OK) for path in self._host.glob(*journals))
        return program if program and is_open and not self._host.writers(program) else None

    @cached_property
    def _kern_log(self) -> KernLog | None:
        paths = [f"{KERN_LOG}.1", KERN_LOG]
        if not self._host.first(*paths):
            return None
        from .kern_log import KernLog

        max_bytes = _KERN_LOG_BYTES_BESIDE_OTHERS if self.kernel_has_spoken else _KERN_LOG_BYTES
        return KernLog(self._host, self._clock, paths, max_bytes)

    def _group(self, lines: Iterator[Line]) -> list[Incident]:
        first = next(lines, None)
        if first is None:
            return []
        from .incidents import group, ports_above

        gpus = self._facts.gpus
        gone = set(self._facts.record.runtime.cards or ()) - {gpu.pci for gpu in gpus}
        return group(chain([first], lines), gpus, gone, ports_above(self._host, gpus), self._clock.uptime)


def _name(source: str, this_boot: bool) -> str:
    return source if this_boot else source + OF_EARLIER_BOOTS
