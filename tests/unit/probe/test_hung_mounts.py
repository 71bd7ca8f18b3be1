"""A real FUSE mount takes a request and never answers. The work runs in a child with mounts of its own."""

import ctypes
import os
import pickle
import select
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile import tensile_library
from ansible_collections.gpulab.rocm.plugins.module_utils._command.refresh import refresh
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs import mounts
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host

from unit.machine import LIBRARY

SERVER = Path(__file__).resolve().parents[2] / "lab/guest/stalling.py"
HOME, BUNDLED = "/home/ada", "/srv/venv/lib/python3.12/site-packages/torch/lib/rocblas/library"
NEW_MOUNT_NAMESPACE, PRIVATE_THROUGHOUT = 0x20000, 0x44000
EVERYTHING = ["lookup", "getattr", "opendir"]


def mount_and_work(machine, stalls, work):
    library = ctypes.CDLL(None)
    if library.unshare(NEW_MOUNT_NAMESPACE) or library.mount(b"", b"/", None, PRIVATE_THROUGHOUT, None):
        return "skip"
    for index, (folder, requests) in enumerate(stalls.items()):
        behind = machine.path(folder).rename(machine.root.parent / f"behind-{index}")
        machine.path(folder).mkdir()
        command = [sys.executable, "-IS", SERVER, behind, machine.path(folder), *requests]
        if not subprocess.Popen(command, stdout=subprocess.PIPE).stdout.readline():
            return "skip"
    mounts.CALL_SECONDS = 1.0 if any(stalls.values()) else 10.0
    return work()


def with_mounts(machine, stalls, work):
    """What `work` returns. The pipe closes only once no process that could hold up ssh is left."""
    ours, theirs = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.setsid()
            os.write(theirs, pickle.dumps(mount_and_work(machine, stalls, work)))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(theirs)
    data = b""
    try:
        while (is_ready := select.select([ours], [], [], 30)[0]) and (chunk := os.read(ours, 1 << 20)):
            data += chunk
    finally:
        os.killpg(child, 9)
        os.waitpid(child, 0)
        os.close(ours)
    assert is_ready, "it hangs"
    if pickle.loads(data) == "skip":
        pytest.skip("FUSE cannot be mounted here")
    return pickle.loads(data)


def unanswered(facts):
    return {each.subject for each in facts.findings if each.id == "probe_failed" and "does not answer" in each.message}


@pytest.fixture
def host(machine):
    machine.gpus("gfx1030").rocm().user("ada", in_device_group=True).file(f"{HOME}/.bashrc", "export A=1\n")
    return machine.link(f"{HOME}/.profile", ".bashrc")


@pytest.mark.parametrize(
    "stalled",
    [EVERYTHING, ["read"], *(pytest.param([each], marks=pytest.mark.sweep) for each in ("lookup", "readlink", "open"))],
    ids=" ".join,
)
@pytest.mark.sweep
def test_a_home_that_stalls_is_not_known_and_the_rest_is(host, stalled):
    facts = with_mounts(host, {HOME: stalled}, host.facts)
    assert any(path.startswith(HOME) for path in unanswered(facts))
    assert (facts.gpus[0].route, facts.verdict) == ("native", "degraded")


@pytest.mark.sweep
@pytest.mark.parametrize("stalled", ["getattr", "opendir", "readdir", "read", "flush"])
@pytest.mark.parametrize("folder", ["/srv/venv", BUNDLED, LIBRARY, "/opt/rocm-6.4.0/bin"])
def test_no_request_in_a_program_or_an_install_holds_the_facts(host, folder, stalled):
    facts = with_mounts(host.venv().torch(), {folder: [stalled]}, host.facts)
    assert [each for each in facts.findings if "no such file" in each.message] == []


def test_a_mount_that_answers_gives_the_same_facts(host):
    expected = plain(host.venv().torch().facts())
    stalls = {HOME: [], "/srv/venv": [], "/opt/rocm-6.4.0": []}
    assert with_mounts(host, stalls, lambda: plain(host.facts())) == expected


@pytest.mark.sweep
def test_one_silent_mount_leaves_another_readable(host):
    def read_both():
        reader = Host(str(host.root))
        return [reader.read(f"{home}/.bashrc") for home in (HOME, "/home/b o")]

    stalls = {HOME: EVERYTHING, "/home/b o": []}
    assert with_mounts(host.file("/home/b o/.bashrc", "b"), stalls, read_both) == [None, "b"]


@pytest.mark.sweep
def test_the_hook_ends_and_keeps_the_record_of_what_it_cannot_reach(host):
    tensile_library.ensure(host.torch().changes(), tensile_library.WantedFolder(BUNDLED, "gfx1031"))
    assert with_mounts(host, {"/srv/venv": EVERYTHING}, lambda: refresh(Host(str(host.root)))) == 1
    assert host.path("/var/lib/gpulab-rocm/state.json").read_text().count(BUNDLED) == 1


@pytest.mark.sweep
def test_nothing_is_written_to_a_silent_mount(host):
    def write():
        changes = host.changes()
        with pytest.raises(TimeoutError, match="does not answer"), changes.inside(changes.host.way(f"{HOME}/new")):
            pass

    with_mounts(host, {HOME: EVERYTHING}, write)


def test_a_local_disk_starts_no_process(host, monkeypatch):
    monkeypatch.delattr(os, "fork")
    assert host.facts().verdict == "ready"
