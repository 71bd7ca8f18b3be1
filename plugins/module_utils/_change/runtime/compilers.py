"""Has hipcc and CMake add the target that a card passes as to what they build.

hipcc and CMake's HIP language take flags from variables. CMake's package `hip` reads none, but it loads every
hip-targets-*.cmake in its folder, so a file of such a name adds them.
"""

from __future__ import annotations

import posixpath
from typing import Mapping

from ..._formats.errors import Refused
from ..._formats.gfx import TARGETS
from ..._formats.text import build_variables, commands
from ..._formats.text.build_variables import FLAG_LISTS, TARGET_LISTS
from ..._model.managed import MARK
from ..._model.state import Builds
from .. import files, own_files
from ..changes import Changes

_DROP_IN = f"hip-targets-{MARK}.cmake"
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


def ensure_drop_ins(changes: Changes, builds: Builds) -> None:
    """Nothing is written where an ordinary account has a say, or on a read-only disk."""
    host = changes.host
    beside_each = [
        posixpath.join(posixpath.dirname(each), _DROP_IN) for each in builds.hip_packages if host.exists(each)
    ]
    wanted = [path for path in beside_each if not host.writers(path) and own_files.can_write(changes, path)]
    for path in wanted:
        own_files.ensure(changes, {path: _drop_in(builds)})
    for path in changes.state.placed:
        if path.endswith(f"/{_DROP_IN}") and path not in wanted:
            _remove_drop_in(changes, path)


def _remove_drop_in(changes: Changes, path: str) -> None:
    """With the folders that the package manager could not remove while it lay in them."""
    own_files.remove(changes, path)
    folder = posixpath.dirname(path)
    keep = "/opt" if folder.startswith("/opt/rocm") else posixpath.dirname(folder)
    if not changes.check_mode:
        with changes.inside(changes.host.way(folder)) as local:
            files.prune(local, changes.host.outside(changes.host.way(keep)))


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


def _drop_in(builds: Builds) -> own_files.File:
    """A build that names only other GPUs is left alone.

    The flags need a target of their own, since HIP adds none of its own to a hip::device that has some.
    """
    lines = []
    for own, sibling in sorted(builds.also_for.items()):
        flag, target = commands.line(f"--offload-arch={sibling}"), f"gpulab_rocm::{own}"
        is_for_the_card = f'"${{GPU_TARGETS}}" MATCHES "^$|{own}|native"'
        lines += [
            f"if(TARGET hip::device AND NOT TARGET {target} AND NOT CMAKE_VERSION VERSION_LESS 3.18 AND {is_for_the_card})",
            f"  add_library({target} INTERFACE IMPORTED)",
            f"  set_target_properties({target} PROPERTIES",
            f'    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:{flag}>"',
            f'    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:CXX>:{flag}>")',
            f"  set_property(TARGET hip::device APPEND PROPERTY INTERFACE_LINK_LIBRARIES {target})",
            "endif()",
        ]
    siblings = ", ".join(sorted(set(builds.also_for.values())))
    return own_files.text(lines)._replace(shown=f"CMake code that adds {siblings} to builds")
