"""The variables by which a build learns its GPU targets."""

from __future__ import annotations

from typing import Iterable

from . import commands

TARGET_LISTS = ("GPU_TARGETS", "AMDGPU_TARGETS", "PYTORCH_ROCM_ARCH")
# hipcc reads the first two; a link with -fgpu-rdc keeps only the targets that it is given. CMake reads the last.
FLAG_LISTS = ("HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND", "HIPFLAGS")
_FOR_C_FILES = "-Wno-unused-command-line-argument"  # hipcc passes the flags for those too, which -Werror would fail
OURS = rf"(?:--offload-arch=\w+ ){{1,16}}{_FOR_C_FILES}"  # a pattern for what `flags_for` gives


def flags_for(targets: Iterable[str]) -> str:
    """Compiler flags that add these targets to a build. Empty for none. Clang 21 reads only the first of a list."""
    added = [commands.line(f"--offload-arch={target}") for target in sorted(set(targets))]
    return " ".join([*added, _FOR_C_FILES]) if added else ""


def joined(theirs: str, flags: str) -> str:
    """Someone's value with the flags after it, once."""
    return theirs if flags in theirs else f"{theirs} {flags}".lstrip()
