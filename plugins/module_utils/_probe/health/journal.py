"""The kernel's lines in systemd's journal."""

from __future__ import annotations

import json
import os
import re
import select
import subprocess
import time
from contextlib import suppress
from typing import BinaryIO, Iterator, cast

from ..._formats.kernel_log import records
from ..._formats.kernel_log.clues import SPEAKERS, may_matter
from ..._model.health.incidents import Line, Moment
from .clock import Clock, utc

_WORDS = "|".join([*(word.decode() for word in SPEAKERS), records.FIRST_WORDS])
_UPTIMES = ("_SOURCE_BOOTTIME_TIMESTAMP", "_SOURCE_MONOTONIC_TIMESTAMP")  # the kernel's own, by systemd's release


class Query:
    """The lines about cards, of this boot or of the one before. journalctl picks them 7 times faster than it prints."""

    def __init__(self, journalctl: str, clock: Clock, this_boot: bool, deadline: float) -> None:
        self._clock, self._this_boot, self._deadline = clock, this_boot, deadline
        self._command = [
            journalctl,
            "--system",
            "--quiet",
            "--no-pager",
            "--all",
            "--output=json",
            f"--output-fields=MESSAGE,SYSLOG_FACILITY,{','.join(_UPTIMES)}",
            "--boot" if this_boot else "--boot=-1",
            f"--grep={_WORDS}",
            "_TRANSPORT=kernel",
        ]
        self.since: Moment | None = None  # of the first. An account that may not see them gets an empty answer
        self.is_whole = False

    def lines(self) -> Iterator[Line]:
        for block in records.blocks(self._output()):
            for entry in block.split(b"\n"):
                with suppress(ValueError, LookupError, TypeError):
                    yield from self._kernels_own(json.loads(entry))

    def _kernels_own(self, entry: dict[str, str]) -> Iterator[Line]:
        """What a program writes to /dev/kmsg comes by the same transport, with another facility."""
        boot_id = re.sub("(.{8})(.{4})(.{4})(.{4})(.{12})", r"\1-\2-\3-\4-\5", entry["_BOOT_ID"])
        if entry.get("SYSLOG_FACILITY", "0") != "0" or (boot_id == self._clock.boot_id) != self._this_boot:
            return
        text = _text(entry["MESSAGE"])
        uptime = int(entry[next((name for name in _UPTIMES if name in entry), "__MONOTONIC_TIMESTAMP")]) / 1e6
        logged = int(entry["__REALTIME_TIMESTAMP"]) / 1e6
        at = self._clock.moment(uptime, logged) if self._this_boot else Moment(utc(logged), boot_id, uptime)
        self.since = self.since or at
        if may_matter(text.encode(errors="replace")):
            yield Line(text, at, self._this_boot)

    def _output(self) -> Iterator[bytes]:
        """It ends at the deadline. A journalctl that waits for a disk cannot be killed, so it is not waited for."""
        try:
            child = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={"LC_ALL": "C.UTF-8"},
                bufsize=0,
            )
        except OSError:
            return
        output = cast(BinaryIO, child.stdout)
        try:
            while (left := self._left()) and select.select([output], [], [], left)[0]:
                chunk = os.read(output.fileno(), records.BLOCK_BYTES)
                if not chunk:
                    with suppress(subprocess.TimeoutExpired):
                        self.is_whole = child.wait(left) == 0
                    return
                yield chunk
        finally:
            output.close()
            child.kill()
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.1)

    def _left(self) -> float:
        return max(0, self._deadline - time.monotonic())


def _text(message: str | list[int]) -> str:
    """journalctl gives what is not printable UTF-8 as numbers."""
    return message if isinstance(message, str) else bytes(message).decode(errors="replace")
