"""Imports a module from the command's archive. Ansible packs this file, so it needs next to nothing of ours."""

from __future__ import annotations

import hashlib
import io
import json
import marshal
import os
import stat
import sys
import zipfile
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import ModuleType

from ._model.managed import COMMAND, MARK

PACKAGE = "gpulab_rocm"
_RECORD = f"/var/lib/{MARK}/state.json"
_BYTECODE_HEADER = 16


def installed(source: str) -> bytes:
    """The command's bytes. Raises unless it was built from the sources with that digest, for this Python."""
    recorded, command = json.loads(_read_roots_own(_RECORD))["command"], _read_roots_own(COMMAND)
    if recorded["source"] != source or not recorded["python"].endswith(MAGIC_NUMBER.hex()):
        raise ImportError(f"{COMMAND} is of another release, or for another Python")
    if recorded["sha256"] != hashlib.sha256(command).hexdigest():
        raise ImportError(f"{COMMAND} was changed")
    return command


def _read_roots_own(path: str) -> bytes:
    """Checks from the top down, so that no step can be swapped once it has passed.

    A link never passes, since its mode is 777. What an ACL lets others write shows in the group's bits.
    """
    for step in (*reversed(Path(path).parents), Path(path)):
        status = os.lstat(step)
        if status.st_uid != 0 or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise PermissionError(f"{step} is not root's alone")
    return Path(path).read_bytes()


def load(module: str, archive: bytes) -> ModuleType:
    sys.meta_path.insert(0, _Importer(archive))
    return import_module(f"{PACKAGE}.modules.{module}")


class _Importer:
    """Imports from memory. zipimport would open the file again after its check, and compile each source twice."""

    def __init__(self, archive: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(archive))
        self._names = set(self._archive.namelist())

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> ModuleSpec | None:
        file = self._file_of(name)
        if file not in self._names:
            return None
        return ModuleSpec(name, self, is_package=file.endswith("/__init__.py"))  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        """Python makes it."""

    def exec_module(self, module: ModuleType) -> None:
        file = self._file_of(module.__name__)
        module.__file__ = f"{COMMAND}/{file}"
        if f"{file}c" in self._names:
            code = marshal.loads(self._archive.read(f"{file}c")[_BYTECODE_HEADER:])
        else:
            code = compile(self._archive.read(file), module.__file__, "exec", dont_inherit=True)
        exec(code, vars(module))

    def get_source(self, name: str) -> str:
        return self._archive.read(self._file_of(name)).decode()

    def _file_of(self, name: str) -> str:
        path = name.replace(".", "/")
        return f"{path}.py" if f"{path}.py" in self._names else f"{path}/__init__.py"
