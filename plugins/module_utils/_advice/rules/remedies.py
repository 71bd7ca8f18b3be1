"""The words for what a program cannot load, and for the fix."""

from __future__ import annotations

import posixpath
import re
from typing import Sequence, get_args

from ..._formats import families
from ..._formats.text import commands
from ..._model import known_programs
from ..._model.facts import Facts
from ..._model.findings import Actor, Fix, as_fix, by_inventory, either
from ..._model.installs import Install
from ..._model.managed import RUN_SITE
from ..._model.programs import Fault, FaultKind, Program
from ..python import builds, pip_line
from ..sdk import available_releases, sdk_choice, sdk_request
from ..sdk.installing import by_installing, site_installs
from ..sdk.package_names import Profile
from ..sdk.sdk_choice import Choice

_ROCM_BUILDS = {
    "torch": "Install the ROCm build of torch, from PyTorch's ROCm index or AMD's.",
    "tensorflow": "Install the ROCm build, tensorflow-rocm, in its place.",
    "jax": "Install the ROCm build: JAX's ROCm plugin and PJRT packages. It takes only the targets on a list of its own.",
    "cupy": "Install the ROCm build, such as cupy-rocm-7-0, in its place.",
    "onnxruntime": "Install the ROCm build, onnxruntime-rocm or onnxruntime-migraphx, in its place.",
    "vllm": "Install the ROCm build of vLLM, from its ROCm index.",
}
_IN_PROFILE: dict[Profile, re.Pattern[str]] = {
    "blas": re.compile(r"lib(roc|hip)blas\."),
    "ml": re.compile(r"lib(MIOpen|rccl|rocm_smi64|roctx64|(roc|hip)(blaslt|fft|rand|solver|sparse))\."),
}
_PACKAGED = re.compile(r"/(site|dist)-packages/|^/(usr/(?!local/)|snap/|nix/store/|var/lib/flatpak/)")
# What was seen and its fix. The fields are the fault's, and the command that `_command_for` gives.
_WORDS: dict[FaultKind, tuple[str, str]] = {
    "cache": ("{wanted} is installed as {elsewhere}, but the loader's cache does not list it", "Run ldconfig."),
    "stack": (
        "{wanted} asks for an executable stack, which glibc 2.41 and later refuse to a library opened at run time",
        "Install a newer build, or run {command}",
    ),
    "damaged": ("{found}, which is taken for {wanted}, is no library", "Install that file again, or remove it."),
    "interpreter": ("its Python, {wanted}, is gone", "Make the environment anew, or install that Python again."),
    "shadowed": (
        "{found} is loaded in place of its own {elsewhere}, and may be of another build",
        "Remove that older copy and the rest of its install, or its folder from LD_LIBRARY_PATH. Then run ldconfig.",
    ),
    "two_llvms": (
        "ROCm loads {wanted} and Mesa loads {found}, and two versions of LLVM in one process are reported to abort it",
        "Install a Mesa and a ROCm that are built on one LLVM.",
    ),
    "device_code": (
        "no package with GPU code for {by} is installed",
        "Install it again with this GPU's extra, as in torch[device-gfx1100].",
    ),
    "vulkan_driver": (
        "it is built for Vulkan, and no Vulkan driver for a Radeon is installed",
        "Install Mesa's (mesa-vulkan-drivers, or vulkan-radeon).",
    ),
    "flatpak": (
        "the Flatpak sandbox of {wanted} holds no HIP, and hides the host's ROCm",
        "Use a build from outside Flatpak, such as the portable one from its makers.",
    ),
    "flatpak_device": (
        "the Flatpak sandbox of {wanted} is not given /dev/kfd",
        "Run {command}",
    ),
    "snap_device": (
        "the snap's AppArmor profile, {found}, has no rule for /dev/kfd",
        "Update snapd, whose opengl interface has one now, and run {command}",
    ),
    "steam": (
        "Steam's Linux runtime, where Steam starts it, is reported not to load the host's HIP",
        "Start a copy of it outside Steam.",
    ),
}


def rocm_build_of(facts: Facts, program: Program) -> str:
    if program.framework:
        return pip_line.advice(facts, program) or _ROCM_BUILDS[program.name]
    if program.is_extension or (_is_a_python_package(program) and not program.known_as):
        return f"Install the ROCm build of {program.name}, or uninstall it."
    return _remedy(program)


def _remedy(program: Program) -> str:
    known = known_programs.named(program.known_as)
    return known.remedy.replace("{folder}", known.own_folder_of(program.path))


def for_missing(facts: Facts, faults: Sequence[Fault], program: Program) -> dict[Fix | str, list[Fault]]:
    """Each fix with the libraries that it brings. Those that another build would bring have one, with one pip line."""
    of_the_build = [fault for fault in faults if builds.is_the_builds_fault(facts, program, fault)]
    line = pip_line.advice(facts, program) if of_the_build else None
    by_fix: dict[Fix | str, list[Fault]] = {}
    if line:
        steps = list(dict.fromkeys(as_fix(_to_supply(facts, fault, program)) for fault in of_the_build))
        last = max(steps, key=lambda step: get_args(Actor).index(step.by))
        by_fix[either(last._replace(words=" ".join(step.words for step in steps)), line)] = of_the_build
    for fault in (each for each in faults if not (line and each in of_the_build)):
        by_fix.setdefault(for_fault(facts, fault, program)[1], []).append(fault)
    return by_fix


def for_fault(facts: Facts, fault: Fault, program: Program | None = None) -> tuple[str, Fix | str]:
    """What was seen, and its fix."""
    fix: Fix | str
    if fault.kind == "missing":
        seen, fix = f"{fault.by} needs {fault.wanted}, which the loader cannot find", _to_supply(facts, fault, program)
    elif fault.kind == "version":
        seen, fix = f"{fault.by} needs {fault.wanted}, which {fault.found} lacks", _to_get_the_version(fault, program)
    elif fault.kind == "back_end" and program:
        lies = f", but in {posixpath.dirname(fault.elsewhere)}, where it does not look" if fault.elsewhere else ""
        seen, fix = f"its ROCm back end is not in {fault.wanted}{lies}", _remedy(program)
    elif fault.kind == "variant":
        number = re.findall("[0-9]+", posixpath.basename(fault.elsewhere or ""))
        seen = f"it opens {fault.wanted}, after torch's ROCm, and has no such file"
        fix = "Install a bitsandbytes that is built for that ROCm." + "".join(
            f" Or set {commands.assignment('BNB_ROCM_VERSION', each)}." for each in number
        )
    else:
        seen, fix = (text.format(**fault._asdict(), command=_command_for(fault)) for text in _WORDS[fault.kind])
    if program and program.own_file:
        fix = f"Correct the library paths that {program.own_file} sets: it loads without them."
    elif program and builds.is_the_builds_fault(facts, program, fault):
        line = pip_line.advice(facts, program)
        fix = line if line and fault.kind == "device_code" else either(fix, line)
    return seen, fix


def _command_for(fault: Fault) -> str:
    if fault.kind == "stack":
        return commands.line("patchelf", "--clear-execstack", fault.wanted)
    if fault.kind == "flatpak_device":
        return commands.line("flatpak", "override", "--device=all", *commands.operands(fault.wanted))
    if fault.kind == "snap_device":
        return commands.line("snap", "connect", *commands.operands(f"{fault.wanted}:opengl"))
    return ""


def _to_get_the_version(fault: Fault, program: Program | None) -> str:
    if fault.elsewhere:
        return (
            f"Update that copy (conda: libstdcxx-ng), or make it a link to {fault.elsewhere}, which has it."
            if posixpath.basename(fault.elsewhere).startswith("libstdc++")
            else f"Remove that copy, so that {fault.elsewhere} is loaded."
        )
    if fault.wanted.startswith(("GLIBC", "CXXABI")):
        return f"Install a build that is made for this system{_or_build_it(fault, program)}."
    return f"Install the version of that library which it was built with{_or_build_it(fault, program)}."


def _to_supply(facts: Facts, fault: Fault, program: Program | None) -> Fix | str:
    if fault.elsewhere:
        folder = posixpath.dirname(fault.elsewhere)
        is_shared = any(folder.startswith(f"{each.path}/") and not each.workload for each in facts.installs)
        listed = (
            f"List {folder} in /etc/ld.so.conf.d and run ldconfig, or put"
            if is_shared or folder == "/usr/local/lib"
            else "Put"
        )
        return f"{listed} {'it' if is_shared else folder} on LD_LIBRARY_PATH where the program runs."
    hip = next((name for name in program.libraries if name.startswith("libamdhip64")), "") if program else ""
    bundle = next((each for each in facts.installs if each.workload and fault.by.startswith(f"{each.path}/")), None)
    known = known_programs.named(program.known_as if program else None)
    if bundle or known.own_folder or known.engines:
        return "It should bring that itself. Install it again, or a release that does."
    if program and builds.comes_with_rocm(fault.wanted) and hip and not program.libraries[hip]:
        return _to_get_hip(facts, hip.partition(".so.")[2])
    return _to_get_a_part(facts, fault, program)


def _to_get_a_part(facts: Facts, fault: Fault, program: Program | None) -> Fix | str:
    """For a library that is not HIP, and that the program does not bring."""
    active, stem = facts.active, fault.wanted.partition(".so")[0][len("lib") :]
    is_the_distributions = active is not None and active.layout == "distro"
    renamed = families.named(facts.system.family).sonames.get(fault.wanted) if is_the_distributions else None
    if active and renamed and _has_soname(active, stem, renamed):
        return _to_link(active, fault.wanted, renamed)
    if active and stem in active.components and fault.wanted.endswith(".so"):
        return "Install that library's development package, which has that name."
    if active and stem in active.components:
        release = f"ROCm {active.version}" if active.version else f"that in {active.path}"
        return (
            f"It is built for another release than {release}. Install a build for that, or that library of its own "
            f"release{_or_build_it(fault, program)}."
        )
    for profile, libraries in _IN_PROFILE.items():
        if libraries.match(fault.wanted) and site_installs(facts, profile):
            return by_inventory(f"Install those libraries: rocm_sdk_profile: {profile} has them.")
    return "Install the package that has it, or a build that is made for this system."


def _has_soname(install: Install, stem: str, soname: str) -> bool:
    return f"lib{stem}.so.{install.components.get(stem)}.".startswith(f"{soname}.")


def _to_link(install: Install, wanted: str, soname: str) -> Fix:
    folder = posixpath.dirname(install.hip_library or "")
    command = commands.line("ln", "-s", soname, f"{folder}/{wanted}")
    return Fix("hand", f"The distribution names that library {soname}. Run {command}", command)


def _is_a_python_package(program: Program) -> bool:
    return bool(program.framework) or not program.path.endswith(f"/{program.name}")


def is_prebuilt(program: Program) -> bool:
    """Whether its users install another build, and have no source to compile: a Python package comes as a wheel."""
    return bool(
        _is_a_python_package(program)
        or _PACKAGED.search(program.path)
        or known_programs.named(program.known_as).is_prebuilt
    )


def _or_build_it(fault: Fault, program: Program | None) -> str:
    return ", or build it here" if program and not is_prebuilt(program) and not _PACKAGED.search(fault.by) else ""


def _to_get_hip(facts: Facts, major: str) -> Fix | str:
    if not major:
        step = "Install HIP with its development package, which has that name"
        return by_installing(facts, f"{step}: run {RUN_SITE}.", f"{step}.")
    offered, other_way = available_releases.with_hip(facts.system, major), "install a build for this host's ROCm"
    package = families.named(facts.system.family).hip_package
    if package and facts.active and facts.active.layout == "distro" and any(not each.scheme for each in offered):
        name = package.format(major=major)
        return f"Install the distribution's {name}, which can stand beside another HIP. Or {other_way}."
    for release in offered:
        choice = Choice(sdk_choice.source_of(release), release.version if release.scheme else None, migrate=True)
        if available_releases.could_help(facts, release) and sdk_request.adds_packages(facts, choice):
            words = available_releases.with_its_variables(facts, release)
            return by_inventory(f"Install {words}, which has HIP {major}. Or {other_way}.")
    return (
        f"gpulab.rocm knows of no ROCm with HIP {major} that it can install here. "
        f"Install one yourself, use a container, or {other_way}."
    )
