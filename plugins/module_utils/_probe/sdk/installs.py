"""ROCm installs in every layout, one for each real directory."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from typing import Collection, Mapping

from ..._formats import gfx
from ..._formats.errors import FormatError
from ..._formats.libraries import LIBRARY
from ..._formats.versions import natural_key, release, rocm_of_hip, version_tuple
from ..._model.installs import Blas, Install, Layout, Package
from ..._model.known_programs import KNOWN
from ..._model.tensile import Tensile
from ..fs import protection
from ..fs.host import Host
from . import loader, tensile
from .code import read_binary
from .packages import files_of

_LIBRARY_FOLDERS = ("lib", "lib64", "rocblas/lib", "hip/lib", "hsa/lib")
_CODE_FOLDERS = ("bin", "lib", "lib64", "libexec", "llvm/bin", "llvm/lib")
_CLANG_FOLDERS = ("lib/llvm/lib/clang/*", "lib/llvm-*/lib/clang/*", "lib/clang/*", "lib64/rocm/llvm/lib/clang/*")
_DEVICE_LIBS = (
    "amdgcn/bitcode",
    *(f"{clang}/{inner}amdgcn/bitcode" for clang in _CLANG_FOLDERS for inner in ("lib/", "")),
    *(f"{folder}/amdgcn/bitcode" for folder in ("lib/llvm", "lib/*-linux-gnu", "lib64")),
)
_HEADERS = {"hip": ("hip/hip_runtime.h",), "rocblas": ("rocblas/rocblas.h", "rocblas.h"), "hsa": ("hsa/hsa.h",)}
_WITH_FILE_LISTS: tuple[Layout, ...] = ("distro", "classic")
# Debian patched HIP, from 5.7 until 6.4.3, to run a same-ISA sibling's code; its rocBLAS followed.
_PATCHED_HIP = ((5, 7), (6, 4, 3))


class Installs:
    """Finds installs and reads each once."""

    def __init__(
        self,
        host: Host,
        packages: list[Package] | None,
        patched: bool,
        redirect: str | None,
        only: Collection[str] | None = None,
    ) -> None:
        """With `only`, an install is read no further than to tell whether its rocBLAS supports those targets."""
        self._host, self._only = host, only
        self._packages = packages or []
        self._patched = patched
        self._redirect = redirect  # the system's ROCBLAS_TENSILE_LIBPATH
        self._stray: Install | None = None
        self.found: dict[str, Install] = {}

    def discover(self, variables: Mapping[str, str], loader_folders: list[str]) -> None:
        host = self._host
        candidates = [
            *host.glob("/opt/rocm*", "/opt/rocm*/core*", "/opt/therock*", "/usr/local/rocm*"),
            *(posixpath.dirname(path) for path in host.glob("/opt/*/.kpack", private=True)),
            *_named_in(variables),
            *_above(loader_folders),
        ]
        aliases: dict[str, list[str]] = {"/usr": []}
        for path in dict.fromkeys(candidates):
            real = host.real(path)
            if real and host.is_dir(real) and real != "/":
                aliases.setdefault(real, []).extend([path] if path != real else [])
        hub = loader.is_hub(host)
        for real, links in aliases.items():
            if real != "/opt/rocm" or not hub or host.exists("/opt/rocm/.info/version"):
                self._add(self.at(real, sorted(links)))
        if "/usr" in self.found and _is_stray(self.found["/usr"]):
            self._stray = self.found.pop("/usr")
        for folder in host.glob(*(f"{top}/rocm*" for known in KNOWN for top in known.usual_own_folders)):
            self.holding(f"{host.real(folder)}/librocblas.so", posixpath.dirname(folder), None)

    def follow_variables(self, variables: Mapping[str, str]) -> None:
        """Add the installs that only an account's own variables lead to."""
        for path in dict.fromkeys(_named_in(variables)):
            real = self._host.real(path)
            if real and real not in ("/", "/usr", "/opt/rocm", *self.found) and self._host.is_dir(real):
                self._add(self.at(real, [path] if path != real else []))

    def holding(self, library: str, workload: str, version: str | None) -> Install | None:
        """The install that a library belongs to. One in an unknown place counts as bundled with the workload."""
        folder = posixpath.dirname(library)
        for install in self.found.values():
            if folder == install.path or folder in self._library_folders(install.path):
                return install
        wheel = re.match(r"(.*)/_rocm_sdk_[^/]+(?=/lib$)", folder)
        if wheel:
            metadata = self._host.first(f"{wheel[1]}/rocm_sdk_core-*.dist-info") or ""
            folders = [folder, f"{wheel[1]}/_rocm_sdk_core/lib"]
            install = self._describe(wheel[0], folders, "therock", release(metadata.rpartition("_core-")[2]))
        else:
            named = re.search(r"/rocm_v([0-9]+(?:_[0-9]+)?)$", folder)
            version = named[1].replace("_", ".") if named else rocm_of_hip(version)
            install = self._describe(folder, [folder], "bundled", version)
        return self._add(replace(install, workload=workload)) if install.usable else None

    def redirected_to(self, folder: str | None) -> Tensile | None:
        """What a program's own ROCBLAS_TENSILE_LIBPATH names. None for the folder that the installs were read with."""
        return None if folder is None or folder == self._redirect else self._tensile_in(folder)

    def _tensile_in(self, folder: str, packaged: set[str] | None = None) -> Tensile:
        real = self._host.real(folder) if folder else None
        return tensile.probe(self._host, real or folder, packaged, self._only)

    def adopt_stray(self, hip_library: str, workload: str) -> None:
        """Libraries that are no SDK are still the runtime of a program that loads them."""
        if self._stray and self._stray.hip_library == hip_library:
            self.found.setdefault(self._stray.path, replace(self._stray, workload=workload))

    def _add(self, install: Install) -> Install:
        if install.usable or install.components or (install.version and install.layout != "distro"):
            self.found[install.path] = install
        return install

    def _library_folders(self, prefix: str) -> list[str]:
        return list(loader.SYSTEM_FOLDERS) if prefix == "/usr" else [f"{prefix}/{name}" for name in _LIBRARY_FOLDERS]

    def at(self, path: str, aliases: list[str]) -> Install:
        """What a prefix holds, however little."""
        host = self._host
        version_file = host.first(f"{path}/.info/version", f"{path}/.info/version-*")
        version = release((host.line(version_file) or "").lstrip("\ufeff")) if version_file else None
        if path == "/usr" or (
            path == "/opt/rocm" and any(p.name == "rocm-core" and p.vendor == "distro" for p in self._packages)
        ):
            layout: Layout = "distro"
        elif re.search(r"/core-[0-9.]+$", path) or host.first(
            f"{path}/.kpack", f"{path}/lib/rocm_sysdeps", f"{path}/share/therock"
        ):
            layout = "therock"
        else:
            layout = "classic"
        install = replace(self._describe(path, self._library_folders(path), layout, version), aliases=aliases)
        named = release(path.rpartition("-")[2]) if install.usable and not install.version else None
        if named:
            install = replace(install, version=named, runtime_version=named)
        return replace(install, package=self._owner(install))

    def _alterable(self, install: Install) -> str | None:
        """All of /usr is too much to walk, and is on everyone's paths as it is."""
        blas = install.rocblas.library if install.rocblas else None
        links = [alias for alias in install.aliases if alias in ("/opt/rocm", "/opt/rocm/core")]
        paths = filter(None, [install.path, *links, install.compiler, install.hip_library, blas, install.device_libs])
        trees = [f"{install.path}/{name}" for name in _CODE_FOLDERS if install.path != "/usr"]
        return protection.first_unprotected(self._host, paths, trees)

    def _describe(self, path: str, folders: list[str], layout: Layout, version: str | None) -> Install:
        host = self._host
        libraries = self._libraries(folders)
        components = {name: _file_version(library) for name, library in libraries.items()}
        hip_version = runtime_version = version
        if layout == "distro":
            hip_version = self._package_version(r"libamdhip64-?[0-9]+|rocm-hip|hip-runtime-amd") or version
            blas_version = self._package_version(r"(lib)?rocblas[0-9]*")
            runtime_version = self._package_version(r"libhsa-runtime64-1|rocm-runtime|hsa-rocr") or hip_version
            version = version or blas_version or hip_version
        from_hip = series_in_name(libraries.get("amdhip64")) or ""
        if "." in from_hip:
            version, hip_version, runtime_version = (
                each or rocm_of_hip(from_hip) for each in (version, hip_version, runtime_version)
            )
        install = Install(
            path=path,
            aliases=[],
            version=version,
            layout=layout,
            active=False,
            rocblas=self._blas("rocblas", libraries.get("rocblas"), folders, layout),
            hip_library=libraries.get("amdhip64"),
            runtime_version=runtime_version,
            sibling_fallback=self._patched
            and layout == "distro"
            and _PATCHED_HIP[0] <= version_tuple(hip_version) < _PATCHED_HIP[1],
            components=components,
            compiler=self._compiler(path),
            headers=[
                name for name, files in _HEADERS.items() if host.first(*(f"{path}/include/{file}" for file in files))
            ],
        )
        return install if self._only is not None else self._with_the_rest(install, folders, libraries)

    def _with_the_rest(self, install: Install, folders: list[str], libraries: dict[str, str]) -> Install:
        from . import miopen  # `run` and `status` do without the rest

        host, path = self._host, install.path
        cmake = host.glob(*(f"{folder}/cmake/{kind}*/*-config.cmake" for folder in folders for kind in ("hip", "roc")))
        device_libs = host.first(*(f"{path}/{folder}/ocml.bc" for folder in _DEVICE_LIBS))
        bindings = host.first(
            *(f"{path}/{folder}/rsmiBindings.py" for folder in ("libexec/rocm_smi", "bin", "rocm_smi/bindings"))
        )
        distributions_miopen = libraries.get("MIOpen") if install.layout == "distro" else None
        is_incomplete = distributions_miopen and miopen.lacks_winograd(host, distributions_miopen)
        return replace(
            install,
            incomplete_miopen=distributions_miopen if is_incomplete else None,
            hipblaslt=self._blas("hipblaslt", libraries.get("hipblaslt"), folders, install.layout),
            device_libs=posixpath.dirname(device_libs) if device_libs else None,
            cmake={posixpath.basename(file)[: -len("-config.cmake")]: file for file in cmake},
            rocm_smi_bindings=posixpath.dirname(bindings) if bindings else None,
        )

    def _compiler(self, prefix: str) -> str | None:
        """AMD's packages link /usr/bin/hipcc to their own, which gives /usr no compiler."""
        found = self._host.first(f"{prefix}/bin/hipcc", f"{prefix}/hip/bin/hipcc")
        is_borrowed = prefix == "/usr" and found and not (self._host.real(found) or "").startswith("/usr/")
        return None if is_borrowed else found

    def _libraries(self, folders: list[str]) -> dict[str, str]:
        """The real file of each ROCm library; of two versions, the one that builds link against, else the newer."""
        libraries: dict[str, str] = {}
        for folder in folders:
            names = [name for name in self._host.names(folder) if LIBRARY.fullmatch(name)]
            for name in sorted(names, key=lambda name: (name.endswith(".so"), natural_key(name)), reverse=True):
                component, real = re.sub(r"^lib|(-[0-9a-f]{8})?\.so.*", "", name), self._host.real(f"{folder}/{name}")
                if real:
                    libraries.setdefault(component, real)
        return libraries

    def _blas(self, name: str, library: str | None, folders: list[str], layout: Layout) -> Blas | None:
        host = self._host
        if name == "rocblas" and library and self._redirect is not None:
            return Blas(library, self._kernel_targets(library), self._tensile_in(self._redirect), self._redirect)
        places = [posixpath.dirname(library)] if library else folders
        paths = [path for folder in places for path in self._tensile_folders(folder, name, library)]
        if not library:
            paths = [path for path in paths if tensile.holds_files(host, path)]
        if not library and not paths:
            return None
        packaged = files_of(host, self._packages, name) if layout in _WITH_FILE_LISTS and self._only is None else None
        found_as = next(iter(paths), None)
        found = self._tensile_in(found_as, packaged) if found_as else Tensile(None, {})
        return Blas(library, self._kernel_targets(library) if library else None, found, found_as)

    def _tensile_folders(self, folder: str, name: str, library: str | None) -> list[str]:
        host = self._host
        if name != "rocblas":
            return host.glob(f"{folder}/{name}/library", f"{folder}/{name}/*/library")
        # Debian's folder is named for the library's version, or for 5.5.1 an older numbering. One that holds
        # nothing but our additions is what a removed release left.
        versioned = [path for path in host.glob(f"{folder}/{name}/*/library") if tensile.holds_files(host, path)]
        major = version_tuple(_file_version(library or ""))[:1]
        versioned.sort(key=lambda path: version_tuple(path.split("/")[-2])[:1] != major)
        return versioned or list(filter(None, [tensile.find_directory(host, folder, name)]))

    def _kernel_targets(self, library: str) -> list[str] | None:
        with self._host.guard(library):
            binary = read_binary(self._host, library, briefly=self._only is not None)
            if binary is None:
                raise FormatError("not a 64-bit ELF file")
            return sorted(set(map(gfx.processor, binary.targets)), key=gfx.sort_key)
        return None

    def _package_version(self, pattern: str) -> str | None:
        versions = [p.version for p in self._packages if p.vendor == "distro" and re.fullmatch(pattern, p.name)]
        return release(max(versions, key=version_tuple, default=None))

    def _owner(self, install: Install) -> str | None:
        version = version_tuple(install.version)
        if install.layout == "distro":
            pattern, vendor = r"(lib)?rocblas[0-9]*|libamdhip64-?[0-9]+|rocm-hip|rocm-core", "distro"
        elif install.path == f"/opt/rocm-{install.version}":
            pattern, vendor = r"rocm-core[0-9.]*", "amd"
        elif install.path == "/opt/rocm/core-" + ".".join(map(str, version[:2])):
            pattern, vendor, version = r"amdrocm.*[0-9]\.[0-9].*", "amd", version[:2]
        else:
            return None
        names = [
            package.name
            for package in self._packages
            if package.vendor == vendor
            and re.fullmatch(pattern, package.name)
            and version_tuple(package.version)[: len(version)] == version
        ]
        return min(names, key=len, default=None)

    def choose_active(self, rocm_path: str | None, loader_folders: list[str]) -> None:
        """ROCM_PATH, then /opt/rocm, then the loader's choice, then the newest. A husk loses to any real install."""
        chosen = [rocm_path or "/opt/rocm", "/opt/rocm", "/opt/rocm/core", "/opt/rocm/lib/.."]
        order = [self._host.real(path) for path in (*chosen, *(f"{folder}/.." for folder in loader_folders), "/usr")]

        def rank(install: Install) -> tuple[bool, int, tuple[int, ...]]:
            place = order.index(install.path) if install.path in order else len(order)
            return install.usable, -place, version_tuple(install.version)

        best = max((install for install in self.found.values() if not install.workload), key=rank, default=None)
        if best:
            self.found[best.path] = replace(best, active=True)
        if self._only is None:
            on_offer = [install for install in self.found.values() if install.active or install.is_shared_in_opt]
            self.found.update({each.path: replace(each, alterable=self._alterable(each)) for each in on_offer})


def _named_in(variables: Mapping[str, str]) -> list[str]:
    named = [variables.get(name, "").rstrip("/") for name in ("ROCM_PATH", "ROCM_HOME", "HIP_PATH")]
    return [path for path in (*named, *_above(variables.get("LD_LIBRARY_PATH", "").split(":"))) if path.startswith("/")]


def _above(folders: list[str]) -> list[str]:
    """The prefixes of those library folders that are named for ROCm or TheRock."""
    prefixes = [posixpath.dirname(folder) for folder in folders if folder.lower().endswith(("/lib", "/lib64"))]
    return [prefix for prefix in prefixes if "roc" in posixpath.basename(prefix).lower()]


def _is_stray(install: Install) -> bool:
    """Open MPI and others depend on the distribution's HIP and HSA libraries, which alone are no SDK."""
    return not (install.rocblas or install.compiler or install.headers)


def _file_version(library: str) -> str | None:
    return posixpath.basename(library).partition(".so.")[2] or None


def series_in_name(library: str | None) -> str | None:
    """6.4 for libamdhip64.so.6.4.60400."""
    numbers = (_file_version(library or "") or "").split(".")
    return ".".join(numbers[:2]) or None
