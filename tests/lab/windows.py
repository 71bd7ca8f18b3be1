"""A host that Ansible takes for Windows: conda-forge's PowerShell 7 under wine, behind a real sshd."""

from __future__ import annotations

import base64
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import conda
from .hosts import Host, Lab, Machine
from .podman import WORK, one_at_a_time
from .progress import progress

ACCOUNT = "win"
DRIVE_C = "/home/win/wine/drive_c"
_PROGRAMS = {"powershell": "powershell", "python": "python=3.12"}  # Python only gives PowerShell a console
_SETUP = f"""
useradd --create-home --password '*' --shell /lab/guest/winsh {ACCOUNT}
ln -s {DRIVE_C} /C:  # where sftp looks
runuser -u {ACCOUNT} -- env WINEPREFIX=/home/win/wine WINEDEBUG=-all XDG_RUNTIME_DIR=/tmp LANG=C.UTF-8 \\
    WINEDLLOVERRIDES='mscoree=;mshtml=' sh -c 'wineboot -i && wineserver -w && wineserver -p && wineboot' </dev/null >/dev/null 2>&1
"""


def programs() -> Path:
    folder = WORK / "windows"
    with one_at_a_time("windows"):
        if not (folder / "powershell/powershell/powershell.exe").exists():
            with progress("Fetching PowerShell and Python for Windows from conda-forge"):
                for name, wanted in _PROGRAMS.items():
                    conda.install(wanted, folder / name, "win-64")
            shutil.copy(folder / "powershell/powershell/pwsh.exe", folder / "powershell/powershell/powershell.exe")
    return folder


def start(lab: Lab, name: str, podman_options: Sequence[str] = ()) -> Host:
    options = [f"--volume={programs()}:/lab/windows:ro", *podman_options]
    variables = {"ansible_user": ACCOUNT, "ansible_shell_type": "cmd"}
    return lab.start(Machine(name, "trixie-wine", setup=_SETUP, variables=variables, podman_options=options))


def powershell_command(script: str) -> str:
    encoded = base64.b64encode(f"$ErrorActionPreference = 'Stop'; {script}".encode("utf-16-le")).decode()
    return f"powershell -NoProfile -NonInteractive -EncodedCommand {encoded}"


def powershell(host: Host, script: str) -> str:
    return host.sh(powershell_command(script), user=ACCOUNT).strip()
