"""What the running systemd has made of some units. Asking runs nothing of theirs."""

from __future__ import annotations

import shlex
import subprocess
from functools import partial
from typing import NamedTuple, Optional, Sequence

from ..fs import tap
from ..fs.host import Host
from . import unit_files

# Unit files have these keys too.
KEYS = (
    "Environment", "EnvironmentFile", "UnsetEnvironment", "User", "Group", "SupplementaryGroups", "DeviceAllow",
    "DevicePolicy", "PrivateDevices", "PrivateTmp", "ProcSubset", "ProtectHome", "ProtectSystem",
)  # fmt: skip
_OF_THE_UNIT = ("LoadState", "NeedDaemonReload", "FragmentPath", "DropInPaths", "EnvironmentFiles")
_OF_ITS_RUN = ("ActiveState", "SubState", "Result")
_SECONDS = 3.0


class Loaded(NamedTuple):
    state: str
    needs_reload: bool
    files: Sequence[str]  # the unit's own, and then its drop-ins
    lines: Sequence[Sequence[str]]  # as a unit file would have them, with one variable in each
    failure: Optional[str] = None  # how its last run failed, such as exit-code, while it has not been started again


def ask(host: Host, names: Sequence[str]) -> dict[str, Loaded]:
    shown = _of_the_running_system(host, names)
    found = {name: tap.ask(host.capture, "systemd", name, Loaded, partial(shown.get, name)) for name in names}
    return {name: loaded for name, loaded in found.items() if loaded}


def _of_the_running_system(host: Host, names: Sequence[str]) -> dict[str, Loaded]:
    """Only the running system answers. A template, or a name that is none, would cost the answer for all."""
    if not (host.live and host.exists("/run/systemd/system")):
        return {}
    names = [name for name in names if unit_files.is_a_name(name) and "@." not in name]
    program = host.first("/usr/bin/systemctl", "/bin/systemctl")
    return show(program, names) if program and names and not host.writers(program) else {}


def show(systemctl: str, names: Sequence[str], seconds: float = _SECONDS) -> dict[str, Loaded]:
    """One call for all. Without a whole answer in time there is none, and the files alone count."""
    command = [
        systemctl,
        "show",
        "--no-pager",
        f"--property={','.join((*KEYS, *_OF_THE_UNIT, *_OF_ITS_RUN))}",
        "--",
        *names,
    ]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={"LC_ALL": "C.UTF-8"},
            timeout=seconds,
            check=True,
        )
        found = list(map(_loaded, done.stdout.decode(errors="replace").split("\n\n")))
    except (OSError, subprocess.SubprocessError, ValueError, KeyError):
        return {}
    return dict(zip(names, found)) if len(found) == len(names) else {}


def _loaded(block: str) -> Loaded:
    pairs = [line.partition("=")[::2] for line in block.split("\n")]
    last = dict(pairs)
    lines = []
    for key, value in pairs:
        if key in ("Environment", "UnsetEnvironment"):
            lines += [(key, _quoted(word)) for word in shlex.split(value)]
        elif key == "EnvironmentFiles":
            path, _key, is_optional = value.rpartition(" (ignore_errors=")
            lines.append(("EnvironmentFile", f"-{path}" if is_optional == "yes)" else path))
        elif key in KEYS:
            lines.append((key, value))
    files = [last.get("FragmentPath", ""), *shlex.split(last.get("DropInPaths", ""))]
    return Loaded(
        last["LoadState"], last["NeedDaemonReload"] == "yes", list(filter(None, files)), lines, _failure(last)
    )


def _failure(shown: dict[str, str]) -> str | None:
    """A unit that is restarted for ever never has the state `failed`."""
    is_down = shown.get("ActiveState") == "failed" or shown.get("SubState", "").startswith("auto-restart")
    return shown.get("Result") if is_down and shown.get("Result") != "success" else None


def _quoted(word: str) -> str:
    return '"{}"'.format(word.replace("\\", "\\\\").replace('"', '\\"'))
