"""Whoever can steer a path still counts once its links are resolved, and what was only found is left alone."""

import json
import os
import shutil
import time

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change import killed_runs
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile import tensile_refresh
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile.tensile_library import WantedFolder, ensure
from ansible_collections.gpulab.rocm.plugins.module_utils._command.refresh import refresh
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs import protection
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places import accounts
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import smoke_frameworks, smoke_test

from unit import binaries
from unit.change.test_rights import ADA, GROUP, OTHER, PREFIX, SECRET, give, host, pytestmark  # noqa: F401
from unit.machine import LIBRARY, in_a_child

OWN, THEIRS = "/home/ada/venv", "/srv/theirs"
SITE = "lib/python3.12/site-packages"
INNER = f"{SITE}/torch/lib/rocblas/library"
DECLARED = {"rocm_python_environments": [{"path": OWN, "owner": "ada"}]}


@pytest.fixture
def lab(host):  # noqa: F811
    host.user("ada", True).file("/home/ada/.keep").append("/etc/passwd", f"bo:x:{OTHER}:{OTHER}::/home/bo:/bin/sh\n")
    return host.venv(THEIRS).torch(venv=THEIRS).ask(workloads=[])


def carry_out(machine, **variables):
    """Returns the warnings."""
    warnings = []
    for folder in machine.plan("tensile", **variables)["folders"]:
        changes = machine.changes()
        ensure(changes, WantedFolder(**folder))
        warnings += changes.warnings
    return warnings


def link_at(machine, level):
    machine.venv(OWN).torch(venv=OWN).ask(workloads=[])
    machine.remove(f"{OWN}/{level}").link(f"{OWN}/{level}", f"{THEIRS}/{level}")


def by_the_library(machine):
    link_at(machine, f"{SITE}/torch/lib/librocblas.so")


def by_its_rpath(machine):
    link_at(machine, "bin")
    library = binaries.elf(["gfx1031"], ["librocblas.so"], rpath=f"{THEIRS}/{SITE}/torch/lib")
    machine.file(f"{OWN}/{SITE}/torch/lib/libtorch_hip.so", library)


@pytest.mark.sweep
@pytest.mark.parametrize("victim", [0, OTHER])
@pytest.mark.parametrize("how", ["declared", "listed"])
@pytest.mark.parametrize("trap", ["", "lib", SITE, f"{SITE}/torch", INNER, by_the_library, by_its_rpath])
def test_no_files_are_added_where_an_accounts_link_leads(lab, trap, how, victim):
    trap(lab) if callable(trap) else link_at(lab, trap)
    give(give(lab, "/home/ada", ADA), THEIRS, victim).ask(workloads=[OWN] if how == "listed" else [])
    with pytest.raises(Refused, match="only what each of them could"):
        carry_out(lab, **(DECLARED if how == "declared" else {"rocm_tensile_workloads": OWN}))
    assert not lab.path(f"{THEIRS}/{INNER}/gfx1031").exists()
    assert THEIRS not in json.dumps(lab.facts().managed)


def test_a_link_in_roots_environment_counts_as_its_makers(lab):
    lab.venv("/srv/venv").torch().remove(f"/srv/venv/{SITE}/torch").link(
        f"/srv/venv/{SITE}/torch", f"{THEIRS}/{SITE}/torch"
    )
    give(lab, f"/srv/venv/{SITE}", ADA)
    with pytest.raises(Refused, match="only what each of them could"):
        carry_out(lab, rocm_tensile_workloads="/srv/venv")


def test_a_link_still_counts_when_its_library_was_read_for_another_path(lab):
    lab.link("/home/ada/lib/librocblas.so", f"{THEIRS}/{SITE}/torch/lib/librocblas.so")
    for name in ("first", "second"):
        lab.program(f"/srv/{name}", ["gfx1031"], ["librocblas.so"], runpath="/home/ada/lib")
    give(lab, "/home/ada", ADA).ask(workloads=["/srv/first", "/srv/second"])
    with pytest.raises(Refused, match="only what each of them could"):
        carry_out(lab, rocm_tensile_workloads="/srv/second")


def test_a_link_does_not_keep_its_target_from_being_served(lab):
    give(give(lab.link(OWN, THEIRS), "/home/ada", ADA), THEIRS, OTHER).ask(workloads=[OWN, THEIRS])
    carry_out(lab, rocm_tensile_workloads=[OWN, THEIRS])
    assert lab.path(f"{THEIRS}/{INNER}/gfx1031").stat().st_uid == OTHER


@pytest.mark.parametrize(("folder", "is_served"), [(f"{THEIRS}/{SITE}/torch/lib", False), ("/home/ada/lib", True)])
def test_an_accounts_library_path_counts_only_where_it_chooses_the_rocblas(lab, folder, is_served):
    lab.blas("/srv/app/lib", soname="librocblas.so").file("/home/ada/.profile", f"export LD_LIBRARY_PATH={folder}")
    give(lab.program("/srv/app/run", ["gfx1031"], ["librocblas.so"], runpath="/srv/app/lib"), "/home/ada", ADA)
    if is_served:
        carry_out(lab, rocm_tensile_workloads="/srv/app/run")
        assert lab.path("/srv/app/lib/rocblas/library/gfx1031").exists()
    else:
        with pytest.raises(Refused, match="only what each of them could"):
            carry_out(lab, rocm_tensile_workloads="/srv/app/run")


def test_what_lies_behind_a_declared_link_is_read_with_its_makers_rights(lab):
    lab.wheel(SECRET, "1.0", venv=THEIRS).ask(workloads=[]).link(OWN, THEIRS).path(f"{THEIRS}/{SITE}").chmod(0o700)
    lab.file(f"{THEIRS}/{SITE}/torch/version.py", f"__version__ = '{SECRET}'")
    assert SECRET not in json.dumps(plain(give(lab, "/home/ada", ADA).facts([OWN])))


def with_a_copy(machine):
    """Of a venv that has our folder, with a stray file in it."""
    ensure(machine.changes(), WantedFolder(f"{THEIRS}/{INNER}", "gfx1031"))
    shutil.copytree(machine.path(THEIRS), machine.path(OWN), symlinks=True)
    return machine


def found_in_a_process(machine):
    machine.process(7, f"{OWN}/bin/python")


def found_by_a_variable(machine):
    machine.path(f"{OWN}/{SITE}/torch").rename(machine.path("/home/ada/rocm"))
    machine.file("/home/ada/.profile", "export ROCM_PATH=/home/ada/rocm")


@pytest.mark.sweep
@pytest.mark.parametrize("stray", [False, True])
@pytest.mark.parametrize(
    "finding",
    [found_in_a_process, found_by_a_variable, lambda m: m.ask(search_homes=True), lambda m: m.ask(workloads=[OWN])],
    ids=["process", "variable", "homes", "only judged"],
)
def test_a_copy_of_our_folder_is_not_recorded_changed_or_a_reason_to_fail(lab, finding, stray):
    with_a_copy(lab)
    if stray:
        lab.file(f"{OWN}/{INNER}/gfx1031/notes.txt")
    finding(lab)
    before = {path: data for path, data in give(lab, "/home/ada", ADA).snapshot().items() if path.startswith("home")}
    assert any(install.path.startswith("/home/ada") for install in lab.facts().installs)
    carry_out(lab, rocm_tensile_installs="all")
    assert "/home/ada" not in json.dumps(lab.facts().managed)
    assert carry_out(lab, rocm_tensile_state="absent") == []
    assert {path: data for path, data in lab.snapshot().items() if path.startswith("home")} == before


def test_a_copy_that_is_out_of_date_is_renewed_once_it_is_listed_as_its_fix_says(lab):
    os.utime(next(give(with_a_copy(lab), "/home/ada", ADA).path(f"{OWN}/{INNER}").glob("*lazy*")), (1, 1))
    (finding,) = (each for each in lab.ask(search_homes=True).facts().findings if each.id == "tensile_stale")
    assert finding.fix.startswith(f"Add {OWN} to rocm_tensile_workloads")
    carry_out(lab.ask(workloads=[OWN]), rocm_tensile_workloads=OWN)
    assert "tensile_stale" not in lab.ids()


def test_a_stray_file_in_an_accounts_folder_does_not_stop_the_uninstall(lab):
    carry_out(give(lab, THEIRS, OTHER).ask(workloads=[THEIRS]), rocm_tensile_workloads=THEIRS)
    (warning,) = carry_out(lab.file(f"{THEIRS}/{INNER}/gfx1031/notes.txt"), rocm_tensile_state="absent")
    assert "also holds notes.txt" in warning
    assert not lab.path(f"{LIBRARY}/gfx1031").exists()


def test_a_recorded_folder_that_has_become_a_link_leaves_the_record_of_its_target(lab):
    give(lab.add_tensile().venv(OWN).torch(venv=OWN), "/home/ada", ADA)
    ensure(lab.changes(), WantedFolder(f"{OWN}/{INNER}", "gfx1031"))
    give(lab.remove(f"{OWN}/{INNER}").link(f"{OWN}/{INNER}", LIBRARY), "/home/ada", ADA)
    ensure(lab.changes(), WantedFolder(f"{OWN}/{INNER}", "gfx1031", "absent"))
    assert lab.facts().managed["tensile"][f"{LIBRARY}/gfx1031"] == {"source": "retarget:gfx1030"}


@pytest.mark.parametrize("named", ["ada", "bo", None])
def test_uninstall_plans_no_deletion_through_a_link(lab, named):
    receipt = json.dumps({"schema": 1, "created": True, "packages": [], "installed": {}})
    give(
        give(lab.file(f"{THEIRS}/{SITE}/gpulab-rocm.json", receipt).link(OWN, THEIRS), "/home/ada", ADA), THEIRS, OTHER
    )
    plan = lab.plan("python", rocm_python_state="absent", rocm_python_environments=[{"path": OWN, "owner": named}])
    assert plan["environments"] == []
    assert "is not deleted" in plan["warnings"][0]


def test_a_python_or_a_uv_that_an_account_can_alter_is_not_offered(lab):
    lab.file("/usr/local/bin/python3.13").file("/usr/local/bin/uv").append(f"{THEIRS}/pyvenv.cfg", "uv = 0.9\n")
    found = give(give(lab, "/usr/local/bin", ADA), THEIRS, OTHER).facts([THEIRS]).python
    assert [interpreter.version for interpreter in found.interpreters] == ["3.12"]
    assert not found.environments[0].has_uv


def test_root_writes_its_own_files_nowhere_that_an_account_can_alter(lab):
    with pytest.raises(Refused, match="root does not write there"):
        give(lab.file("/var/lib/gpulab-rocm/.keep"), "/var/lib/gpulab-rocm", ADA).add_tensile()
    assert os.listdir(lab.path("/var/lib/gpulab-rocm")) == [".keep"]


def test_what_an_account_moves_among_the_scratch_folders_is_not_swept(lab):
    lab.path("/var/tmp").chmod(0o1777)
    lab.file("/var/tmp/gpulab-rocm-file").file("/var/tmp/gpulab-rocm-open/bo's").path(
        "/var/tmp/gpulab-rocm-open"
    ).chmod(0o777)
    assert not killed_runs.sweep(lab.changes())["changed"]


def test_an_install_that_links_to_a_folder_with_an_accounts_file_is_alterable(lab):
    give(lab.file("/srv/more/tool").link(f"{PREFIX}/lib/more", "/srv/more"), "/srv/more/tool", ADA)
    assert lab.facts().active.alterable == f"{PREFIX}/lib/more/tool"


def test_a_release_beside_the_active_one_is_known_to_be_alterable(lab):
    lab.rocm("7.1.1", link=False).rocm("7.0.2", link=False)
    give(lab, "/opt/rocm-7.1.1/lib", ADA)
    alterable = {each.path: bool(each.alterable) for each in lab.facts().installs if each.is_shared_in_opt}
    assert alterable == {PREFIX: False, "/opt/rocm-7.1.1": True, "/opt/rocm-7.0.2": False}


def test_roots_programs_get_no_path_that_an_account_can_alter(lab):
    variables = {"PATH": "/home/ada/bin:/usr/bin", "LD_PRELOAD": "/home/ada/a.so", "PROXY": "http://lab:3128"}
    kept = protection.without_alterable_paths(Host(str(give(lab, "/home/ada", ADA).root)), variables)
    assert kept == {"PATH": "/usr/bin", "PROXY": "http://lab:3128"}


def open_to(uid, gid=0, mode=0o755, inner=""):
    return lambda machine: give(machine, f"{THEIRS}/{inner}", uid, gid, mode)


def with_their_pth_folder(machine):
    give(machine.file(f"{THEIRS}/{SITE}/a.pth", "/home/ada\n"), "/home/ada", ADA)


@pytest.mark.parametrize(
    ("opening", "user", "is_named", "runs_as"),
    [
        (open_to(0), "bo", True, "bo"),
        (open_to(0), None, True, None),
        (open_to(ADA), "bo", True, "ada"),
        (open_to(ADA), None, False, "ada"),
        (open_to(ADA, inner=SITE), "bo", True, "ada"),
        (open_to(ADA, inner=SITE), "bo", False, "ada"),
        (open_to(ADA, inner=f"{SITE}/torch/version.py"), "bo", False, None),
        (with_their_pth_folder, "bo", False, None),
        (open_to(0, GROUP, 0o775), "bo", True, None),
        (open_to(0, OTHER, 0o775), "bo", True, "bo"),
        (open_to(0, 0, 0o777), "bo", True, None),
    ],
)
def test_the_smoke_test_runs_nobodys_code_as_someone_else(lab, monkeypatch, opening, user, is_named, runs_as):
    class Session:
        def __init__(self, _host, account):
            self.user, self.environment = account, {}

    def try_one(_host, session, *_more):
        ran.append(session.user.name)
        return smoke_frameworks.Tried(smoke_test.smoke.Stage("correct", ""))

    ran = []
    monkeypatch.setattr(smoke_test, "Session", Session)
    monkeypatch.setattr(smoke_frameworks, "try_one", try_one)
    monkeypatch.setattr(accounts, "connecting_user", lambda: "keeper")
    opening(lab.remove(f"{PREFIX}/bin").append("/etc/group", f"bo:x:{OTHER}:\n"))
    listed = {"pytorch" if is_named else "owned_pytorch": [THEIRS]}
    smoke_test.run(lab.changes(), smoke_test.WantedTest("", smoke_test.Policy(sdk_wanted=False), user=user, **listed))
    assert ran == ([runs_as] if runs_as else [])


def test_refresh_waits_for_the_lock_once(lab, monkeypatch):
    folders = {f"/srv/{number}/gfx1031": {"source": "retarget:gfx1030", "pending": True} for number in range(3)}
    waits = []
    monkeypatch.setattr(tensile_refresh, "_LOCK_SECONDS", 1)
    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(time, "monotonic", lambda: len(waits))
    with lab.record(tensile=folders).changes().exclusive():
        assert refresh(Host(str(lab.root))) == 1
    assert len(waits) == 1


def test_a_long_line_in_pyvenv_cfg_does_not_hold_the_facts_up(lab):
    lab.file(f"{THEIRS}/pyvenv.cfg", f"home = /{' ' * 500_000}x\n").ask(workloads=[THEIRS])
    assert os.waitpid(in_a_child(lab.facts, seconds=20), 0)[1] == 0
