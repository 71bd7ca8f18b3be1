"""What is kept of the kernel's log and of the package managers': the lines about cards, and about their packages."""

from __future__ import annotations

import posixpath
import re
from typing import TypeVar

from ..._formats import package_logs
from ..._formats.kernel_log import records
from ..._formats.kernel_log.messages import recognise
from .machine_files import is_gpu_package
from .relevance import Context, as_lines

_Line = TypeVar("_Line")
_MOST_LINES = 5000  # a flood would outgrow the archive
_OF_THE_BOOT = re.compile(r"Linux version [0-9]\S*|Linux version |PM: (?:suspend|hibernation)(?:: hibernation)? entry")
_OF_FIRMWARE = re.compile(r"([0-9a-f]{4,8}:[0-9a-f:.]{7}): .*firmware load for (amdgpu/[\w.-]+) failed")


def message(context: Context, text: str) -> str:
    """Empty for one that is not known to be about a card."""
    said = recognise(text)
    if said:
        stems = tuple(re.findall("[A-Za-z]{5,}", said.message.pattern))  # a pattern may spell a word in pieces
        context.names.teach(" ".join(word for word in re.findall("[A-Za-z]+", text) if word.startswith(stems)))
        context.names.teach(" ".join(re.findall(r"\[drm:\w+|\b0x[0-9A-Fa-f]+\b|(?<=[ =])[0-9]+(?![\w.])", text)))
        return text[:400].replace("\\", "?").replace("\n", " ")
    if found := _OF_FIRMWARE.search(text):
        context.names.teach(found[2])
        return f"amdgpu {found[1]}: Direct firmware load for {found[2]} failed"
    found = _OF_THE_BOOT.match(text)
    return found[0] if found else ""


def ring(context: Context, _path: str, text: str) -> str:
    """Its first line tells whether it has wrapped."""
    parsed = ((line, records.of_ring(line.encode())) for line in text.split("\n"))
    own = [(_stamp(context, line, record), message(context, record.text)) for line, record in parsed if record and line]
    return as_lines(within_limits([f"{stamp}{said or '_'}" for at, (stamp, said) in enumerate(own) if said or not at]))


def kern_log(context: Context, _path: str, text: str) -> str:
    """The times of the lines at its ends, and around the start of a boot, tell which boot a line is of."""
    lines = [line for line in text.split("\n") if re.search(" kernel: |firmware load|Linux version", line)]
    edges = {
        0,
        len(lines) - 1,
        *(at + step for at, line in enumerate(lines) if records.FIRST_WORDS in line for step in (-1, 1)),
    }
    kept = []
    for at, line in enumerate(lines):
        may_be_kept = at in edges or re.search("amdgpu|pci|Linux version", line)
        record = records.of_syslog(line.encode()) if may_be_kept else None
        said = message(context, record.text) if record else ""
        if not record and may_be_kept and (_OF_FIRMWARE.search(line) or records.FIRST_WORDS in line):
            kept.append(message(context, line) or records.FIRST_WORDS)  # missing firmware is looked for in any format
        elif record and (said or at in edges):
            time, _gap, rest = line.partition(f" {record.host} kernel: ")
            uptime = re.match(r"\[ *[0-9.]+\] ?|", rest)
            context.names.teach(f"{time} {uptime[0] if uptime else ''}")
            kept.append(
                f"{time} {context.names.host(record.host or '')} kernel: {uptime[0] if uptime else ''}{said or '_'}"
            )
    return as_lines(within_limits(kept))


def _stamp(context: Context, line: str, record: records.Record) -> str:
    """What stands before the message, without the flags of /dev/kmsg."""
    numbers = re.match(r"[0-9]+,[0-9]+,[0-9]+,", line)
    if numbers and record.sequence is not None:
        stamp = f"{numbers[0]}-;"
    else:
        stamp = (
            line[: -len(record.text)] if record.text and line.endswith(record.text) else f"[{record.uptime or 0:.6f}] "
        )
    context.names.teach(stamp)
    return stamp


def within_limits(lines: list[_Line]) -> list[_Line]:
    half = _MOST_LINES // 2
    return lines if len(lines) <= _MOST_LINES else [*lines[:half], *lines[-half:]]


def package_log(context: Context, path: str, text: str) -> str:
    log = next(log for log in package_logs.LOGS if posixpath.basename(path).startswith(log.name))
    lines = dict.fromkeys(text.replace("\0", "\n").split("\n"))
    kept = [line for line in lines if any(package_logs.entries(log, line.encode(), is_gpu_package))]
    context.names.teach(" ".join(kept))
    return as_lines(kept)
