"""What ld.so does for one process: which file it takes for each library, and what makes it refuse."""

from __future__ import annotations

import copy
import errno
import posixpath
import re
from collections import Counter
from contextlib import contextmanager
from functools import cached_property
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from ..._formats.binary import elf, ld_cache
from ..._formats.libraries import LIBRARY, is_rocm
from ..._formats.versions import natural_key, version_tuple
from ..._model.programs import Fault, FaultKind
from ..fs.host import Host, Problem
from ..fs.rights import Writers
from ..fs.walk import can_exist
from ..places.environment import has_a_gap
from . import loader
from .code import MAX_NAMES, Binary, read_binary

_CACHE = "/etc/ld.so.cache"
UNTOLD = "what it loads"  # what a fault wants, where a limit ended the search
_MAX_LIBRARIES, _MAX_FAULTS, _MAX_PRELOADED, _MAX_FOLDERS = 2000, 64, 64, 2048
# The work that the files and variables of one set of accounts may cause. One step looks for a name in a listing.
_MAX_STEPS = 50_000_000
_STEPS_OF_AN_ENTRY, _STEPS_OF_A_LIBRARY, _STEPS_OF_A_SYSTEM_CALL = 10, 400, 1000
_PATHS_OF_A_MISS = 8  # about so many of the system's are tried for a library that is nowhere
# These come with the C library, so no system lacks one.
_PART_OF_GLIBC = re.compile(r"ld-linux.*|ld64\.so.*|lib(c|m|dl|pthread|rt|util|resolv|mvec)\.so\.[0-9]")
# A library that has one of these versions has all the earlier ones.
_CUMULATIVE = re.compile(r"(GLIBC|GLIBCXX|CXXABI|GCC|GOMP|OMP)_([0-9.]+)")
_REFUSES_STACKS = "GLIBC_2.41"
_LEADS_NOWHERE = (None, errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)


class _TooMuch(Exception):
    """A limit ends the search. The message names what exceeds it."""


class _Offer(NamedTuple):
    """The symbol versions of one library."""

    versions: frozenset[str]
    newest: dict[str, tuple[int, ...]]  # of each cumulative series


class Files:
    """A host's binaries, each read once, and the places that the loader knows by itself."""

    def __init__(
        self, host: Host, configured: Sequence[str], rocm_folders: Sequence[str], briefly: bool = False
    ) -> None:
        self.host, self.briefly = host, briefly
        self.configured, self.rocm_folders = configured, rocm_folders
        self._binaries: dict[tuple[str, Writers], Binary | None] = {}
        self._steered: set[tuple[str, Writers]] = set()
        self._absent: set[tuple[str, Writers]] = set()
        self._listings: dict[tuple[str, Writers], frozenset[str] | None] = {}
        self._matches: dict[tuple[str, Writers], list[str]] = {}
        self._offers: dict[str, _Offer] = {}
        self._steps: Counter[Writers] = Counter()

    def spend(self, steps: int) -> None:
        """Each set of accounts has its own budget, so that one cannot use up another's."""
        self._steps[self.host.informants] += steps
        if self._steps[self.host.informants] > _MAX_STEPS:
            raise _TooMuch("so many programs, libraries and folders")

    def paths_in(self, folders: Sequence[str], name: str) -> Iterator[str]:
        """Where a name may be in these folders. Each is listed once, and not asked for each name."""
        self.spend(len(folders))
        informants = self.host.informants
        for folder in folders:
            if (folder, informants) not in self._listings:
                self.spend(_STEPS_OF_A_SYSTEM_CALL)
                self._listings[folder, informants] = self._list(folder)
            names = self._listings[folder, informants]
            if names is None or name in names:
                path = f"{folder}/{name}"
                self.spend(_STEPS_OF_A_LIBRARY if self._binaries.get((path, informants)) else _STEPS_OF_A_SYSTEM_CALL)
                yield path

    def matching(self, pattern: str) -> list[str]:
        """Matches a pattern once, for all the programs of a folder."""
        key = pattern, self.host.informants
        if key not in self._matches:
            self._matches[key] = self.host.glob(pattern)
        return self._matches[key]

    def offers(self, library: Binary, version: str) -> bool:
        """Of a library with no versions at all, the loader only warns."""
        if library.path not in self._offers:
            self._offers[library.path] = _offer_of(library)
        versions, newest = self._offers[library.path]
        if not versions or version in versions:
            return True
        wanted = _CUMULATIVE.fullmatch(version)
        return bool(wanted and wanted[1] in newest and newest[wanted[1]] >= version_tuple(wanted[2]))

    def read(self, path: str) -> Binary | None:
        key = path, self.host.informants
        if key not in self._binaries:
            real = self.host.real(path)
            self._binaries[key] = None
            if real is None:
                self._absent.add(key)
            elif real != path:
                self._binaries[key] = self.read(real)
            else:
                with self.host.guard(real):
                    # The code in ROCm's own libraries is read with their install.
                    self._binaries[key] = read_binary(self.host, real, not is_rocm(real), self.briefly)
            if real and self.host.linkers(real):
                self._steered.add(key)
        elif key in self._steered:  # the host may have forgotten that link with the subject that it was read for
            self.host.real(path)
        return self._binaries[key]

    def real(self, path: str) -> str | None:
        """What `read` did not find is not looked for again."""
        return None if (path, self.host.informants) in self._absent else self.host.real(path)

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
        return bool(libc and libc.elf.versions and self.offers(libc, _REFUSES_STACKS))

    def _list(self, folder: str) -> frozenset[str] | None:
        """None for a folder that cannot be listed. The loader needs only to enter it."""
        try:
            return frozenset(entry.name for entry in self.host.entries(folder))
        except OSError as error:
            if error.errno == errno.ELOOP:
                self.host.real(folder)  # to record the problem
            return frozenset() if error.errno in _LEADS_NOWHERE else None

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
        self._path = _absolute(re.split("[:;]", variables.get("LD_LIBRARY_PATH", "")))
        self._path_needs_a_shell = bool(re.search(r"\$\(|`", variables.get("LD_LIBRARY_PATH", "")))
        self._loaded: dict[str, Binary] = {}
        self._program_rpath: list[str] = []
        self._too_much = "variables that were not read in full" if has_a_gap(variables) else None
        self._allows_stacks = "glibc.rtld.execstack=2" in variables.get("GLIBC_TUNABLES", "")

    def fork(self) -> Linker:
        twin = copy.copy(self)
        twin._loaded = dict(self._loaded)
        return twin

    def start(self, program: Binary) -> Loaded:
        preloaded: list[Binary] = []
        with self._within_limits():
            self._program_rpath = [] if program.elf.runpath else self._folders(program.elf.rpath, program)
            preloaded = self._preloaded(program)
        self.hold(preloaded)
        loaded = self._load([program, *preloaded])
        self._allows_stacks |= any(each.elf.executable_stack for each in (program, *preloaded, *loaded.binaries))
        interpreter = program.elf.interpreter
        if interpreter and not (can_exist(interpreter) and self._files.host.exists(interpreter)):
            loaded.faults.append(Fault("missing", interpreter, program.path))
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
        tried: list[tuple[Binary | None, Fault | None]] = []
        with self._within_limits():
            if len(names) > MAX_NAMES:
                raise _TooMuch("so many names of libraries")
            folders = self._search_path(caller, self._program_rpath)
            tried = [self._find(name, caller, folders) for name in names]
        if self._too_much:
            return Loaded({}, [_untold(caller, self._too_much)])
        for name, (library, _fault) in zip(names, tried):
            if library:
                loaded = self.open([library])
                return Loaded({posixpath.basename(name): library, **loaded.chosen}, loaded.faults)
        faults = [fault for _library, fault in tried if fault]
        return Loaded({names[0]: None}, sorted(faults, key=lambda fault: not fault.elsewhere)[:1])

    @contextmanager
    def _within_limits(self) -> Iterator[None]:
        """Once a limit is passed, nothing more is known of this process."""
        try:
            yield
        except _TooMuch as cause:
            self._too_much = self._too_much or str(cause)

    def _preloaded(self, program: Binary) -> list[Binary]:
        """A library in LD_PRELOAD that cannot be found is passed over."""
        listed = self._variables.get("LD_PRELOAD", "")
        self._files.spend(len(listed))
        names = dict.fromkeys(listed.replace(":", " ").split())
        if len(names) > _MAX_PRELOADED:
            raise _TooMuch(f"an LD_PRELOAD of more than {_MAX_PRELOADED} libraries")
        folders = self._search_path(program, self._program_rpath)
        return list(filter(None, (self._find(name, program, folders)[0] for name in names)))

    def _load(self, roots: Sequence[Binary]) -> Loaded:
        """Past a limit, what was found out before it stays."""
        loaded = Loaded({}, [])
        with self._within_limits():
            binaries = self._follow_needs(roots, loaded)
            for fault in (fault for binary in binaries for fault in self._version_faults(binary)):
                _add_fault(loaded, fault)
        if self._too_much and roots:
            loaded.faults.append(_untold(roots[0], self._too_much))
            # Which of ROCm's libraries it names still tells its platform.
            for name in filter(LIBRARY.fullmatch, roots[0].elf.needed):
                loaded.chosen.setdefault(name, None)
        return loaded

    def _follow_needs(self, roots: Sequence[Binary], loaded: Loaded) -> list[Binary]:
        """Breadth first. RPATH passes to a library's own needs; RUNPATH does not."""
        queue = [(binary, self._program_rpath) for binary in roots]
        for binary, inherited in queue:
            self._files.spend(_STEPS_OF_AN_ENTRY * len(binary.elf.needed))
            rpath = [] if binary.elf.runpath else self._folders(binary.elf.rpath, binary) + inherited
            folders = self._search_path(binary, rpath)
            for name in binary.elf.needed:
                if name in loaded.chosen:
                    continue
                if len(loaded.chosen) == _MAX_LIBRARIES:
                    raise _TooMuch(f"more than {_MAX_LIBRARIES} libraries")
                library, fault = self._find(name, binary, folders)
                loaded.chosen[name] = library
                if library:
                    self.hold_as(name, library)
                    self.hold_as(library.elf.soname or name, library)  # a wheel's file has another name
                    queue.append((library, rpath or inherited))
                elif fault and not _PART_OF_GLIBC.fullmatch(name):
                    _add_fault(loaded, fault)
        for path in [name for name in loaded.chosen if "/" in name and is_rocm(name)]:
            loaded.chosen[posixpath.basename(path)] = loaded.chosen.pop(path)
        return [binary for binary, _inherited in queue]

    def _folders(self, listed: Sequence[str], owner: Binary) -> list[str]:
        self._files.spend(sum(_STEPS_OF_AN_ENTRY + len(folder) for folder in listed))
        return _absolute(_expand(folder, owner) for folder in listed)

    def _search_path(self, needer: Binary, rpath: list[str]) -> list[str]:
        """The folders that come before the system's."""
        if self._too_much:
            raise _TooMuch(self._too_much)
        inherited = [] if needer.elf.runpath else rpath
        self._files.spend(len(inherited) + len(self._path))
        folders = list(dict.fromkeys([*inherited, *self._path, *self._folders(needer.elf.runpath, needer)]))
        if len(folders) > _MAX_FOLDERS:
            raise _TooMuch(f"a search path of more than {_MAX_FOLDERS} folders")
        return folders

    def _find(self, name: str, needer: Binary, folders: list[str]) -> tuple[Binary | None, Fault | None]:
        self._files.spend(_STEPS_OF_A_LIBRARY)
        if name in self._loaded:
            return self._loaded[name], None
        if not can_exist(_expand(name, needer)):
            return None, Fault("missing", name, needer.path)
        files, closed = self._files, None
        for path in self._candidates(name, needer, folders):
            if files.is_closed(path):
                closed = closed or path
            elif library := files.read(path):
                return library, None
            elif (real := files.real(path)) and (kind := self._why_unusable(real)):
                return None, Fault(kind, name, needer.path, found=real)
        if (
            closed and files.host.reading_uid
        ):  # root looks with the account's own rights, and so sees what its loader would
            files.host.problems[closed] = Problem(
                "Permission denied", False, "Gather facts as root (rocm_become: true)."
            )
            return None, Fault("unreadable", name, needer.path, found=closed)
        return None, self._not_found(name, needer)

    def _not_found(self, name: str, needer: Binary) -> Fault:
        files = self._files
        files.spend(_STEPS_OF_A_SYSTEM_CALL * _PATHS_OF_A_MISS)
        uncached = files.first(name, files.configured)
        if uncached:
            return Fault("cache", name, needer.path, elsewhere=uncached.path)
        beside = (needer.folder, f"{needer.folder}/../lib", "/usr/local/lib", *files.rocm_folders)
        folder = next((each for each in beside if files.read(f"{each}/{name}")), None)
        if self._path_needs_a_shell:
            return Fault("unreadable", name, needer.path, found="LD_LIBRARY_PATH")
        return Fault("missing", name, needer.path, elsewhere=folder and f"{files.host.real(folder)}/{name}")

    def _candidates(self, name: str, needer: Binary, folders: list[str]) -> Iterator[str]:
        if "/" in name:
            yield from _absolute([_expand(name, needer)])
            return
        yield from self._files.paths_in(folders, name)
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
        self._files.spend(_STEPS_OF_AN_ENTRY * len(binary.elf.versions_needed))
        lacking: dict[str, str] = {}
        for name, version in binary.elf.versions_needed:
            if name in self._loaded and not self._files.offers(self._loaded[name], version):
                lacking[name] = max(lacking.get(name, version), version, key=natural_key)
        for name, version in lacking.items():
            other = self._files.of_system(name)
            better = other.path if other and self._files.offers(other, version) else None
            yield Fault("version", version, binary.path, found=self._loaded[name].path, elsewhere=better)


def _add_fault(loaded: Loaded, fault: Fault) -> None:
    if len(loaded.faults) == _MAX_FAULTS:
        raise _TooMuch(f"more than {_MAX_FAULTS} libraries that fail")
    loaded.faults.append(fault)


def _untold(binary: Binary, cause: str) -> Fault:
    return Fault("unreadable", UNTOLD, binary.path, found=cause)


def _offer_of(library: Binary) -> _Offer:
    newest: dict[str, tuple[int, ...]] = {}
    for match in filter(None, map(_CUMULATIVE.fullmatch, library.elf.versions)):
        newest[match[1]] = max(newest.get(match[1], ()), version_tuple(match[2]))
    return _Offer(frozenset(library.elf.versions), newest)


def _expand(path: str, owner: Binary) -> str:
    return path.replace("${ORIGIN}", owner.folder).replace("$ORIGIN", owner.folder)


def _absolute(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path.startswith("/") and can_exist(path)]
