"""The variables that name paths which ROCm or a compiler reads, and how each does so.

Those for caches, logs and dumps, such as MIOPEN_USER_DB_PATH, are left out: their paths are made on demand.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

Shape = Literal["path", "list", "words"]


class Row(NamedTuple):
    names: str
    shape: Shape
    is_shared: bool = False  # other software uses it too, so only the paths that name ROCm count


ROWS = (
    # hipcc, clang's ROCm detector and comgr
    Row("ROCM_PATH HIP_PATH HIP_CLANG_PATH HIP_LIB_PATH HIP_ROCCLR_HOME HSA_PATH DEVICE_LIB_PATH LLVM_PATH", "path"),
    Row("HIP_DEVICE_LIB_PATH", "list"),
    # ROCr, rocBLAS, hipBLASLt and MIOpen
    Row("HSA_TOOLS_LIB", "words"),
    Row("ROCBLAS_TENSILE_LIBPATH ROCBLAS_TENSILE_GEMM_OVERRIDE_PATH MIOPEN_SYSTEM_DB_PATH", "path"),
    Row("HIPBLASLT_TENSILE_LIBPATH HIPBLASLT_EXT_OP_LIBRARY_PATH HIPBLASLT_TUNING_OVERRIDE_FILE", "path"),
    # CMake, and the builds of frameworks
    Row("ROCM_HOME ROCM_ROOT ROCM_DIR HIP_DIR HIP_ROOT_DIR", "path"),
    Row("HIPCXX HIPHOSTCXX", "words"),
    Row("CC CXX FC CPP LD HIPCC CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_HIP_COMPILER CMAKE_ARGS", "words", True),
    Row("CFLAGS CXXFLAGS CPPFLAGS LDFLAGS HIPFLAGS HIPCC_COMPILE_FLAGS_APPEND HIPCC_LINK_FLAGS_APPEND", "words", True),
    Row("CMAKE_PREFIX_PATH CMAKE_MODULE_PATH CMAKE_LIBRARY_PATH CMAKE_INCLUDE_PATH PKG_CONFIG_PATH", "list", True),
    Row("CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH COMPILER_PATH", "list", True),
    # The shell, the loader and Python
    Row("PATH LD_LIBRARY_PATH PYTHONPATH", "list", True),
    Row("LD_PRELOAD", "words", True),
)
_BY_NAME = {name: row for row in ROWS for name in row.names.split()}
# CMake finds a package by NAME_DIR or NAME_ROOT, and other builds go by NAME_PATH or NAME_HOME.
_OF_A_PACKAGE = r"(?i:(?:hip|roc|hsa|amd|miopen|rccl|llvm|clang)(?:[a-z0-9]*|_comgr|_clang))_(?:DIR|ROOT|PATH|HOME)"
_ROCM = r"(?i)/(?:rocm(?:[-_]?[0-9][\w.-]*)?|therock[\w.-]*|hipcc|amdclang[+\w]*)(?![\w.-])"
_PATHS: dict[Shape, str] = {
    "path": r"(?s)^(/.*)",
    "list": r"(?:^|[:;])(/[^:;]*)",
    "words": r"""(?:^|[\s=,:;"']|(?<!\S)-[BIL])(/[^\s,:;"']*)""",
}


def row_of(name: str) -> Row | None:
    if name not in _BY_NAME and re.fullmatch(_OF_A_PACKAGE, name):
        return Row(name, "path", True)
    return _BY_NAME.get(name)


def paths_in(name: str, value: str | None) -> list[str]:
    """The absolute paths in a variable that ROCm or a compiler would read."""
    row = row_of(name)
    if row is None:
        return []
    paths: list[str] = re.findall(_PATHS[row.shape], value or "")
    if name == "LD_LIBRARY_PATH":  # it holds the ROCm of programs too, under names such as rocm_v7
        return [path for path in paths if "rocm" in path or rocm_in(path)]
    return [path for path in paths if not row.is_shared or rocm_in(path)]


def rocm_in(text: str) -> str | None:
    """A text up to the first folder or program in it that has one of ROCm's names."""
    found = re.search(_ROCM, text)
    return text[: found.end()] if found else None
