"""What ld.so does for one process: which file it takes for each library, and what makes it refuse."""

from __future__ import annotations

import copy
import os
import posixpath
import re
from functools import cached_property
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from .._formats import elf, ld_cache
from .._formats.versions import natural_key, version_tuple
from . import loader
from .code import Binary, read_binary
from .faults import Fault, FaultKind
from .host import Host, Problem
from .installs import LIBRARY
from .rights import Writers

_CACHE = "/etc/ld.so.cache"
_MAX_LIBRARIES = 2000
# These come with the C library, so no system lacks one.
_PART_OF_GLIBC = re.compile(r"ld-linux.*|ld64\.so.*|lib(c|m|dl|pthread|rt|util|resolv|mvec)\.so\.[0-9]")
# A library that has one of these versions has all the earlier ones.
_CUMULATIVE = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC|GOMP|OMP)_([0-9.]+)")
_REFUSES_STACKS = "GLIBC_2.41"


class Files:
    """A host's binaries, each read once, and the places that the loader knows by itself."""

    def __init__(
        self, host: Host, configured: Sequence[str], rocm_folders: Sequence[str], briefly: bool = False
    ) -> None:
        self.host, self.briefly = host, briefly
        self.configured, self.rocm_folders = configured, rocm_folders
        self._binaries: dict[tuple[str, Writers], Binary | None] = {}

    def read(self, path: str) -> Binary | None:
        key = path, self.host.informants
        if key not in self._binaries:
            real = self.host.real(path)
            self._binaries[key] = None
            if real and real != path:
                self._binaries[key] = self.read(real)
            elif real:
                with self.host.guard(real):
                    # The code in ROCm's own libraries is read with their install.
                    is_rocm = bool(LIBRARY.fullmatch(posixpath.basename(real)))
                    self._binaries[key] = read_binary(self.host, real, not is_rocm, self.briefly)
        return self._binaries[key]

    def is_closed(self, path: str) -> bool:
        return (path, self.host.informants) not in self._binaries and self.host.is_closed(path)

    def first(self, name: str, folders: Iterable[str]) -> Binary | None:
        return next(filter(None, (self.read(f"{folder}/{name}") for folder in folders)), None)

    def system_paths(self, name: str) -> list[str]:
        """An image that has no cache yet is taken to get one from its ld.so.conf."""
        listed = (
            [f"{folder}/{name}" for folder in self.configured] if self._cache is None else self._cache.get(name, [])
        )
        return [*listed, *(f"{folder}/{name}" for folder in (*loader.SYSTEM_FOLDERS, *loader.UNMERGED_FOLDERS))]

    def of_system(self, name: str) -> Binary | None:
        return next(filter(None, map(self.read, self.system_paths(name))), None)

    @cached_property
    def refuses_stacks(self) -> bool:
        """Whether dlopen refuses a library that asks for an executable stack."""
        libc = self.of_system("libc.so.6")
        return bool(libc and libc.elf.versions and _offers(libc, _REFUSES_STACKS))

    @cached_property
    def _cache(self) -> dict[str, list[str]] | None:
        with self.host.guard(_CACHE):
            return ld_cache.parse(self.host.read_bytes(_CACHE))
        return None


class Loaded(NamedTuple):
    """What one start, or one dlopen, has asked for. `chosen` has None for a library that was not found."""

    chosen: dict[str, Binary | None]
    faults: list[Fault]

    @property
    def binaries(self) -> list[Binary]:
        return list(filter(None, self.chosen.values()))


class Linker:
    """One process. A name that is loaded once is not looked up again, so the first copy wins."""

    def __init__(self, files: Files, variables: Mapping[str, str], own: Mapping[str, str] | None = None) -> None:
        """`own` holds an application's libraries by name, which its launcher or its Python code loads for it."""
        self._files, self._variables, self._own = files, variables, own or {}
        self._path = [
            folder for folder in re.split("[:;]", variables.get("LD_LIBRARY_PATH", "")) if folder.startswith("/")
        ]
        self._loaded: dict[str, Binary] = {}
        self._program_rpath: list[str] = []
        self._allows_stacks = "glibc.rtld.execstack=2" in variables.get("GLIBC_TUNABLES", "")

    def fork(self) -> Linker:
        twin = copy.copy(self)
        twin._loaded = dict(self._loaded)
        return twin

    def start(self, program: Binary) -> Loaded:
        """A library in LD_PRELOAD that cannot be found is passed over."""
        self._program_rpath = [] if program.elf.runpath else _expand(program.elf.rpath, program)
        names = self._variables.get("LD_PRELOAD", "").replace(":", " ").split()
        preloaded = list(filter(None, (self._find(name, program, self._program_rpath)[0] for name in names)))
        self.hold(preloaded)
        loaded = self._load([program, *preloaded])
        self._allows_stacks |= any(each.elf.executable_stack for each in (program, *preloaded, *loaded.binaries))
        if program.elf.interpreter and not self._files.host.exists(program.elf.interpreter):
            loaded.faults.append(Fault("missing", program.elf.interpreter, program.path))
        return loaded

    def hold(self, libraries: Iterable[Binary]) -> None:
        for library in libraries:
            self.hold_as(library.elf.soname or re.sub(r"(\.so\.[0-9]+)\..*", r"\1", library.name), library)

    def hold_as(self, name: str, library: Binary | None) -> None:
        if library:
            self._loaded.setdefault(name, library)

    def open(self, libraries: Sequence[Binary]) -> Loaded:
        known = {each.path for each in self._loaded.values()}
        self.hold(libraries)
        loaded = self._load(libraries)
        asking = [
            each for each in (*libraries, *loaded.binaries) if each.elf.executable_stack and each.path not in known
        ]
        if asking and not self._allows_stacks and self._files.refuses_stacks:
            loaded.faults.extend(Fault("stack", each.path, libraries[0].path) for each in asking)
        return loaded

    def open_by_name(self, names: Sequence[str], caller: Binary) -> Loaded:
        """The first of these that is found. If none is, the first is reported."""
        tried = [self._find(name, caller, self._program_rpath) for name in names]
        for name, (library, _fault) in zip(names, tried):
            if library:
                loaded = self.open([library])
                return Loaded({posixpath.basename(name): library, **loaded.chosen}, loaded.faults)
        faults = [fault for _library, fault in tried if fault]
        return Loaded({names[0]: None}, sorted(faults, key=lambda fault: not fault.elsewhere)[:1])

    def _load(self, roots: Sequence[Binary]) -> Loaded:
        """Breadth first. RPATH passes to a library's own needs; RUNPATH does not."""
        chosen: dict[str, Binary | None] = {}
        faults: list[Fault] = []
        queue = [(binary, self._program_rpath) for binary in roots]
        for binary, inherited in queue:
            rpath = [] if binary.elf.runpath else _expand(binary.elf.rpath, binary) + inherited
            for name in binary.elf.needed:
                if name in chosen or len(chosen) > _MAX_LIBRARIES:
                    continue
                library, fault = self._find(name, binary, rpath)
                chosen[name] = library
                if library:
                    self._loaded[name] = library
                    queue.append((library, rpath or inherited))
                elif fault and not _PART_OF_GLIBC.fullmatch(name):
                    faults.append(fault)
        faults += [fault for binary, _inherited in queue for fault in self._version_faults(binary)]
        return Loaded(chosen, faults)

    def _find(self, name: str, needer: Binary, rpath: list[str]) -> tuple[Binary | None, Fault | None]:
        if name in self._loaded:
            return self._loaded[name], None
        files, closed = self._files, None
        for path in self._candidates(name, needer, rpath):
            if files.is_closed(path):
                closed = closed or path
            elif library := files.read(path):
                return library, None
            elif (real := files.host.real(path)) and (kind := self._why_unusable(real)):
                return None, Fault(kind, name, needer.path, found=real)
        if closed and os.getuid() != 0:  # root looks with the account's own rights, and so sees what its loader would
            files.host.problems[closed] = Problem(
                "Permission denied", False, "Gather facts as root (rocm_become: true)."
            )
            return None, Fault("unreadable", name, needer.path, found=closed)
        return None, self._not_found(name, needer)

    def _not_found(self, name: str, needer: Binary) -> Fault:
        files = self._files
        uncached = files.first(name, files.configured)
        if uncached:
            return Fault("cache", name, needer.path, elsewhere=uncached.path)
        beside = (needer.folder, f"{needer.folder}/../lib", "/usr/local/lib", *files.rocm_folders)
        folder = next((each for each in beside if files.read(f"{each}/{name}")), None)
        if re.search(r"\$\(|`", self._variables.get("LD_LIBRARY_PATH", "")):  # only a running shell knows that folder
            return Fault("unreadable", name, needer.path, found="LD_LIBRARY_PATH")
        return Fault("missing", name, needer.path, elsewhere=folder and f"{files.host.real(folder)}/{name}")

    def _candidates(self, name: str, needer: Binary, rpath: list[str]) -> Iterator[str]:
        if "/" in name:
            yield from _expand([name], needer)
            return
        inherited = [] if needer.elf.runpath else rpath
        yield from (f"{folder}/{name}" for folder in (*inherited, *self._path, *_expand(needer.elf.runpath, needer)))
        own = [self._own[name]] if name in self._own else []
        system = self._files.system_paths(name)
        yield from [*own, *system] if LIBRARY.fullmatch(name) else [*system, *own]

    def _why_unusable(self, path: str) -> FaultKind | None:
        """The loader passes over a 32-bit library, and stops at any other file that it cannot use."""
        with self._files.host.guard(path), self._files.host.open(path) as stream:
            head = stream.read(elf.HEADER_BYTES)
            return None if head.startswith(elf.MAGIC) and not elf.is_64_bit(head) else "damaged"
        return "unreadable"

    def _version_faults(self, binary: Binary) -> Iterator[Fault]:
        """The newest version that each library lacks."""
        lacking: dict[str, str] = {}
        for name, version in binary.elf.versions_needed:
            if name in self._loaded and not _offers(self._loaded[name], version):
                lacking[name] = max(lacking.get(name, version), version, key=natural_key)
        for name, version in lacking.items():
            other = self._files.of_system(name)
            better = other.path if other and _offers(other, version) else None
            yield Fault("version", version, binary.path, found=self._loaded[name].path, elsewhere=better)


def _offers(library: Binary, version: str) -> bool:
    """Of a library with no versions at all, the loader only warns."""
    if not library.elf.versions or version in library.elf.versions:
        return True
    wanted = _CUMULATIVE.fullmatch(version)
    offered = filter(None, map(_CUMULATIVE.fullmatch, library.elf.versions))
    return any(
        wanted and each[1] == wanted[1] and version_tuple(each[2]) >= version_tuple(wanted[2]) for each in offered
    )


def _expand(folders: Iterable[str], owner: Binary) -> list[str]:
    expanded = (folder.replace("${ORIGIN}", owner.folder).replace("$ORIGIN", owner.folder) for folder in folders)
    return [folder for folder in expanded if folder.startswith("/")]
