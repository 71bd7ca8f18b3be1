"""A user's program, library or folder: its GPU code, and the ROCm libraries that the loader would give it."""

from __future__ import annotations

import posixpath
import re
from typing import Iterator

from .._formats import bundle, gfx
from .._formats.elf import Elf
from .._formats.errors import FormatError
from . import frameworks
from .code import Binary, read_binary
from .host import Host, Problem
from .installs import LIBRARY, Installs
from .model import Framework, Platform, Workload

MAX_FILES = 500_000
MAX_DEPTH = 32
_MAX_LIBRARIES = 2000
_NOT_PROGRAMS = (".git", "__pycache__", "include", "CMakeFiles")  # the last holds CMake's trials of the HIP compiler
_CUDA = re.compile(r"lib(cuda|cudart|cublas|cudnn)\b.*\.so")
_CMAKE_PACKAGE = re.compile(r"^[^#\n]*find_package\s*\(\s*(hip|hipblas|rocblas)\b", re.MULTILINE | re.IGNORECASE)


def probe(host: Host, path: str, installs: Installs, search: tuple[list[str], list[str]]) -> Workload:
    """`search` holds the folders of LD_LIBRARY_PATH, and those of ld.so.conf and the system."""
    with host.guard(path):
        real = host.real(path)
        if real is None:
            raise FormatError("no such file or folder")
        environment = posixpath.dirname(posixpath.dirname(path))
        if re.search(r"/bin/python[0-9.]*$", path) and host.exists(f"{environment}/pyvenv.cfg"):
            real = host.real(environment) or real
        with host.on_the_word_of(host.writers(path)):  # a program names the places of its libraries
            return _Inspection(host, installs, search).of(path, real)
    return Workload(path, None, [], {}, [], [])


class _Inspection:
    def __init__(self, host: Host, installs: Installs, search: tuple[list[str], list[str]]) -> None:
        self._host = host
        self._installs = installs
        self._variable_folders, self._system_folders = search
        self._binaries: dict[str, Binary | None] = {}
        self._inside: dict[str, str] = {}
        self._cmake: set[str] = set()

    def of(self, path: str, real: str) -> Workload:
        host = self._host
        found: list[Framework] = []
        if host.is_dir(real):
            found = frameworks.probe(host, real)
            roots = self._scan(real)
        else:
            roots = [self._named_file(real), *self._ollama_runners(real)]
        programs = [binary for binary in roots if not LIBRARY.fullmatch(posixpath.basename(binary.path))]
        own = [binary for binary in programs if binary.path.endswith("/libtorch_hip.so")] or programs or roots
        libraries, loaded = self._load(own)
        back_ends = self._ggml_back_ends(own, loaded)
        if back_ends:
            own += back_ends
            libraries, loaded = self._load(own)
        if not any(binary.targets for binary in own):
            own += [binary for binary in loaded if not LIBRARY.fullmatch(posixpath.basename(binary.path))]
        targets = sorted({target for binary in own for target in binary.targets}, key=gfx.sort_key)
        if not programs or any(each.platform == "rocm" for each in found):
            libraries.update(self._bundled_but_unlinked(libraries))

        stated = next((each.hip_version for each in found if each.hip_version), None)
        blas, hip = (_named(libraries, name) for name in ("librocblas", "libamdhip64"))
        install = self._installs.holding(blas, path, stated) if blas else None
        if hip:
            self._installs.adopt_stray(hip, path)
        return Workload(
            path=path,
            platform=self._platform(found, bool(targets or libraries), [*roots, *loaded]),
            targets=targets,
            libraries=dict(sorted(libraries.items())),
            frameworks=found,
            cmake_packages=sorted(self._cmake),
            hip_version=stated or ".".join((hip or "").partition(".so.")[2].split(".")[:2]) or None,
            install=install.path if install else None,
            rocblas=install.rocblas if install and install.workload else None,
        )

    def _platform(self, found: list[Framework], uses_hip: bool, binaries: list[Binary]) -> Platform | None:
        """A framework's word comes first: its environment can hold small libraries for every platform."""
        if any(each.platform == "rocm" for each in found):
            return "rocm"
        if any(each.platform == "cuda" for each in found):
            return "cuda"
        if uses_hip:
            return "rocm"
        if any(".nv_fatbin" in each.elf.sections or any(map(_CUDA.match, each.elf.needed)) for each in binaries):
            return "cuda"
        if not binaries and not found and not self._cmake:
            raise FormatError("it holds no program, library or known Python framework")
        return "cpu" if binaries or found else None

    def _named_file(self, path: str) -> Binary:
        with self._host.open(path) as stream:
            if bundle.is_bundle(stream.read(len(bundle.PLAIN))):
                return Binary(path, Elf({}, [], [], []), sorted(bundle.targets(stream, 0, stream.seek(0, 2))))
        binary = read_binary(self._host, path)
        if binary is None:
            raise FormatError("not a 64-bit ELF file; for a script, name the program or environment that it starts")
        return binary

    def _ollama_runners(self, program: str) -> list[Binary]:
        folder, name = posixpath.split(program)
        return (
            self._scan(self._host.real(f"{folder}/../lib/ollama") or f"{folder}/lib/ollama") if name == "ollama" else []
        )

    def _ggml_back_ends(self, own: list[Binary], loaded: list[Binary]) -> list[Binary]:
        """ggml opens its GPU back end at run time: beside the program, or in a folder that a packager compiled in."""
        binaries = [*own, *loaded]
        if any(posixpath.basename(each.path).startswith("libggml-hip") for each in binaries):
            return []
        folders = [
            posixpath.dirname(each.path)
            for each in binaries
            if any(name.startswith("libggml") for name in each.elf.needed)
        ]
        if folders:
            folders += [posixpath.dirname(each.path) for each in own]
        folders += [
            posixpath.dirname(each.path) + inner
            for each in binaries
            if posixpath.basename(each.path).startswith("libggml.so")
            for inner in ("", "/ggml", "/ggml/backends*")
        ]
        patterns = (f"{folder}/libggml-{kind}*.so" for folder in dict.fromkeys(folders) for kind in ("hip", "cuda"))
        return [each for each in map(self._read, self._host.glob(*patterns)) if each and each not in own]

    def _scan(self, folder: str) -> list[Binary]:
        binaries = []
        for path, is_link in self._walk(folder):
            name = posixpath.basename(path)
            if name == "CMakeLists.txt":
                self._cmake.update(each.lower() for each in _CMAKE_PACKAGE.findall(self._host.read(path) or ""))
            elif re.search(r"\.so(\.[0-9.]+)?$|^[^.]+$|\.(bin|out|exe)$", name):
                if LIBRARY.fullmatch(name):
                    self._inside.setdefault(name, path)
                binaries += [] if is_link else [self._read(path)]
        return list(filter(None, binaries))

    def _walk(self, top: str) -> Iterator[tuple[str, bool]]:
        """Files and links. Links to folders are not followed, so a loop cannot hold the walk."""
        pending, count = [(top, 0)], 0
        while pending:
            folder, depth = pending.pop()
            with self._host.guard(folder):
                if depth > MAX_DEPTH:
                    raise FormatError(f"folders nest deeper than {MAX_DEPTH}")
                for entry in self._host.entries(folder):
                    count += 1
                    if not entry.is_dir(follow_symlinks=False):
                        if entry.is_symlink() or entry.is_file():
                            yield f"{folder}/{entry.name}", entry.is_symlink()
                    elif entry.name not in _NOT_PROGRAMS:
                        pending.append((f"{folder}/{entry.name}", depth + 1))
            if count > MAX_FILES:
                self._host.problems[top] = Problem(f"more than {MAX_FILES} files; name a smaller folder", False)
                return

    def _read(self, path: str) -> Binary | None:
        real = self._host.real(path) or path
        if real not in self._binaries:
            self._binaries[real] = None
            with self._host.guard(real):
                # The code in ROCm's own libraries is read with their install.
                is_rocm = bool(LIBRARY.fullmatch(posixpath.basename(real)))
                self._binaries[real] = read_binary(self._host, real, with_targets=not is_rocm)
        return self._binaries[real]

    def _load(self, roots: list[Binary]) -> tuple[dict[str, str | None], list[Binary]]:
        """Breadth first, as ld.so does it. RPATH passes to a library's own needs; RUNPATH does not."""
        chosen: dict[str, str | None] = {}
        queue: list[tuple[Binary, list[str]]] = [(binary, []) for binary in roots]
        for binary, inherited in queue:
            rpath = [] if binary.elf.runpath else _expand(binary.elf.rpath, binary.path) + inherited
            early = [*rpath, *self._variable_folders, *_expand(binary.elf.runpath, binary.path)]
            for name in binary.elf.needed:
                if chosen.get(name) or len(chosen) > _MAX_LIBRARIES:
                    continue
                # A launcher or the package itself puts an application's own copies ahead of the system's.
                places = [posixpath.join(folder, name) for folder in early]
                places += [self._inside[name]] if name in self._inside else []
                places += [posixpath.join(folder, name) for folder in self._system_folders]
                library = next(filter(None, map(self._read, places)), None)
                chosen[name] = library.path if library else None
                if library:
                    queue.append((library, rpath or inherited))
        loaded = [binary for binary, _inherited in queue[len(roots) :]]
        return {name: path for name, path in chosen.items() if LIBRARY.fullmatch(name)}, loaded

    def _bundled_but_unlinked(self, linked: dict[str, str | None]) -> dict[str, str | None]:
        """Frameworks also open libraries by name at run time, and a folder may hold nothing but the libraries."""
        wanted = tuple(
            name for name in ("librocblas.", "libamdhip64.", "libhsa-runtime64.") if not _named(linked, name)
        )
        return {name: self._host.real(path) for name, path in self._inside.items() if name.startswith(wanted)}


def _expand(folders: list[str], owner: str) -> list[str]:
    origin = posixpath.dirname(owner)
    expanded = (folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin) for folder in folders)
    return [folder for folder in expanded if folder.startswith("/")]


def _named(libraries: dict[str, str | None], prefix: str) -> str | None:
    return next((path for name, path in libraries.items() if path and name.startswith(prefix)), None)
