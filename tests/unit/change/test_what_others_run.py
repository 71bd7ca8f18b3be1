"""The hooks, the prolog and the udev rule, run in the way that their programs run them."""

import fnmatch
import os
import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.runtime import acl, group_access, hooks, slurm
from ansible_collections.gpulab.rocm.plugins.module_utils._model.managed import COMMAND, TASK_PROLOG

from unit.stand_ins import calls, tool

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="root runs only programs that no other account owns")

FAILING = "cat >/dev/null; echo it went wrong; exit 1"
DNF_PLUGINS = "/usr/lib/python3.9/site-packages/dnf-plugins"
CLASS = 4242


def with_command(machine, path, body):
    """A file's text, calling a stand-in for gpulab-rocm."""
    stand_in = tool(machine, "gpulab-rocm", body).path("/usr/sbin/gpulab-rocm")
    return machine.path(path).read_text().replace(COMMAND, str(stand_in))


def run(*command, stdin="", **options):
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False, timeout=30, **options)


def run_script(text, **options):
    interpreter = text.splitlines()[0].removeprefix("#!")
    return run(interpreter, "-c", text, **options)


@pytest.fixture
def hooked(machine):
    machine.files("/usr/bin", dict.fromkeys(["apt-get", "dpkg", "dnf5", "zypper", "pacman"], ""))
    hooks.ensure(machine.file("/usr/lib/python3.9/site-packages/dnf/__init__.py").changes(), present=True)
    return machine


def test_a_failing_refresh_does_not_fail_apt(hooked):
    text = with_command(hooked, "/etc/apt/apt.conf.d/90gpulab-rocm", FAILING)
    (line,) = re.findall(r'^DPkg::Post-Invoke \{ "(.*)"; \};$', text, re.MULTILINE)
    assert run("sh", "-c", line).returncode == 0
    assert calls(hooked) == ["gpulab-rocm refresh"]


@pytest.mark.parametrize(("under_apt", "called"), [("", ["gpulab-rocm refresh"]), ("true", [])])
def test_a_failing_refresh_does_not_fail_dpkg_and_apt_is_left_to_its_own_hook(hooked, under_apt, called):
    text = with_command(hooked, "/etc/dpkg/dpkg.cfg.d/gpulab-rocm", FAILING)
    (line,) = re.findall("^post-invoke=(.*)", text, re.MULTILINE)
    assert run("env", f"DPKG_FRONTEND_LOCKED={under_apt}", "sh", "-c", line).returncode == 0
    assert calls(hooked) == called


def test_a_failing_refresh_does_not_fail_pacman(hooked):
    text = with_command(hooked, "/etc/pacman.d/hooks/gpulab-rocm.hook", FAILING)
    (line,) = re.findall("^Exec = (.*)", text, re.MULTILINE)
    assert run(*shlex.split(line)).returncode == 0
    assert calls(hooked) == ["gpulab-rocm refresh"]


def test_a_failing_refresh_does_not_disturb_zyppers_frames(hooked):
    text = with_command(hooked, "/usr/lib/zypp/plugins/commit/gpulab-rocm", FAILING)
    frames = [f"{name}\n\n\0" for name in ("PLUGINBEGIN", "COMMITBEGIN", "COMMITEND", "PLUGINEND", "_DISCONNECT")]
    done = run_script(text, stdin="".join(frames))
    assert done.stdout == "ACK\n\n\0" * len(frames)
    assert done.returncode == 0
    assert calls(hooked) == ["gpulab-rocm refresh"]


def test_a_failing_refresh_raises_nothing_in_dnf4(hooked, monkeypatch):
    monkeypatch.setitem(sys.modules, "dnf", SimpleNamespace(Plugin=object))
    plugin = {}
    exec(with_command(hooked, f"{DNF_PLUGINS}/gpulab-rocm.py", FAILING), plugin)
    plugin["GpulabRocm"]().transaction()
    assert calls(hooked) == ["gpulab-rocm refresh"]


def test_dnf5_is_not_asked_to_raise_when_the_refresh_fails(hooked):
    """Its plugin starts the command with no shell, and only logs a failure unless an option says otherwise."""
    text = with_command(hooked, "/etc/dnf/libdnf5-plugins/actions.d/gpulab-rocm.actions", FAILING)
    _when, _packages, _direction, options, command = text.splitlines()[-1].split(":")
    run(*command.split())
    assert "raise_error=1" not in options.split()
    assert calls(hooked) == ["gpulab-rocm refresh"]


def test_dnf4s_plugin_goes_with_its_own_bytecode_alone(hooked):
    hooked.files(f"{DNF_PLUGINS}/__pycache__", {"gpulab-rocm.cpython-39.pyc": "", "copr.cpython-39.pyc": ""})
    hooks.ensure(hooked.changes(), present=False)
    assert os.listdir(hooked.path(f"{DNF_PLUGINS}/__pycache__")) == ["copr.cpython-39.pyc"]


@pytest.fixture
def node(machine):
    slurm.provide(machine.changes(), None)
    return machine


def test_a_failing_command_does_not_end_a_slurm_task(node):
    assert run_script(with_command(node, TASK_PROLOG, FAILING)).returncode == 0
    assert calls(node) == ["gpulab-rocm env --format slurm"]


@pytest.mark.parametrize("name", ["LD_LIBRARY_PATH", "LD_PRELOAD"])
def test_a_jobs_libraries_do_not_reach_the_prologs_command(node, name):
    text = with_command(node, TASK_PROLOG, f"echo ${{{name}-unset}}")
    assert run_script(text, env={name: str(node.path("/home/ada/lib"))}).stdout == "unset\n"


@pytest.fixture
def rebooted(machine):
    """A host that admitted a group, and whose devices were then made anew."""
    changes = machine.gpus("gfx1030").file("/etc/group", f"class:x:{CLASS}:\n").changes()
    group_access.ensure(changes, group_access.decide(changes, ["class"], exclusive=False))
    return machine.gpus("gfx1030")


def udev_matches(rule, event):
    tests = re.findall(r'(\w+)([=!])="([^"]*)"', rule)
    return all(fnmatch.fnmatchcase(event.get(key, ""), pattern) == (sign == "=") for key, sign, pattern in tests)


def udev_adds(machine, device, environment=None, **keys):
    event = {"ACTION": "add", "KERNEL": os.path.basename(device), **keys}
    paths = {"$devnode": machine.path(device), group_access.SCRIPT: machine.path(group_access.SCRIPT)}
    for rule, command in re.findall(
        r'^([^#].*)RUN\+="(.*)"$', machine.path(group_access.RULES).read_text(), re.MULTILINE
    ):
        if udev_matches(rule, event):
            subprocess.run([paths.get(word, word) for word in command.split()], env=environment, check=True)


@needs_root
@pytest.mark.parametrize(
    ("device", "keys", "given"),
    [
        ("/dev/kfd", {"SUBSYSTEM": "kfd"}, acl.READ_WRITE),
        ("/dev/dri/renderD128", {"SUBSYSTEM": "drm", "DRIVERS": "amdgpu"}, acl.READ_WRITE),
        ("/dev/dri/renderD129", {"SUBSYSTEM": "drm", "KERNELS": "amdgpu_xcp_0"}, acl.READ_WRITE),
        ("/dev/dri/renderD130", {"SUBSYSTEM": "drm", "DRIVERS": "i915"}, None),
        ("/dev/dri/card0", {"SUBSYSTEM": "drm", "DRIVERS": "amdgpu"}, None),
    ],
    ids=["kfd", "render node", "partition", "another vendor", "display"],
)
def test_udev_gives_a_group_what_rocm_opens_and_no_other_device(rebooted, device, keys, given):
    udev_adds(rebooted.file(device), device, **keys)
    assert acl.given_to(rebooted.path(device), CLASS) == given


@needs_root
def test_udevs_python_loads_nothing_that_its_environment_names(rebooted):
    rebooted.file("/srv/modules/struct.py", "raise SystemExit(1)")
    udev_adds(rebooted, "/dev/kfd", {"PYTHONPATH": str(rebooted.path("/srv/modules"))}, SUBSYSTEM="kfd")
    assert acl.given_to(rebooted.path("/dev/kfd"), CLASS) == acl.READ_WRITE
