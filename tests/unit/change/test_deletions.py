"""Cleaning up deletes what is ours, and nothing that lies beside it."""

import os
import tarfile
import tempfile
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change import killed_runs, own_files, scratch
from ansible_collections.gpulab.rocm.plugins.module_utils._change.sdk.packages import PACKAGE_CACHE
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile import staging
from ansible_collections.gpulab.rocm.plugins.module_utils._model import managed
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import smoke_build

from unit.machine import LIBRARY, Machine

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as other accounts")

ADA = 54321
SCRATCH = "/var/tmp/gpulab-rocm-k1lled"
SPEC = "/etc/cdi/gpulab-rocm.json"


def sweep(machine, check_mode=False):
    changes = machine.changes(check_mode)
    with changes.exclusive():
        return killed_runs.sweep(changes)


def test_a_sweep_tells_our_temporary_files_from_other_programs(machine):
    theirs = [".profile~", ".pwd.lock", "notes.gpulab-rocm~"]
    sweep(machine.files("/etc/skel", dict.fromkeys([*theirs, ".a.conf.gpulab-rocm~"], "")))
    assert sorted(os.listdir(machine.path("/etc/skel"))) == theirs


@pytest.mark.parametrize(("holds", "stays"), [({"rocblas": "2"}, True), ({}, False)])
def test_a_sweep_leaves_the_package_files_while_a_package_is_held(machine, holds, stays):
    sweep(machine.record(holds=holds).file(f"{PACKAGE_CACHE}/rocblas.deb"))
    assert machine.path(f"{PACKAGE_CACHE}/rocblas.deb").exists() == stays


@pytest.mark.parametrize("path", [f"{SCRATCH}/half", "/etc/.environment.gpulab-rocm~"])
def test_a_sweep_in_check_mode_deletes_nothing(machine, path):
    assert sweep(machine.file(path), check_mode=True)["changed"]
    assert machine.path(path).exists()


def test_a_sweep_does_not_follow_a_link_with_a_scratch_folders_name(machine):
    sweep(machine.file("/srv/data/thesis").link(SCRATCH, "../../srv/data"))
    assert machine.path("/srv/data/thesis").exists()


@needs_root
@pytest.mark.parametrize(("owner", "stays"), [(ADA, True), (0, False)])
def test_a_sweep_leaves_another_accounts_scratch_folder(machine, owner, stays):
    os.chown(machine.file(f"{SCRATCH}/half").path(SCRATCH), owner, 0)
    sweep(machine)
    assert machine.path(f"{SCRATCH}/half").exists() == stays


def test_check_mode_leaves_the_scratch_folder_of_a_run_that_holds_the_lock(machine):
    working = machine.changes()
    with working.exclusive(), scratch.folder(working) as in_use, scratch.folder(machine.changes(check_mode=True)):
        assert os.path.isdir(in_use)


def test_a_packs_member_cannot_leave_the_scratch_folder(machine, tmp_path):
    with tarfile.open(tmp_path / "pack.tar", "w") as pack:
        pack.addfile(tarfile.TarInfo("../escaped"))
    with scratch.unpacked(machine.changes(), str(tmp_path / "pack.tar")):
        pass
    assert os.listdir(machine.path("/var/tmp")) == []


def test_an_empty_folder_that_was_there_before_our_file_stays(machine):
    machine.path("/etc/cdi").mkdir()
    own_files.ensure(machine.changes(), {SPEC: own_files.File("{}")})
    own_files.remove(machine.changes(), SPEC)
    assert machine.path("/etc/cdi").is_dir()


def test_a_folder_that_we_made_stays_while_it_holds_anothers_file(machine):
    own_files.ensure(machine.changes(), {SPEC: own_files.File("{}")})
    own_files.remove(machine.file("/etc/cdi/nvidia.json").changes(), SPEC)
    assert machine.path("/etc/cdi/nvidia.json").exists()


@pytest.mark.parametrize(
    "folder",
    [staging.new_name(f"{LIBRARY}/gfx1031"), f"{LIBRARY}/.snapshot"],
    ids=["a running writer's", "not ours"],
)
def test_adding_tensile_files_leaves_a_hidden_folder_that_is_no_leftover(machine, folder):
    machine.gpus("gfx1031").rocm(targets=["gfx1030"]).file(f"{folder}/file").add_tensile()
    assert machine.path(f"{folder}/file").exists()


@pytest.fixture
def built():
    """A host with ada's build of the smoke test. pytest's own folders are closed to other accounts."""
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        machine = Machine(Path(top)).file(f"{managed.SMOKE_CACHE}/{ADA}/smoke-1")
        os.chown(machine.path(f"{managed.SMOKE_CACHE}/{ADA}"), ADA, ADA)
        yield machine


@needs_root
@pytest.mark.parametrize("check_mode", [True, False])
def test_the_smoke_tests_builds_stay_in_check_mode_alone(built, check_mode):
    smoke_build.remove(built.changes(check_mode))
    assert built.path(f"{managed.SMOKE_CACHE}/{ADA}/smoke-1").exists() == check_mode


@needs_root
def test_root_does_not_delete_for_an_account_what_it_moved_among_its_builds(built):
    roots = f"{managed.SMOKE_CACHE}/{ADA}/moved/roots"
    changes = built.file(roots).changes()
    smoke_build.remove(changes)
    assert built.path(roots).exists()
    assert "its owner cannot empty it" in changes.warnings[0]
