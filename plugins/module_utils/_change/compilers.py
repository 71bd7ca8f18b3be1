"""Has hipcc and CMake add the target that a card passes as to what they build.

hipcc and CMake's HIP language take flags from variables. CMake's package `hip` reads none, so a package of that name
in /usr/local loads the install's and adds the flags.
"""

from __future__ import annotations

import re
from typing import Mapping

from .._formats import build_variables, commands
from .._formats.build_variables import FLAG_LISTS, TARGET_LISTS
from .._formats.errors import Refused
from .._formats.gfx import TARGETS
from .._probe.state import Builds
from . import placed
from .changes import Changes

_PACKAGE = "/usr/local/lib/cmake/hip"
_CONFIG, _VERSION = f"{_PACKAGE}/hip-config.cmake", f"{_PACKAGE}/hip-config-version.cmake"
_SHELL_FILES = ".profile .bash_profile .bash_login .bashrc .zshenv .zprofile .zshrc"


def flags(builds: Builds) -> dict[str, str]:
    """The variables, with our part of their values."""
    added = build_variables.flags_for(builds.also_for.values())
    return dict.fromkeys(FLAG_LISTS, added) if added else {}


def validate(builds: Builds) -> None:
    for target in (*builds.also_for, *builds.also_for.values(), *builds.any_override):
        if target not in TARGETS:
            raise Refused(f"{target!r} is not a known target.")


def profile_lines(builds: Builds, variables: Mapping[str, str]) -> list[str]:
    """They go after the variables' own lines, and keep what a login has in these already."""
    lines = [
        f'case "${{{name}-}}" in *"{added}"*) ;; *) export {name}="${{{name}:+${name} }}{added}" ;; esac'
        for name, added in flags(builds).items()
    ]
    return [*lines, *_for_an_own_override(builds, variables)]


def ensure_package(changes: Changes, builds: Builds) -> None:
    """A package that someone else has put there stays, and nothing is written where an ordinary account has a say."""
    is_ours = _CONFIG in changes.state.placed
    real = builds.hip_config or ""
    is_wanted = (
        builds.also_for and re.fullmatch(r"/[\w./+-]+-config\.cmake", real) and not real.startswith("/usr/local/")
    )
    is_free = is_ours or not changes.host.exists(_CONFIG)
    if is_wanted and is_free and not changes.host.writers(_CONFIG) and placed.can_write(changes, _CONFIG):
        with changes.shown_as_one(f"loads {real}, and adds {', '.join(sorted(set(builds.also_for.values())))}\n"):
            placed.ensure(changes, {_VERSION: _version_file(real), _CONFIG: _config_file(real, builds)})
    elif is_ours or _VERSION in changes.state.placed:
        placed.ensure(changes, {_CONFIG: None, _VERSION: None})


def _for_an_own_override(builds: Builds, variables: Mapping[str, str]) -> list[str]:
    """An account's files are read after this one, and may or may not reach the line. So both targets are named."""
    targets = ";".join(builds.any_override)
    lists = [name for name in TARGET_LISTS if targets and variables.get(name, targets) != targets]
    if not lists:
        return []
    files = " ".join(f"~/{name}" for name in _SHELL_FILES.split())
    return [
        "gpulab_rocm_targets() {",
        f"    grep -hs -D skip '^[^#]*HSA_OVERRIDE_GFX_VERSION' {files} |",
        '        grep -qvF -e "${HSA_OVERRIDE_GFX_VERSION:-no override}" || return 0',
        "    export " + " ".join(f'{name}="{targets}"' for name in lists),
        "}",
        "gpulab_rocm_targets; unset -f gpulab_rocm_targets",
    ]


def _version_file(real: str) -> placed.File:
    """CMake looks further if the install has gone."""
    version = real.replace("-config.cmake", "-config-version.cmake")
    return placed.text(
        [
            f'if(EXISTS "{version}")',
            f'  include("{version}")',
            "else()",
            "  set(PACKAGE_VERSION_UNSUITABLE TRUE)",
            "endif()",
        ]
    )


def _config_file(real: str, builds: Builds) -> placed.File:
    """A build that names only other GPUs is left alone."""
    lines = [f'set(hip_DIR "{real.rpartition("/")[0]}")', f'include("{real}")']
    append = "  set_property(TARGET hip::device APPEND PROPERTY"
    for own, sibling in sorted(builds.also_for.items()):
        flag = commands.line(f"--offload-arch={sibling}")
        lines += [
            f'if(TARGET hip::device AND NOT CMAKE_VERSION VERSION_LESS 3.18 AND "${{GPU_TARGETS}}" MATCHES "^$|{own}|native")',
            f'{append} INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:{flag}>")',
            f'{append} INTERFACE_LINK_LIBRARIES "$<$<LINK_LANGUAGE:CXX>:{flag}>")',
            "endif()",
        ]
    return placed.text(lines)
