"""Installs the collection's code as one executable file, and the hooks by which package managers call it."""

from __future__ import annotations

import hashlib
import posixpath
from importlib.util import MAGIC_NUMBER

from ..._formats.errors import FormatError, Refused
from ..._model.managed import COMMAND
from ..._model.state import Command
from .. import own_files
from ..changes import Changes
from ..interpreter import NO_PYTHON, system_python
from . import hooks

_MAX_BYTES = 32 << 20


def is_needed(changes: Changes, source: str) -> bool:
    """Whether the controller has to send the code. `source` is its digest."""
    python, record = system_python(changes.host), changes.state.command
    if python is None or not own_files.can_write(changes, COMMAND):
        return False
    try:
        installed = hashlib.sha256(changes.host.read_bytes(COMMAND, _MAX_BYTES)).hexdigest()
    except (FileNotFoundError, PermissionError, FormatError):
        return True
    return record != _entry(source, python, installed) or not own_files.has_mode(changes, COMMAND, own_files.EXECUTABLE)


def read_archive(path: str, source: str) -> bytes:
    """It lies in a folder of the account that Ansible connects as."""
    with open(path, "rb") as stream:
        data = stream.read(_MAX_BYTES)
    if hashlib.sha256(data).hexdigest() != source:
        raise Refused(f"{path} is not what the controller sent. Nothing was changed.")
    return data


def install(changes: Changes, source: str, archive: bytes) -> None:
    python = system_python(changes.host)
    if python is None:
        changes.warnings.append(f"{COMMAND} is not installed or updated: {NO_PYTHON} (ansible_python_interpreter).")
        return
    before = changes.state.command
    if own_files.can_write(changes, COMMAND):
        own_files.record(changes, COMMAND)
    else:
        changes.warnings.append(f"{COMMAND} is not installed or updated, since it cannot be written.")
    shown = f"is {'replaced' if before else 'made'}: the command, with code {source[:12]}, for {python}"
    if is_needed(changes, source) and changes.describe(COMMAND, shown):
        from ..._formats.binary import executable_zip

        data = executable_zip.build(archive, python, COMMAND)
        with changes.recording() as state:
            state.command = _entry(source, python, hashlib.sha256(data).hexdigest())
        own_files.write(changes, COMMAND, data, own_files.EXECUTABLE)

    folder = posixpath.dirname(COMMAND)
    is_roots = not changes.host.movers(folder)
    if not is_roots:
        changes.warnings.append(f"Package managers will not run {COMMAND}, since other accounts can alter {folder}.")
    with changes.shown_as_one():
        hooks.ensure(changes, present=is_roots)


def remove(changes: Changes) -> None:
    hooks.ensure(changes, present=False)
    if own_files.can_write(changes, COMMAND):
        own_files.remove(changes, COMMAND)
    with changes.recording() as state:
        state.command = None


def _entry(source: str, python: str, sha256: str) -> Command:
    return Command(source, f"{python} {MAGIC_NUMBER.hex()}", sha256)
