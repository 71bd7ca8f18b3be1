"""Whether ROCm's own libraries and tools, and the OpenCL drivers, can be loaded."""

from __future__ import annotations

import posixpath
import re
from typing import Iterable, Iterator, Mapping

from ..._formats.binary.elf import Elf
from ..._model.installs import Install
from ..._model.programs import Fault, OpenCl
from . import loader
from .code import Binary, names_in
from .linking import Files, Linker

_TOOLS = ("bin/rocminfo", "bin/hipcc", "llvm/bin/clang", "llvm/bin/lld", "lib/llvm/bin/clang", "lib/llvm/bin/lld")
_COMGR = re.compile(rb"libamd_comgr\.so\.[0-9]+")  # HIP opens it by name, and finds no GPU without it
_OPENCL = re.compile(r"libamdocl|libRusticlOpenCL")


def faults_of(files: Files, install: Install, variables: Mapping[str, str]) -> list[Fault]:
    """Its libraries are given each other, since how a program finds them is that program's matter."""
    libraries = filter(None, [install.hip_library, install.rocblas.library if install.rocblas else None])
    folder = f"{install.path}/lib"
    own = {} if install.path == "/usr" else {name: f"{folder}/{name}" for name in files.host.names(folder)}
    faults = [fault for each in _read(files, libraries) for fault in Linker(files, variables, own).start(each).faults]
    hip = files.read(install.hip_library) if install.hip_library else None
    if hip and "amd_comgr" not in install.components:
        names = sorted(names_in(files.host, hip, _COMGR))
        faults += Linker(files, variables).open_by_name(names, hip).faults if names else []
    tools = _read(files, (f"{install.path}/{each}" for each in _TOOLS))
    faults += [fault for each in tools for fault in Linker(files, variables).start(each).faults]
    return list({(each.kind, each.wanted): each for each in faults if each.kind != "unreadable"}.values())


def opencl(files: Files, installs: Iterable[Install], variables: Mapping[str, str]) -> list[OpenCl]:
    registered = list(_registered(files, variables))
    if any("amdocl" in each.library for each in registered):
        return registered
    tops = [each.path for each in installs if each.active]
    folders = [
        *(f"{top}/{inner}" for top in tops for inner in ("lib", "lib/opencl", "opencl/lib")),
        *loader.SYSTEM_FOLDERS,
    ]
    installed = files.host.first(*(f"{folder}/libamdocl64.so" for folder in folders))
    return [*registered, OpenCl(installed, None, [])] if installed else registered


def _registered(files: Files, variables: Mapping[str, str]) -> Iterator[OpenCl]:
    for path in files.host.glob("/etc/OpenCL/vendors/*.icd"):
        name = files.host.line(path) or ""
        if _OPENCL.match(posixpath.basename(name)):
            with files.host.on_the_word_of(files.host.writers(path)):
                yield OpenCl(name, path, Linker(files, variables).open_by_name([name], Binary(path, Elf(), [])).faults)


def _read(files: Files, paths: Iterable[str]) -> list[Binary]:
    return list({each.path: each for each in map(files.read, paths) if each}.values())
