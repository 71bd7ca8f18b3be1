"""Runs pip or uv on a stage, as the environment's owner."""

from __future__ import annotations

import ast
import os
import re
import shutil
from contextlib import suppress
from typing import Callable, Sequence

from ..._advice.python import pip_line
from ..._advice.python.wheel_indexes import Install
from ..._formats.errors import Refused
from ..._formats.text import requirements, urls
from ..session import Session
from .python_relay import ADDRESS, Relay
from .python_stage import Stage, as_owner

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
_OLD_PIP = "This pip cannot read the index's metadata, and {} could not be had from {}."
_OUTPUT_SHOWN = 1500
_SECONDS_TO_ASK = 30
_BYTES_TO_LEAVE = 1 << 30  # or a twentieth of a small disk


class Installer:
    def __init__(self, session: Session, seconds: int) -> None:
        self._session, self._seconds = session, seconds
        self._python = ""
        self._uv: str | None = None
        self._relay: Relay | None = None
        self._why_pip_is_old = ""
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

    def go_through(self, relay: Relay) -> None:
        """No proxy can reach the relay, and pip takes no exception to the one in its own settings."""
        self._relay, environment = relay, self._session.environment
        settings = {} if self._uv else self._pip_settings()
        proxy = settings.pop("PIP_PROXY", None)
        if proxy:
            environment.pop("PIP_PROXY", None)
            environment.update(settings, PIP_CONFIG_FILE=os.devnull, http_proxy=proxy, https_proxy=proxy)
        direct = environment.get("no_proxy") or environment.get("NO_PROXY")
        if direct != "*":
            environment["no_proxy"] = environment["NO_PROXY"] = ",".join(filter(None, [direct, ADDRESS]))

    def _pip_settings(self) -> dict[str, str]:
        """Those that count for an install, as variables."""
        listed = self._session.run([self._python, "-m", "pip", "config", "list"], self._seconds).output
        settings = {}
        for part in ("global", "install", ":env:"):
            for name, value in re.findall(rf"""^{part}\.([\w-]+)=(['"].*['"])$""", listed, re.MULTILINE):
                with suppress(ValueError, SyntaxError):
                    text = str(ast.literal_eval(value)).replace("\0", "")
                    settings[f"PIP_{name.upper().replace('-', '_')}"] = text
        return settings

    def update_pip(self, index: str | None) -> None:
        """An index that has no metadata works with the old one, so a failure counts only once it matters."""
        try:
            self.install(Install([pip_line.NEWER_PIP], index, is_a_build=False), os.devnull, "Updating pip")
        except Refused:
            self._why_pip_is_old = _OLD_PIP.format(pip_line.NEWER_PIP, index or "pip's own index")

    def uninstall(self, names: Sequence[str]) -> None:
        self._run("Taking out the old build", pip_line.uninstall_arguments(self._python, names, self._uv))

    def install(self, install: Install, constraints: str, title: str) -> None:
        """The constraints go by a descriptor, since uv splits a path at its spaces.

        It must not start in their folder: it takes settings from every folder above, which anyone may be able to write.
        """
        install = self._relay.instead_of(install) if self._relay else install
        command = [*pip_line.install_arguments(self._python, install, self._uv), "--constraint", "/proc/self/fd/3"]
        try:
            self._run(title, ["/bin/sh", "-c", 'exec "$@" 3<"$0"', constraints, *command], self._spare_the_disk)
        except Refused as error:
            why = self._why_not_fetched(install) if "No matching distribution" in str(error) else ""
            why = self._why_pip_is_old if "inconsistent Name" in str(error) else why
            raise Refused(f"{error} {why}".strip()) from None

    def _why_not_fetched(self, install: Install) -> str:
        """pip takes an index that refuses it for one that lacks the package, and tells more only when asked."""
        index = install.extra_index_url or install.index_url
        if self._relay or not index:  # the relay says it itself
            return ""
        ask = [
            "index",
            "versions",
            "-vv",
            "--retries=0",
            f"--index-url={index}",
            requirements.pinned(install.pins[0])[0],
        ]
        output = self._session.run([self._python, "-m", "pip", *ask], _SECONDS_TO_ASK).output
        return urls.hide("".join(re.findall(r"Could not fetch URL .*", output)[:1]))

    def _spare_the_disk(self) -> None:
        """Others write to it too. Nothing tells beforehand how much the packages and their dependencies take."""
        with as_owner(self._session.user):
            disk = shutil.disk_usage(self._session.environment["TMPDIR"])
        if disk.free < min(_BYTES_TO_LEAVE, disk.total // 20):
            raise Refused(f"The install was stopped, since its disk has only {disk.free >> 20} MiB left.")

    def _run(self, title: str, command: Sequence[str], watch: Callable[[], None] = lambda: None) -> None:
        outcome = self._session.run(command, self._seconds, watch)
        if outcome.timed_out:
            raise Refused(f"{title} took more than {self._seconds} seconds (rocm_python_timeout).")
        if outcome.status != 0:
            output = self._relay.in_plain_words(outcome.output.strip()) if self._relay else outcome.output.strip()
            raise Refused(f"{title} failed: {urls.hide(output)[-_OUTPUT_SHOWN:]}")
