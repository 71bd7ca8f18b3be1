"""What pip is started with, and that it ends with its run."""

import os
import shutil
import signal
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.python.wheel_indexes import Install
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.smoke import Outcome
from ansible_collections.gpulab.rocm.plugins.module_utils._change import session
from ansible_collections.gpulab.rocm.plugins.module_utils._change.python.python_installer import Installer
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places.accounts import User

from unit.machine import in_a_child

SETTINGS = ":env:.user='false'\nglobal.proxy='http://gate:1'\nglobal.user='true'\ninstall.no-binary='a\\nb'\n"


def test_pip_asks_the_relay_directly_and_keeps_its_proxy_for_the_rest(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    login = Mock(environment={"no_proxy": "lab"}, run=Mock(return_value=Outcome(0, SETTINGS)))
    installer = Installer(login, 1)
    installer.go_through(Mock(instead_of=lambda install: install._replace(index_url="http://127.0.0.1:1/")))
    installer.install(Install(["a"], "https://lab/****/"), "constraints", "Installing")
    expected = {
        "https_proxy": "http://gate:1",
        "no_proxy": "lab,127.0.0.1",
        "PIP_USER": "false",
        "PIP_NO_BINARY": "a\nb",
    }
    assert expected.items() <= login.environment.items()
    assert (login.environment["PIP_CONFIG_FILE"], "PIP_PROXY" in login.environment) == (os.devnull, False)
    assert "http://127.0.0.1:1/" in login.run.call_args[0][0]


def test_an_install_is_stopped_before_it_fills_the_disk(tmp_path, monkeypatch):
    """The disk has room until the program has begun to write."""
    began, python = tmp_path / "began", tmp_path / "bin/python"
    python.parent.mkdir()
    python.write_text(f"#!/bin/sh\necho $$ > {began}\nexec /bin/sleep 40\n")
    python.chmod(0o755)
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _path: Mock(total=100 << 30, free=(900 if began.exists() else 9000) << 20)
    )
    login = session.Session.__new__(session.Session)
    login.user, login.environment = User("me", os.getuid(), os.getgid(), [], "/", ""), {}
    installer = Installer(login, 20)
    installer.begin(Mock(scratch=str(tmp_path), venv=str(tmp_path)), has_pip=True, uv=None)
    with pytest.raises(Refused, match="its disk has only 900 MiB left"):
        installer.install(Install(["a"]), os.devnull, "Installing")
    assert not Path("/proc", began.read_text().strip(), "exe").exists()


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_a_program_ends_with_a_run_that_is_killed(tmp_path):
    noted = tmp_path / "pid"
    noted.touch()
    run = in_a_child(lambda: session._run(["/bin/sh", "-c", f"echo $$ > {noted}; exec /bin/sleep 40"], {}, 40, None))
    program = Path("/proc", soon(noted.read_text).strip(), "exe")
    os.kill(run, signal.SIGKILL)
    os.waitpid(run, 0)
    assert soon(lambda: not program.exists())
