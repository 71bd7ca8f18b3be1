"""The programs that are known by name, and where they usually lie."""

from __future__ import annotations

import posixpath
import re

from ..fs.host import Host, Problem

_NAMES = r"ollama|llama-(?:server|cli|bench)|whisper-(?:server|cli)|sd-server|local-ai|blender|vllm"
_FOLDERS = (
    "/usr/local/bin",
    "/usr/bin",
    *(f"{top}/*{inner}" for top in ("/opt", "/srv") for inner in ("", "/bin", "/build/bin")),
)
_ENVIRONMENTS = ("*", ".venv", "*/venv", "*/.venv", ".virtualenvs/*", ".venvs/*", ".conda/envs/*")
_HOME_FOLDERS = ("bin", ".local/bin", "*", "*/build/bin")
_MAX_FOLDERS = 256


def is_known_program(path: str) -> bool:
    return bool(re.fullmatch(_NAMES, posixpath.basename(path)))


def mentions_one(text: str) -> bool:
    return bool(re.search(_NAMES, text))


def in_usual_places(host: Host) -> list[str]:
    return _programs_in(host, host.glob(*_FOLDERS, private=True))


def in_home(host: Host, home: str) -> list[str]:
    """Many links can lead to one `envs`, which is searched once."""
    of_conda = {host.real(path): path for path in reversed(host.glob(f"{home}/*/envs", private=True))}
    patterns = [*(f"{home}/{folder}" for folder in _ENVIRONMENTS), *(f"{path}/*" for path in sorted(of_conda.values()))]
    marks = (f"{pattern}/{mark}" for pattern in patterns for mark in ("pyvenv.cfg", "conda-meta"))
    environments = [posixpath.dirname(path) for path in host.glob(*marks, private=True)]
    if len(environments) > _MAX_FOLDERS:
        reason = f"it holds more than {_MAX_FOLDERS} Python environments"
        host.problems.setdefault(home, Problem(reason, True, "List those that matter (rocm_workloads)."))
    folders = host.glob(*(f"{home}/{each}" for each in _HOME_FOLDERS), private=True)
    return [*environments[:_MAX_FOLDERS], *_programs_in(host, folders)]


def _programs_in(host: Host, folders: list[str]) -> list[str]:
    named = re.compile(_NAMES).fullmatch
    paths = (
        f"{folder}/{name}"
        for folder in folders[:_MAX_FOLDERS]
        for name in host.names(folder, private=True)
        if named(name)
    )
    return [path for path in paths if host.exists(path) and not host.is_dir(path)]
