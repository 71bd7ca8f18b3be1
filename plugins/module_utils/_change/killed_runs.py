"""Removes what a killed run left half made. No record names it, so it is found by its name.

The same goes for the summary of the kernel's log.
"""

from __future__ import annotations

import os
import posixpath
import shutil

from .._formats.text import environment_block
from .._model.managed import INCIDENTS_FILE, MARK, OWN_FOLDER, SMOKE_CACHE
from .._model.places import UNITS
from .._model.state import STATE_FILE
from . import files, scratch
from .changes import Changes, Result
from .sdk import upgrade
from .sdk.packages import PACKAGE_CACHE

_RECORD_FOLDER = posixpath.dirname(STATE_FILE)
_OUTSIDE_ETC = (
    "/opt",
    "/run",
    "/usr/local/bin",
    "/usr/lib/zypp/plugins/commit",
    "/usr/lib/python3*/*-packages/dnf-plugins",
)
_WRITTEN_IN = ("/etc", "/etc/*", "/etc/*/*", "/etc/dnf/*/actions.d", f"{UNITS}/*.d", *_OUTSIDE_ETC, _RECORD_FOLDER)
_OWN_FOLDERS = (OWN_FOLDER, _RECORD_FOLDER, PACKAGE_CACHE, SMOKE_CACHE, posixpath.dirname(PACKAGE_CACHE))


def sweep(changes: Changes) -> Result:
    if changes.host.exists(INCIDENTS_FILE) and changes.describe(INCIDENTS_FILE, "is removed"):
        os.unlink(changes.local(INCIDENTS_FILE))
    if changes.state.upgrade:
        changes.warnings.append("An upgrade of ROCm had not ended. ROCm stays as it is, and the way back is forgotten.")
    upgrade.finish(changes)
    with changes.recording() as state:
        state.reboot = None
    for path in _temporary_files(changes):
        folder, name = posixpath.split(path)
        if changes.describe(path, "is removed: an interrupted run left it"):
            with changes.inside(changes.host.way(folder)) as local:
                os.unlink(os.path.join(local, name))
                files.prune(local, changes.host.outside(changes.host.way(UNITS)))
    copies = [] if changes.state.holds else changes.host.glob(PACKAGE_CACHE)
    for path in (*scratch.folders(changes), *copies):
        if changes.describe(path, "is removed: an interrupted run left it"):
            shutil.rmtree(changes.local(path))
    for folder in _OWN_FOLDERS:
        if changes.host.is_dir(folder) and not changes.host.names(folder) and changes.describe(folder, "is removed"):
            os.rmdir(changes.local(folder))
    return changes.result()


def _temporary_files(changes: Changes) -> list[str]:
    """A folder of such a name is someone else's."""
    host = changes.host
    folders = [*host.glob(*_WRITTEN_IN), posixpath.dirname(host.real(environment_block.PATH) or environment_block.PATH)]
    paths = [
        f"{folder}/{name}"
        for folder in sorted(set(filter(None, map(host.real, folders))))
        for name in host.names(folder)
        if name.startswith(".") and name.endswith(f".{MARK}~")
    ]
    return [path for path in paths if not host.is_dir(path) or host.link_target(path)]
