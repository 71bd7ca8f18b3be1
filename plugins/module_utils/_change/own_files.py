"""Files that are wholly ours, in other programs' folders. A folder that had to be made goes with its last file."""

from __future__ import annotations

import os
import posixpath
import stat
from contextlib import contextmanager, suppress
from typing import Iterable, Iterator, Mapping, NamedTuple

from .._model.managed import HEADER
from . import files
from .changes import Changes

EXECUTABLE = 0o755


class File(NamedTuple):
    content: str
    mode: int = 0o644
    shown: str | None = None  # what a long text is, to say in the diff in its place


def text(lines: Iterable[str]) -> File:
    return File("\n".join([HEADER, *lines, ""]))


def script(interpreter: str, body: str) -> File:
    return File(f"#!{interpreter}\n{HEADER}\n{body}", EXECUTABLE)


def ensure(changes: Changes, wanted: Mapping[str, File | None]) -> None:
    """None removes a file."""
    for path, file in wanted.items():
        if file is None:
            remove(changes, path)
            continue
        record(changes, path)
        before = changes.read(path)
        is_right = before == file.content and has_mode(changes, path, file.mode)
        if not is_right and _note(changes, path, before, file):
            write(changes, path, file.content.encode(), file.mode)


def _note(changes: Changes, path: str, before: str | None, file: File) -> bool:
    if before == file.content:
        return changes.describe(path, f"gets back its owner and its mode, {file.mode:o}")
    if file.shown:
        verb, lines = "made" if before is None else "replaced", len(file.content.splitlines())
        return changes.describe(path, f"is {verb} ({lines} lines, not shown): {file.shown}")
    return changes.note(path, before or "", file.content)


def can_write(changes: Changes, path: str) -> bool:
    """/usr is read-only on some systems, and /usr/local may be another machine's."""
    return changes.can_write(changes.host.way(posixpath.dirname(path)))


def has_mode(changes: Changes, path: str, mode: int) -> bool:
    """As a regular file, which no one can change who could not replace it."""
    with _at(changes, path) as local:
        status = os.lstat(local)
    is_protected = changes.host.writers(path) <= changes.host.movers(posixpath.dirname(path))
    return status.st_mode == stat.S_IFREG | mode and (is_protected or status.st_uid == os.getuid())


def record(changes: Changes, path: str) -> None:
    """Before it is written. A folder's name ends in a slash."""
    made = [f"{folder}/" for folder in _folders_above(path) if not changes.host.exists(folder)]
    with changes.recording() as state:
        state.placed = sorted({*state.placed, path, *made})


def write(changes: Changes, path: str, data: bytes, mode: int) -> None:
    with _at(changes, path) as local:
        files.write(local, data, mode)


def remove(changes: Changes, path: str) -> None:
    recorded = changes.state.placed
    with _at(changes, path) as local:
        is_there = os.path.lexists(local)
    if is_there and changes.describe(path, "is removed"):
        with _at(changes, path) as local:
            os.unlink(local)
    gone = {path}
    for each in (each for each in _folders_above(path) if f"{each}/" in recorded):
        if not any(other.startswith(f"{each}/") for other in set(recorded) - gone - {f"{each}/"}):
            gone.add(f"{each}/")
            _remove_if_empty(changes, each)
    if gone.intersection(recorded):
        with changes.recording() as state:
            state.placed = sorted(set(state.placed) - gone)


def _remove_if_empty(changes: Changes, folder: str) -> None:
    if not changes.check_mode:
        with suppress(OSError), _at(changes, folder) as local:
            os.rmdir(local)


@contextmanager
def _at(changes: Changes, path: str) -> Iterator[str]:
    """A link of that name is replaced, not written through."""
    folder, name = posixpath.split(path)
    with changes.inside(changes.host.way(folder)) as local:
        yield os.path.join(local, name)


def _folders_above(path: str) -> Iterator[str]:
    while (path := posixpath.dirname(path)) != "/":
        yield path
