"""Whether a newer rocBLAS may have come since the last run. Every package transaction asks, so it reads little."""

from __future__ import annotations

import posixpath
import re

from ..._model.state import STATE_FILE, State
from ..fs.host import Host

# These folders are named for a release, so the next one's lies elsewhere.
_OF_A_PACKAGE = re.compile(r"/opt/rocm[^/]*/.*|/usr/lib[^/]*/([^/]+-linux-gnu/)?rocblas/.*")
_DIRECTORIES = (
    "/usr/lib/*-linux-gnu/rocblas/*/library",
    "/usr/lib64/rocblas/library",
    "/opt/rocm*/lib/rocblas/library",
    "/opt/rocm/core-*/lib/rocblas/library",
)


def is_of_a_package(folder: str) -> bool:
    return bool(_OF_A_PACKAGE.fullmatch(folder))


def is_overtaken(host: Host, record: State, folder: str, directory: str) -> bool:
    """Whether a Tensile directory has changed since a folder of ours was made elsewhere, and has none for its target."""
    if not is_of_a_package(folder) or f"{directory}/{posixpath.basename(folder)}" in record.tensile:
        return False
    return _has_changed_since(host, directory, folder)


def may_have_lost_a_fallback(host: Host, record: State, directory: str) -> bool:
    """Whether the cards needed no override at the last run, and a Tensile directory has changed since."""
    runtime = record.runtime
    has_override = any(name.startswith("HSA_OVERRIDE") for name in runtime.variables)
    needed_none = bool(runtime.cards) and not has_override and not runtime.withheld
    return needed_none and _has_changed_since(host, directory, STATE_FILE)


def may_have_come(host: Host, record: State) -> bool:
    """Proven kernels have no folder that could show their age, so a host with any is always worth a closer look."""
    if record.smoke and any(record.smoke.proven.values()):
        return True
    for directory in filter(None, map(host.real, host.glob(*_DIRECTORIES))):
        if may_have_lost_a_fallback(host, record, directory):
            return True
        if any(is_overtaken(host, record, folder, directory) for folder in record.tensile):
            return True
    return False


def _has_changed_since(host: Host, directory: str, written: str) -> bool:
    """A package gives its files the time of their build, so only the directory's ctime tells when they came."""
    theirs, ours = host.stat(directory), host.stat(written)
    return theirs is not None and ours is not None and theirs.st_ctime > ours.st_mtime
