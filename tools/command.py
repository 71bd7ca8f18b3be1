"""Builds gpulab-rocm as one file, for a machine that has no Ansible. Usage: python -m tools.command FILE"""

from __future__ import annotations

import sys
from pathlib import Path

from plugins.module_utils._formats.binary import executable_zip
from plugins.module_utils._model.managed import COMMAND
from plugins.plugin_utils import _command_archive


def main(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(executable_zip.build(_command_archive.sources(), "/usr/bin/python3", COMMAND))
    target.chmod(0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
