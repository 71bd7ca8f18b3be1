"""Leaves a summary of the kernel's log where every account can read it."""

from __future__ import annotations

import re
from contextlib import suppress

from .._formats.errors import FormatError, Refused
from .._model.facts import Facts
from .._model.health.incidents import Incident
from .._model.managed import INCIDENTS_FILE, INCIDENTS_SCHEMA
from .._model.plain import encode_record
from .._model.state import STATE_FILE
from .._probe.fs.host import Host
from .._probe.health import clock, kernel_log
from .._probe.health.log_summary import Summary
from . import files
from .changes import Changes

_LOCK_SECONDS = 0.01  # one try
_ADDRESS = r"\b0x[0-9a-fA-F]{9,}|(?<=at page )[0-9]+"


def leave(host: Host, facts: Facts) -> None:
    """As with a log, writing it counts as no change to the host. Where it cannot be written now, the next run will."""
    at, log = clock.now(host), facts.kernel_log
    if not (log and at.boot_id) or log.as_of or facts.incidents is None:
        return
    summary = Summary(at, log.since, list(log.sources), list(map(_public, facts.incidents)))
    data = encode_record(summary, INCIDENTS_SCHEMA)
    changes = Changes(Host(host.root), lock_seconds=_LOCK_SECONDS)
    with suppress(OSError, Refused, FormatError):
        if _has_a_record(host) and changes.may_record:
            with changes.exclusive():
                if _has_a_record(host):  # uninstall may just have ended
                    files.write(changes.local(INCIDENTS_FILE), data, mode=0o644)


def renew(changes: Changes, facts: Facts) -> None:
    """The same, from facts that were gathered without the cards' health."""
    if facts.gpus and not changes.check_mode and changes.may_record:
        leave(changes.host, kernel_log.add_to(changes.host, facts))


def _has_a_record(host: Host) -> bool:
    return Host(host.root).exists(STATE_FILE)


def _public(incident: Incident) -> Incident:
    """Where a program or the kernel has its memory is nobody else's business."""
    return incident._replace(line=re.sub(_ADDRESS, "...", incident.line))
