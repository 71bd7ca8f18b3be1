"""`refresh`: brings the added Tensile folders up to date. Package managers call it after all that they do."""

from __future__ import annotations

import os
import posixpath
import signal
from contextlib import suppress

from .._formats.errors import FormatError, Refused
from .._model.managed import RUN_SITE
from .._probe.fs import state_file
from .._probe.fs.host import Host
from .._probe.sdk import succession, tensile
from . import process

_SECONDS = 300  # an account's own mount can hang, and the package manager is waiting


def main(host: Host) -> int:
    if os.geteuid() != 0:
        process.complain("refresh needs root")
        return os.EX_NOPERM
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_SECONDS)
    return refresh(host)


def refresh(host: Host) -> int:
    try:
        record = state_file.read(host)
    except FormatError as error:
        raise Refused(state_file.why_unusable(error)) from None
    outdated = {
        folder: entry for folder, entry in record.tensile.items() if entry.pending or not _is_current(host, folder)
    }
    if not outdated and not succession.may_have_come(host, record):
        return 0
    from .._change.tensile.tensile_refresh import bring_up_to_date

    outcome = bring_up_to_date(host.root, outdated)
    for line in (*outcome.done, *outcome.failed):
        process.complain(line)
    return 1 if outcome.failed else 0


def _is_current(host: Host, folder: str) -> bool:
    with suppress(OSError, FormatError):
        manifest = tensile.read_manifest(host, folder)
        if manifest and manifest.get("fingerprint") == tensile.fingerprint(host, posixpath.dirname(folder)):
            return not tensile.damaged_files(host, folder, manifest)
    return False


def _give_up(_signal: int, _frame: object) -> None:
    raise SystemExit(f"{process.NAME}: refresh gave up after {_SECONDS} seconds. Run it again, or {RUN_SITE}.")
