"""The code of the command `gpulab-rocm`: all of module_utils that needs nothing from Ansible."""

from __future__ import annotations

import functools
from pathlib import Path

from ..module_utils._formats.binary import executable_zip

_SOURCE = Path(__file__).resolve().parents[1] / "module_utils"
_PARTS = (
    "_formats/**/*.py",
    "_model/**/*.py",
    "_probe/**/*.py",
    "_advice/**/*.py",
    "_inspection.py",
    "_change/**/*.py",
    "_command/**/*.py",
)
_PACKAGE = Path("gpulab_rocm")
_MAIN = b"import sys\n\nfrom gpulab_rocm._command.main import main\n\nsys.exit(main())\n"


@functools.cache
def sources() -> bytes:
    found = {_PACKAGE / path.relative_to(_SOURCE): path for part in _PARTS for path in _SOURCE.glob(part)}
    files = {str(name): path.read_bytes() for name, path in found.items()}
    packages = {str(name.with_name("__init__.py")): b"" for name in found}
    return executable_zip.pack({**packages, **files, "__main__.py": _MAIN})
