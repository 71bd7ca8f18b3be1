"""The report's folder, where one run is under sudo and the next is not."""

from __future__ import annotations

import os
from pathlib import Path

from ....module_utils._change import files
from ....module_utils._formats.text import commands
from ....module_utils._probe.fs import rights

_ELSEWHERE = "name another folder in rocm_report_dir"


def make(folder: Path) -> None:
    """Under sudo, a folder that is made in one of the caller's is the caller's too."""
    owner = next(each for each in (folder, *folder.parents) if each.exists()).stat().st_uid
    is_the_callers = str(owner) == os.environ.get("SUDO_UID")
    with rights.acting_as(rights.shared_by(rights.account(owner)) if is_the_callers else None):
        files.make_folders(str(folder))


def write(path: Path, data: bytes) -> None:
    """A file that another account wrote keeps its mode, but only root could keep its owner."""
    status = path.stat() if path.exists() else None
    is_anothers = status is not None and os.geteuid() not in (0, status.st_uid)
    files.write(str(path), data, status.st_mode & 0o777 if status and is_anothers else None)


def was_left_by_root(folder: Path) -> bool:
    """Whether it is root's, in a folder of the caller's, and holds nothing but a report."""
    try:
        owners = folder.lstat().st_uid, folder.parent.stat().st_uid
        names = os.listdir(folder) if os.access(folder, os.R_OK, effective_ids=True) else []
    except OSError:
        return False
    return os.geteuid() != 0 and owners == (0, os.geteuid()) and all("report." in name for name in names)


def fix(folder: Path) -> str:
    """For one that cannot be written. No other folder of root's is to be given away."""
    if not was_left_by_root(folder):
        return f"Make it writable, or {_ELSEWHERE}."
    command = commands.line("sudo", "chown", "-hR", f"{os.geteuid()}:{os.getegid()}", str(folder))
    return f"It is root's, as after a run under sudo. Either {_ELSEWHERE}, or take it back:\n  {command}"
