"""The record of a pass, the host's own or an account's, and that of an account's latest `try`."""

from __future__ import annotations

from ..._formats import times
from ..._formats.errors import FormatError
from ..._model.history.snapshots import Passed
from ..._model.managed import LAST_TRY_SCHEMA, PASSED_FILE, PASSED_SCHEMA, decode_record
from ..._model.plain import decode, encode_record
from ..._model.trials import LastTry
from ..fs.host import Host

MAX_BYTES = 1 << 20


def read(host: Host) -> Passed | None:
    try:
        return from_bytes(host.read_bytes(PASSED_FILE, MAX_BYTES))
    except (OSError, FormatError):
        return None


def from_bytes(data: bytes) -> Passed | None:
    """A record that is damaged, or of a later format, holds no evidence."""
    try:
        passed = decode(Passed, decode_record(data, PASSED_SCHEMA), exact=False)
    except FormatError:
        return None
    return passed if times.seconds(passed.time) is not None else None


def to_bytes(passed: Passed) -> bytes:
    return encode_record(passed, PASSED_SCHEMA)


def try_from_bytes(data: bytes) -> LastTry | None:
    try:
        return decode(LastTry, decode_record(data, LAST_TRY_SCHEMA), exact=False)
    except FormatError:
        return None


def try_to_bytes(last: LastTry) -> bytes:
    return encode_record(last, LAST_TRY_SCHEMA)
