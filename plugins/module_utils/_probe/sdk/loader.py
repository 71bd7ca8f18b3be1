"""Where the dynamic loader looks, and which other files point at ROCm."""

from __future__ import annotations

import posixpath
import re
from typing import Iterator

from ..._model.installs import Reference
from ..._model.places import Setting
from ..._model.scope import Scope
from ..fs.host import Host, Problem
from ..fs.walk import can_exist

SYSTEM_FOLDERS = (
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib/powerpc64le-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
)
UNMERGED_FOLDERS = ("/lib/x86_64-linux-gnu", "/lib64", "/lib")
_PREFIX_VARIABLES = ("ROCM_PATH", "ROCM_HOME", "HIP_PATH", "HIP_DEVICE_LIB_PATH", "ROCBLAS_TENSILE_LIBPATH")
_MAX_SIZE, _SIZE_OF_A_REFERENCE = 64 << 10, 200  # for each account, unit or script


def configured_folders(host: Host) -> list[tuple[str, str]]:
    """Each folder in ld.so.conf and its includes, with the file that names it."""
    folders, seen, pending = [], set(), [("", "include /etc/ld.so.conf")]
    while pending:
        source, line = pending.pop()
        if not re.match(r"include\s", line):
            folders.append((source, line.rstrip("/")))
            continue
        patterns = [posixpath.join(posixpath.dirname(source), word) for word in line.split()[1:]]
        for path in reversed(host.glob(*patterns)):
            if host.real(path) not in seen:
                seen.add(host.real(path))
                lines = [each.split("#")[0].strip() for each in (host.read(path) or "").split("\n")]
                pending += [(path, each) for each in reversed(lines) if each.startswith(("/", "include"))]
    return folders


def references(host: Host, folders: list[tuple[str, str]], settings: list[Setting]) -> list[Reference]:
    links = [
        (path, host.link_target(path))
        for path in host.glob("/opt/rocm*") + (host.glob("/opt/rocm/*") if is_hub(host) else [])
    ]
    found = [Reference("link", path, target, host.real(path)) for path, target in links if target]
    named = [("loader", source, folder) for source, folder in folders if "rocm" in folder]
    named += _named_in_variables(host, settings)
    named += [
        ("icd", path, host.line(path) or "")
        for path in host.glob("/etc/OpenCL/vendors/*amd*.icd", "/etc/OpenCL/vendors/*rocm*.icd")
    ]
    found += [
        Reference(kind, source, target, host.real(target))
        for kind, source, target in dict.fromkeys(named)
        if target.startswith("/") and "$" not in target
    ]
    patterns = (
        f"{top}/python3*/*-packages/amdsmi" for top in ("/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64")
    )
    return found + [Reference("python", path, path, host.real(path)) for path in host.glob(*patterns)]


def _named_in_variables(host: Host, settings: list[Setting]) -> list[tuple[str, str, str]]:
    named: dict[tuple[str, str, str], None] = {}
    sizes: dict[Scope, int] = {}
    for setting in settings:
        for kind, target in _paths_to_rocm(setting):
            if (kind, setting.file, target) in named:
                continue
            size = _SIZE_OF_A_REFERENCE + len(setting.file) + len(target)
            sizes[setting.scope] = sizes.get(setting.scope, 0) + size
            if sizes[setting.scope] > _MAX_SIZE or not can_exist(target):
                problem = Problem("its paths to ROCm are too many or too long", False, f"Shorten {setting.name} there.")
                host.problems.setdefault(setting.file, problem)
                break
            named[kind, setting.file, target] = None
    return list(named)


def _paths_to_rocm(setting: Setting) -> Iterator[tuple[str, str]]:
    """Each with its kind of reference."""
    if setting.name == "LD_LIBRARY_PATH":
        yield from (("loader", folder) for folder in (setting.value or "").split(":") if "rocm" in folder)
    elif setting.name in _PREFIX_VARIABLES:
        yield setting.name, setting.value or ""


def is_hub(host: Host) -> bool:
    """TheRock's /opt/rocm is no install: it holds them, and links into one."""
    return any(re.search(r"core-[0-9]+\.[0-9]+$", path) for path in host.glob("/opt/rocm/core-*"))
