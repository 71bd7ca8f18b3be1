"""A program that is one file, and the back ends that it opens once it runs."""

from __future__ import annotations

import posixpath
import re
from typing import Iterable, Mapping

from ..._formats import gfx
from ..._formats.errors import FormatError
from ..._model import known_programs
from ..._model.known_programs import KnownProgram
from ..._model.programs import Fault, Program
from ..sdk.code import Binary, names_in
from ..sdk.linking import Linker, Loaded
from .inspector import Inspector, for_a_feature

_RADEON_VULKAN = tuple(
    f"{top}/vulkan/icd.d/{name}_icd*.json" for top in ("/usr/share", "/etc") for name in ("radeon", "amd")
)
_OPENED_BY_NAME = re.compile(rb"libamdhip64\.so(?:\.[0-9]{1,9})?(?=\0)|libOpenCL\.so")
_MAX_BACK_ENDS = 64
_ENGINES = ("docker", "podman", "apptainer", "singularity", "distrobox", "toolbox", "flatpak", "snap")


def inspect(inspector: Inspector, program: Binary, own: Mapping[str, str] | None = None) -> Program:
    """`own` has the libraries of the folder that it was found in. Without it, the program was named by itself."""
    if program.name in _ENGINES:
        return inspector.describe(program.path, [], [])._replace(platform=None)
    known = known_programs.at(program.path)
    if known and known.own_folder:
        found = _with_its_own_folder(inspector, program, known)
    elif known and known.name == "Blender":
        found = _blender(inspector, program, inspector.linker(own))
    else:
        found = _any_program(inspector, program, own)
    return found._replace(known_as=known.name) if known else found


def _any_program(inspector: Inspector, program: Binary, own: Mapping[str, str] | None) -> Program:
    linker = inspector.linker(own)
    started = linker.start(program)
    back_ends = _ggml_back_ends(inspector, [program, *started.binaries])
    found = _with_back_ends(inspector, program, back_ends, linker, started)
    names = _names_inside(inspector, program, started.binaries) if found.platform == "cpu" and own is None else []
    if any(name.startswith("libamdhip64") for name in names):
        return inspector.describe(program.path, [program], [started, _open_hip(linker, names, program)])
    return found._replace(platform="opencl") if names else found


def _with_back_ends(
    inspector: Inspector, program: Binary, back_ends: list[Binary], linker: Linker, started: Loaded
) -> Program:
    """A program tries each back end, and goes on with those that load."""
    hip = [each for each in back_ends if each.name.startswith("libggml-hip")]
    vulkan = any(each.name.startswith("libggml-vulkan") for each in (*back_ends, *started.binaries))
    loads = [started, linker.open(hip)] if hip else [started]
    found = inspector.describe(program.path, [program, *(hip or back_ends)], loads)
    has_driver = vulkan and bool(inspector.host.first(*_RADEON_VULKAN))
    if found.platform == "vulkan" and not has_driver:
        found.faults.append(Fault("vulkan_driver", "radeon_icd.json", program.path))
    return found._replace(has_vulkan=has_driver and not started.faults)


def _ggml_back_ends(inspector: Inspector, binaries: list[Binary]) -> list[Binary]:
    """ggml opens them beside the program, or in a folder that a packager compiled in."""
    if any(each.name.startswith("libggml-hip") for each in binaries):
        return []
    folders = [each.folder for each in binaries if any(name.startswith("libggml") for name in each.elf.needed)]
    if folders:
        folders.append(binaries[0].folder)
    inner = ("", "/ggml", "/ggml/backends*")
    folders += [each.folder + part for each in binaries if each.name.startswith("libggml.so") for part in inner]
    kinds = ("hip", "cuda", "vulkan")
    patterns = (f"{folder}/libggml-{kind}*.so" for folder in dict.fromkeys(folders) for kind in kinds)
    paths = [path for pattern in patterns for path in inspector.files.matching(pattern)]
    if len(paths) > _MAX_BACK_ENDS:
        raise FormatError(f"it has more than {_MAX_BACK_ENDS} of ggml's back ends")
    return list(filter(None, map(inspector.files.read, paths)))


def _with_its_own_folder(inspector: Inspector, program: Binary, known: KnownProgram) -> Program:
    """It loads its back ends with its own folders first on the library path."""
    host, own_folder = inspector.host, known.own_folder_of(program.path)
    top = host.real(own_folder) or f"{program.folder}/{known.own_folder}"
    hip = inspector.read_all(*(f"{top}/{path}" for path in known.hip_back_ends))
    wants_vulkan = inspector.variables.get(known.vulkan_switch, "").lower() in ("1", "true")
    vulkan = inspector.read_all(*(f"{top}/{path}" for path in known.vulkan_back_ends)) if wants_vulkan else []
    folders = [*(each.folder for each in hip[-1:]), *host.glob(f"{top}/rocm"), top]
    path = ":".join([*folders, inspector.variables.get("LD_LIBRARY_PATH", "")])
    linker = Linker(inspector.files, {**inspector.variables, "LD_LIBRARY_PATH": path})
    started = linker.start(program)
    if vulkan and not hip:
        return _with_back_ends(inspector, program, vulkan, linker, started)
    bundled = {each.rpartition("/")[2]: each for each in host.glob(f"{top}/rocm*/lib*.so*")}
    found = inspector.describe(
        program.path, hip[-1:], [started, linker.open(hip[-1:])], bundled=None if hip else bundled
    )
    if found.platform != "rocm":
        usual = (f"{folder}/rocm*/{path}" for folder in known.usual_own_folders for path in known.hip_back_ends[:1])
        found.faults.append(Fault("back_end", own_folder, program.path, elsewhere=host.first(*usual)))
    return found._replace(has_vulkan=bool(vulkan and host.first(*_RADEON_VULKAN)))


def _blender(inspector: Inspector, program: Binary, linker: Linker) -> Program:
    """Cycles has a file of kernels for each target, and opens HIP and HIP RT by name."""
    versions = (f"{program.folder}/*.*", f"{program.folder}/../share/blender", f"{program.folder}/../share/blender/*")
    paths = inspector.host.glob(*(f"{each}/scripts/addons*/cycles/lib/kernel_*" for each in versions), private=True)
    kernels = " ".join(f"/{posixpath.basename(path)}" for path in paths)
    started = linker.start(program)
    hip = _open_hip(linker, _names_inside(inspector, program), program)
    loads = [started, hip, Loaded({}, _two_llvms(inspector, program, hip))]
    if "/kernel_rt_" in kernels and not hip.faults:
        names = [
            "libhiprt64.so",
            *inspector.host.glob(f"{program.folder}/lib/libhiprt*64.so", "/opt/rocm/lib/libhiprt64.so"),
        ]
        loads.append(for_a_feature(linker.open_by_name(names, program).faults))
    targets = sorted(set(re.findall(rf"/kernel_({gfx.NAME})\.fatbin", kernels)), key=gfx.sort_key)
    return inspector.describe(program.path, [program._replace(targets=targets)], loads)


def _open_hip(linker: Linker, names: list[str], program: Binary) -> Loaded:
    """Such programs also try /opt/rocm. A name with a version comes first, since it says the most if none is found."""
    wanted = sorted((name for name in names if name.startswith("libamdhip64")), reverse=True) or ["libamdhip64.so"]
    return linker.open_by_name([*wanted, *(f"/opt/rocm/lib/{name}" for name in wanted)], program)


def _two_llvms(inspector: Inspector, program: Binary, hip: Loaded) -> list[Fault]:
    """A program that draws also loads Mesa."""
    mesa = inspector.read_all(
        *(f"{each.folder}/{name}" for each in hip.binaries[:1] for name in ("libgallium-*.so", "dri/radeonsi_dri.so"))
    )
    for_mesa = [name for each in mesa for name in each.elf.needed if name.startswith("libLLVM")]
    for_rocm = [name for name in hip.chosen if name.startswith("libLLVM")]
    differ = for_mesa and for_rocm and for_mesa[0] != for_rocm[0]
    return [Fault("two_llvms", for_rocm[0], program.path, found=for_mesa[0], stops=False)] if differ else []


def _names_inside(inspector: Inspector, program: Binary, loaded: Iterable[Binary] = ()) -> list[str]:
    """The GPU libraries that a program names, itself or in a library that bears its name."""
    own = [program, *(each for each in loaded if each.name.startswith(f"lib{program.name}"))]
    return sorted({name for each in own[:4] for name in names_in(inspector.host, each, _OPENED_BY_NAME)})
