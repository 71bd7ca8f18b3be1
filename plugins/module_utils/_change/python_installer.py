"""Runs pip or uv on a stage, as the environment's owner."""

from __future__ import annotations

import os
import re
from typing import Sequence
from urllib.parse import urlsplit

from .._advice import pip_line
from .._advice.wheel_indexes import Install
from .._formats import urls
from .._formats.errors import Refused
from .python_stage import Stage
from .session import Session

_SENT_ELSEWHERE = re.compile(r"PYTHON\w+|VIRTUAL_ENV|CONDA_PREFIX|PIP_(TARGET|PREFIX|ROOT|PYTHON)")
_PROXIES = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
_SETTINGS = {
    "PIP_USER": "false",
    "PIP_NO_INPUT": "1",
    "PIP_PROGRESS_BAR": "off",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    # A cache would keep gigabytes in the owner's home.
    "PIP_NO_CACHE_DIR": "1",
    "UV_NO_CACHE": "1",
    "UV_LINK_MODE": "hardlink",  # a copy is written into a file of that name, and a symlink would lead into the stage
}
_OUTPUT_SHOWN = 1500


class Installer:
    def __init__(self, session: Session, seconds: int) -> None:
        self._session, self._seconds = session, seconds
        self._python = ""
        self._uv: str | None = None
        own = {name: value for name, value in session.environment.items() if not _SENT_ELSEWHERE.fullmatch(name)}
        of_the_task = {name: value for name, value in os.environ.items() if _PROXIES.fullmatch(name)}
        session.environment = {**own, **of_the_task, **_SETTINGS}

    def make_venv(self, python: str, path: str, *options: str) -> None:
        self._run("Making a venv", [python, "-m", "venv", "--without-pip", *options, path])

    def begin(self, stage: Stage, has_pip: bool, uv: str | None) -> None:
        """An environment of uv's has no pip, and gets none if the owner has uv."""
        self._session.environment["TMPDIR"] = stage.scratch
        self._python, self._uv = f"{stage.venv}/bin/python", None if has_pip else uv
        if not (has_pip or self._uv):
            self._run("Adding pip", [self._python, "-m", "ensurepip", "--default-pip"])

    def log_in(self, stage: Stage, url: str, login: str) -> None:
        """By a netrc file. pip would pass a URL's login to its helpers on their command lines, for all to read."""
        user, password = map(_netrc_word, urls.parse_login(login))
        text = f"machine {urlsplit(url).hostname} login {user} password {password}\n"
        self._session.environment["NETRC"] = stage.write(f"{stage.scratch}/netrc", text, 0o600)

    def uninstall(self, names: Sequence[str]) -> None:
        self._run("Taking out the old build", pip_line.uninstall_arguments(self._python, names, self._uv))

    def install(self, install: Install, constraints: str, title: str) -> None:
        """The constraints go by a descriptor, since uv splits a path at its spaces.

        It must not start in their folder: it takes settings from every folder above, which anyone may be able to write.
        """
        command = [*pip_line.install_arguments(self._python, install, self._uv), "--constraint", "/proc/self/fd/3"]
        self._run(title, ["/bin/sh", "-c", 'exec "$@" 3<"$0"', constraints, *command])

    def _run(self, title: str, command: Sequence[str]) -> None:
        outcome = self._session.run(command, self._seconds)
        if outcome.timed_out:
            raise Refused(f"{title} took more than {self._seconds} seconds (rocm_python_timeout).")
        if outcome.status != 0:
            raise Refused(f"{title} failed: {urls.hide(outcome.output.strip())[-_OUTPUT_SHOWN:]}")


def _netrc_word(text: str) -> str:
    """Python reads quotes only from 3.11 on."""
    return text if re.fullmatch(r"""[^\s"'\\#]+""", text) else '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
