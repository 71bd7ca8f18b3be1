"""The file that `make dist` builds, as a process."""

import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats import executable_zip
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _command_archive

pytestmark = pytest.mark.sweep


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    path = tmp_path_factory.mktemp("command") / "gpulab-rocm"
    path.write_bytes(executable_zip.build(_command_archive.sources(), os.path.realpath(sys.executable), str(path)))
    path.chmod(0o755)
    return path


def call(*words, **options):
    return subprocess.run(words, capture_output=True, check=False, **{"env": {}, **options})


@pytest.mark.parametrize(
    "variables", [{}, {"LANG": "C", "a.b": "x\ny", b"RAW": b"\xff", "PYTHONHOME": "/none", "PATH": "/bin"}]
)
def test_variables_and_signals_pass_through(command, variables):
    for program in (
        ["/usr/bin/env", "-0"],
        ["/bin/grep", "^Sig[IB]", "/proc/self/status"],
        ["/bin/ls", "/proc/self/fd"],
    ):
        assert call(command, "run", *program, env=variables).stdout == call(*program, env=variables).stdout


def test_arguments_streams_and_the_status_pass_through(command):
    script = 'cat; printf "[%s]" "$0" "$@"; echo $$ >&2; exit 7'
    with subprocess.Popen(
        [command, "run", "sh", "-c", script, "--like", "", b"\xff $x", "-h"], env={}, stdin=-1, stdout=-1, stderr=-1
    ) as process:
        assert process.communicate(b"in") == (b"in[--like][][\xff $x][-h]", f"{process.pid}\n".encode())
    assert process.returncode == 7
    assert call(command, "run", "--", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM


def test_what_cannot_be_judged_still_runs_and_what_cannot_run_says_why(command, tmp_path):
    (tmp_path / "plain").write_text("echo ran\n")
    assert call(command, "run", "./plain", cwd=tmp_path).returncode == 126
    (tmp_path / "plain").chmod(0o755)
    assert call(command, "run", "plain", cwd=tmp_path, env={"PATH": ":/bin"}).stdout == b"ran\n"
    unlike = call(command, "run", "--like=/none", "echo", "ran")
    assert (unlike.stdout, b"/none is passed over" in unlike.stderr) == (b"ran\n", True)
    wrong = (
        ["run", "no-such"],
        ["run"],
        ["run", "--like"],
        ["run", "-x", "true"],
        ["env", "--for", "/none"],
        ["dcotor"],
        [],
    )
    assert [call(command, *each).returncode for each in wrong] == [127, 125, 125, 125, 70, 64, 64]


def test_no_code_comes_from_the_callers_variables_or_folders(command, tmp_path):
    for name in ("json", "dataclasses", "sitecustomize", "usercustomize", "gpulab_rocm"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(99)")
    hostile = dict.fromkeys(("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "HOME", "PATH"), str(tmp_path))
    (tmp_path / "gpulab-rocm").symlink_to(command)
    done = call("./gpulab-rocm", "env", "--format=json", cwd=tmp_path, env={**hostile, "PYTHONINSPECT": "1"})
    assert (done.returncode, json.loads(done.stdout)["schema"], done.stderr) == (0, 1, b"")


def test_doctors_status_is_its_verdict(command):
    done = call(command, "doctor", "--json")
    assert done.returncode == ["ready", "degraded", "blocked", "no_gpu"].index(json.loads(done.stdout)["verdict"])


def test_another_python_falls_back_to_the_sources(command, tmp_path):
    with zipfile.ZipFile(command) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert [name for name, text in files.items() if name.endswith(".py") and b"from ansible" in text] == []
    foreign = {name: b"\0\0" + text[2:] if name.endswith(".pyc") else text for name, text in files.items()}
    (tmp_path / "other").write_bytes(executable_zip.pack(foreign))
    assert call(sys.executable, "-IS", tmp_path / "other", "run", "echo", "ran").stdout == b"ran\n"
