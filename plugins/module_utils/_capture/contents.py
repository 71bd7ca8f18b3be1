"""From what was read of each file to what a capture holds of it."""

from __future__ import annotations

import gzip
import json
from typing import Callable, Mapping, Sequence

from .._probe.fs.recording import Reading
from .kinds import binaries, machine_files, records, table
from .kinds.relevance import Context
from .seen import Seen

_MOST_ROUNDS = 6
_MOST_UNPACKED = 32 << 20
_COSTS_A_READER = 64 << 10  # from this size on a file keeps its length, since readers have budgets


class Contents:
    """It is made in two steps, since what one file shows to be public counts for the names in all."""

    def __init__(self, context: Context, seen: Seen) -> None:
        self._context, self._strings = context, seen.every("strings", set)
        self._summaries: dict[str, binaries.Summary] = {}
        self._data: dict[str, bytes] = {}
        self._paths: dict[str, list[str]] = {}
        self._texts: dict[str, str] = {}
        self._records: dict[str, object] = {}
        self._whole: set[str] = set()
        for path, readings in seen.readings.items():
            self._take(path, readings)
        for path, pieces in seen.every("ring", bytes).items():
            self._take(path, [Reading(path, [(0, b"".join(pieces))], True)])
        self._filter_all()

    def _take(self, path: str, readings: Sequence[Reading]) -> None:
        self._paths[path] = list(dict.fromkeys([path, *(reading.typed for reading in readings)]))
        summaries = [reading.summary for reading in readings if isinstance(reading.summary, binaries.Summary)]
        if summaries:
            self._summaries[path] = max(summaries, key=lambda summary: summary.weight)
            return
        is_a_log = any(map(table.LOGS.fullmatch, self._paths[path]))
        whole = [reading for reading in readings if reading.has_ended and not is_a_log]
        data = _joined([piece for reading in whole[-1:] or readings for piece in reading.pieces])
        self._data[path] = binaries.unpacked(data, _MOST_UNPACKED) if is_a_log and path.endswith(".gz") else data
        self._whole.update([path] if whole or is_a_log else [])

    def _filter_all(self) -> None:
        """A line that is kept can make another count, as by reading its variable."""
        context, texts = self._context, {}
        for path, data in self._data.items():
            paths, text = self._paths[path], data.decode(errors="replace")
            if path not in self._whole:
                self._texts[path] = machine_files.start_of_a_file(context, text)
            elif found := table.row_for(table.RECORDS, paths):
                self._records[path] = table.RECORDS[found[0]](context, text)
            elif not (table.row_for(table.BINARIES, paths) or self._is_of_keys(path)):
                texts[path] = text
        for _round in range(_MOST_ROUNDS):
            size = context.size
            for path, text in list(texts.items()):
                keep, name = table.filter_for(context, self._paths[path], text)
                self._texts[path] = keep(context, name, text)
                if name.startswith(("/var/log/", "/var/lib/dpkg/", "/dev/", "/sys/")) or name.endswith(
                    (".ids", "/RECORD")
                ):
                    del texts[path]  # these are large or many, and depend on no other
            if context.size == size:
                break

    def _is_of_keys(self, path: str) -> bool:
        return any(table.KEY_LISTS.fullmatch(name) or table.CERTIFICATES.fullmatch(name) for name in self._paths[path])

    def is_a_log(self, path: str) -> bool:
        return any(map(table.LOGS.fullmatch, self._paths[path]))

    def length_read(self, path: str) -> int:
        return len(self._data.get(path, b""))

    def written(self, in_a_record: Callable[[str], str]) -> Mapping[str, bytes]:
        """By each file's real name."""
        context, done = self._context, {}
        for path, summary in self._summaries.items():
            strings = set().union(*(found for name in self._paths[path] for found in self._strings.get(name, ())))
            done[path] = binaries.written(context, summary, strings)
        for path, text in self._texts.items():
            done[path] = self._packed(path, context.names(text).encode(errors="replace"))
        for path, record in self._records.items():
            text = "damaged" if record is None else json.dumps(records.with_each_text(record, in_a_record), indent=1)
            done[path] = f"{text}\n".encode()
        rest = {path: data for path, data in self._data.items() if path not in done}
        for path in list(rest):
            if found := table.row_for(table.BINARIES, self._paths[path]):
                done[path] = table.BINARIES[found[0]](context, found[1], rest.pop(path))
        return {**done, **binaries.certificates(rest, list(filter(table.KEY_LISTS.fullmatch, rest)))}

    def _packed(self, path: str, data: bytes) -> bytes:
        if self.is_a_log(path):
            return gzip.compress(data, mtime=0) if path.endswith(".gz") else data
        is_costly = (
            path in self._whole
            and len(self._data[path]) > _COSTS_A_READER
            and not table.row_for(table.TEXTS, self._paths[path])
        )
        return data.ljust(len(self._data[path])) if is_costly else data


def _joined(pieces: list[tuple[int, bytes]]) -> bytes:
    """The parts that were read, in order, with a line's end where something lies between them."""
    data, end = bytearray(), 0
    for offset, piece in sorted(pieces, key=lambda each: each[0]):
        if offset > end and piece:
            data += b"\n"
        data += piece[max(0, end - offset) :]
        end = max(end, offset + len(piece)) if piece else end
    return bytes(data)
