"""The programs in a path: a file, a Python environment, or a folder that holds any number of them."""

from __future__ import annotations

import re

from ..._formats.binary import bundle
from ..._formats.binary.elf import Elf
from ..._formats.errors import FormatError
from ..._model.programs import Fault, Program
from ..fs.host import Host, Problem
from ..fs.walk import Entry, walk
from ..places.known_programs import is_known_program
from ..sdk.code import Binary, read_binary
from ..sdk.linking import UNTOLD
from . import applications, python_programs
from .inspector import Inspector, is_rocm, uses_cuda, uses_hip

_CMAKE_PACKAGE = re.compile(r"^[^#\n]*find_package\s*\(\s*(hip|hipblas|rocblas)\b", re.MULTILINE | re.IGNORECASE)
_PROGRAM_NAME = re.compile(r"[^.]+|.*\.(bin|out|exe)")
_MAX_ENVIRONMENTS = 256
_TOO_MANY_ENVIRONMENTS = f"it holds more than {_MAX_ENVIRONMENTS} Python environments"
_MAX_PROGRAMS, _MAX_SIZE = 512, 512 << 10
_STAY_WITHIN_LIMITS = "Name a smaller folder, or shorten the search paths that it is started with."


def inspect(inspector: Inspector, path: str, home: str | None) -> list[Program]:
    """Raises where there is nothing to judge."""
    host = inspector.host
    real = host.real(path) or path
    environment = python_programs.find(host, path, home)
    if environment:
        found = _environments(inspector, [environment], home)
    elif host.is_dir(real):
        found = _folder(inspector, real, home)
    else:
        found = [_file(inspector, real)]
    if not found and not inspector.cmake_packages:
        raise FormatError("it holds no program, library or known Python framework")
    return _within_limits(inspector, real, found)


def _within_limits(inspector: Inspector, path: str, programs: list[Program]) -> list[Program]:
    """One program that is not known stands for those that are left out, so that the path never counts as working."""
    kept: list[Program] = []
    size = 0
    for program in programs:
        size += len(repr(program))
        if len(kept) == _MAX_PROGRAMS or size > _MAX_SIZE:
            fault = Fault("unreadable", UNTOLD, path, found="so many programs or faults")
            kept.append(inspector.describe(path, [], [])._replace(faults=[fault]))
            break
        kept.append(program)
    return [_with_its_limit_noted(inspector.host, path, program) for program in kept]


def _with_its_limit_noted(host: Host, path: str, program: Program) -> Program:
    """Its GPU code may lie in a library that the search did not reach."""
    cause = next((fault.found for fault in program.faults if fault.wanted == UNTOLD), None)
    if cause is None:
        return program
    host.problems.setdefault(path, Problem(f"{UNTOLD} cannot be told from {cause}", False, _STAY_WITHIN_LIMITS))
    return program._replace(platform=None) if program.platform == "cpu" and not program.framework else program


def _environments(
    inspector: Inspector, environments: list[python_programs.Environment], home: str | None
) -> list[Program]:
    """With the GPU programs in their `bin`, and the environments of a conda root."""
    host, found = inspector.host, []
    seen: set[str] = set()  # a link in `envs` can lead back to the root
    for environment in environments:
        if environment.path in seen:
            continue
        seen.add(environment.path)
        if len(seen) > _MAX_ENVIRONMENTS:
            raise FormatError(_TOO_MANY_ENVIRONMENTS)
        found += python_programs.inspect(inspector, environment)
        folder = f"{environment.path}/bin"
        tools = walk(host, folder) if host.is_dir(folder) else iter(())
        binaries = _binaries(inspector, [each for each in tools if _PROGRAM_NAME.fullmatch(each.name)])
        candidates = (each for each in binaries if uses_hip(each) or is_known_program(each.path))
        found += [applications.inspect(inspector, each) for each in candidates]
        if "/envs/" not in environment.path:
            environments += _find_environments(host, host.glob(f"{environment.path}/envs/*"), home)
    return found


def _find_environments(host: Host, paths: list[str], home: str | None) -> list[python_programs.Environment]:
    if len(paths) > _MAX_ENVIRONMENTS:
        raise FormatError(_TOO_MANY_ENVIRONMENTS)
    return list(filter(None, (python_programs.find(host, path, home) for path in paths)))


def _file(inspector: Inspector, path: str) -> Program:
    with inspector.host.open(path) as stream:
        if bundle.is_bundle(stream.read(len(bundle.PLAIN))):
            return inspector.describe(
                path, [Binary(path, Elf(), sorted(bundle.targets(stream, 0, stream.seek(0, 2))))], []
            )
    binary = read_binary(inspector.host, path)
    if binary is None:
        raise FormatError("not a 64-bit ELF file")
    if is_rocm(binary.name):
        return _rocm_alone(inspector, path, [binary], {binary.name: path})
    return applications.inspect(inspector, binary)


def _folder(inspector: Inspector, folder: str, home: str | None) -> list[Program]:
    """Tools that use no GPU are left out where others do, and so are a program's back ends for other makes."""
    host, entries = inspector.host, list(walk(inspector.host, folder, python_programs.MARKS))
    for entry in (each for each in entries if each.name == "CMakeLists.txt"):
        inspector.cmake_packages.update(each.lower() for each in _CMAKE_PACKAGE.findall(host.read(entry.path) or ""))
    prefixes = [each.path.rpartition("/")[0] for each in entries if each.name in python_programs.MARKS]
    in_environments = _environments(inspector, _find_environments(host, prefixes, home), home)

    own = {each.name: each.path for each in reversed(entries) if each.is_library}
    executables = _binaries(inspector, [each for each in entries if _PROGRAM_NAME.fullmatch(each.name)])
    libraries = _binaries(inspector, [each for each in entries if each.is_library])
    found = [applications.inspect(inspector, each, own) for each in executables]
    if not any(each.platform == "rocm" for each in found):
        plain = [each for each in libraries if not is_rocm(each.name)]
        plugins = list(filter(uses_hip, plain)) or list(filter(uses_cuda, plain))
        if not found and not plugins:
            plugins = plain[:1]
        found += [applications.inspect(inspector, each, own) for each in plugins]
    if not any(each.platform == "rocm" for each in found) and any(is_rocm(each.name) for each in libraries):
        found.append(_rocm_alone(inspector, folder, [each for each in libraries if is_rocm(each.name)], own))

    for platforms in (("rocm", "vulkan"), ("cuda", "opencl")):
        if any(each.platform in platforms for each in found):
            return [*in_environments, *(each for each in found if each.platform in platforms or _cannot_start(each))]
    return in_environments or found


def _cannot_start(program: Program) -> bool:
    """Whether it uses the GPU may lie in the very library that it lacks."""
    return program.platform == "cpu" and any(each.stops for each in program.faults)


def _rocm_alone(inspector: Inspector, path: str, libraries: list[Binary], own: dict[str, str]) -> Program:
    bundled = {name: at for name, at in own.items() if is_rocm(name)}
    found = inspector.describe(path, libraries, [inspector.linker(own).open(libraries)], bundled=bundled)
    return found._replace(platform="rocm")


def _binaries(inspector: Inspector, entries: list[Entry]) -> list[Binary]:
    return list(filter(None, (inspector.files.read(each.path) for each in entries if not each.is_link)))
