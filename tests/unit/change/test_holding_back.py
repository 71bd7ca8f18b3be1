"""The first override is held back for whoever has a program that it would break, and for nobody else."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._command import env, run
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host

from unit import binaries
from unit.machine import COVERED, STATE, Machine

pytestmark = [pytest.mark.sweep, pytest.mark.skipif(os.getuid() != 0, reason="only root can act as other accounts")]

V, ADA, BO = "HSA_OVERRIDE_GFX_VERSION", 54321, 54322
PROBE = "ansible_collections.gpulab.rocm.plugins.module_utils._probe"
STACK, THEIR_STACK = "/etc/pam.d/common-session", "session required pam_unix.so\n"


@pytest.fixture
def host():
    """pytest's own folders are closed to other accounts."""
    top = Path(tempfile.mkdtemp())
    top.chmod(0o755)
    machine = Machine(top / "host").gpus("gfx1031").rocm().user("ada", True).file(STACK, THEIR_STACK)
    machine.append("/etc/passwd", f"bo:x:{BO}:{BO}::/home/bo:/bin/bash\nroot:x:0:0::/root:/bin/bash\n")
    for name, uid in (("ada", ADA), ("bo", BO)):
        machine.path(f"/home/{name}").mkdir(0o700, parents=True)
        os.chown(machine.path(f"/home/{name}"), uid, uid)
    machine.file("/etc/profile.d/other.sh").searches = True
    yield machine
    shutil.rmtree(top)


def built(machine, path, uid=0, targets=("gfx1031",), mode=0o755):
    os.chown(machine.file(path, binaries.elf(targets, ["libamdhip64.so.6"]), mode).path(path), uid, uid)
    return machine


def login(machine, name, variable=V):
    """By the real shell, which is told the account's name."""
    profile = machine.path("/etc/profile.d/gpulab-rocm.sh").read_text().replace("/etc/", f"{machine.root}/etc/")
    script = f'id() {{ echo {name}; }}\n{profile}\nprintf %s "${variable}"'
    start = {"HOME": str(machine.path(f"/home/{name}"))}
    return subprocess.run(["/bin/sh", "-ec", script], env=start, capture_output=True, text=True, check=True).stdout


def who_has_it(machine):
    return [name for name in ("ada", "bo") if login(machine, name)]


def adas_folder(machine, path):
    machine.path(path).mkdir(parents=True)
    os.chown(machine.path(path), ADA, ADA)
    return machine


ADAS = {
    "in her home": lambda m: built(m, "/home/ada/course/week 1/vec.add", ADA),
    "put there by root": lambda m: built(m, "/home/ada/a.out"),
    "a library": lambda m: built(m, "/home/ada/.venv/lib/python3/site-packages/k/_k.so", ADA, mode=0o644),
    "behind a link": lambda m: built(m, "/mnt/ada/app", ADA).link("/home/ada/work", "/mnt/ada"),
    "running": lambda m: built(m, "/mnt/app", ADA).process(7, "/mnt/app", holds_kfd=False),
    "in a shared folder": lambda m: built(m, "/srv/share/app", ADA),
    "root's, in a folder of hers": lambda m: built(adas_folder(m, "/srv/ada"), "/srv/ada/app"),
    "root's, on a disk of hers": lambda m: built(m, "/media/ada/usb/app").process(7, "/media/ada/usb/app"),
    "in /tmp": lambda m: built(m, "/tmp/app", ADA),
}


@pytest.mark.parametrize("where", ADAS)
def test_an_accounts_program_holds_it_back_for_that_account_alone(host, where):
    assert "held back for ada" in ADAS[where](host).plan("runtime")["warnings"][0]
    assert who_has_it(host.serve()) == ["bo"]
    assert not host.serve().served["changed"]


@pytest.mark.parametrize("path", ["/usr/local/bin/app", "/opt/course/1/build/app", "/srv/app"])
def test_everyones_program_holds_it_back_until_it_is_rebuilt(host, path):
    assert f"it would break {path}" in built(host, path).plan("runtime")["warnings"][0]
    assert who_has_it(host.serve()) == []
    assert not host.serve().served["changed"]
    assert who_has_it(built(host, path, targets=["gfx1030", "gfx1031"]).serve()) == ["ada", "bo"]


HARMLESS = {
    "both targets": lambda m: built(m, "/home/ada/app", ADA, ["gfx1030", "gfx1031"]),
    "another card": lambda m: built(m, "/srv/app", targets=["gfx90a"]),
    "an object file": lambda m: built(m, "/home/ada/app.o", ADA, mode=0o644),
    "closed to her": lambda m: built(m, "/mnt/app", mode=0o700).link("/home/ada/app", "/mnt/app"),
    "root's alone": lambda m: built(m, "/srv/app", mode=0o700),
    "damaged": lambda m: m.file("/home/ada/app", b"\x7fELF\2\1" + bytes(60) + b"\xff" * 99, 0o755),
    "a loop": lambda m: m.link("/home/ada/loop", "/home/ada").link("/home/ada/self", "self"),
    "a FIFO": lambda m: os.mkfifo(m.path("/home/ada/app"), 0o755),
}


@pytest.mark.parametrize("what", HARMLESS)
def test_other_files_hold_nothing_back(host, what):
    HARMLESS[what](host)
    assert who_has_it(host.serve()) == ["ada", "bo"]


def test_a_pattern_lets_no_account_hold_it_back_for_others(host):
    built(host, "/home/ada/app", ADA).ask(workloads=["/home/*/app"])
    assert who_has_it(host.serve(rocm_workloads="/home/*/app")) == ["bo"]


def test_an_accounts_own_variables_hold_it_back_for_no_other(host):
    host.file("/home/ada/.bashrc", f"export {V}=10.3.0 HIP_VISIBLE_DEVICES=1\n")
    assert login(host.serve(), "ada", "GPU_TARGETS") == "gfx1030"
    host.serve(rocm_runtime_state="absent").gpus("gfx1103", "gfx1031").serve()
    assert [login(host, name, "ROCR_VISIBLE_DEVICES") for name in ("ada", "bo")] == ["", "1"]
    assert not host.serve().served["changed"]


def test_check_mode_is_true_and_uninstall_leaves_nothing(host):
    before = built(host, "/home/ada/app", ADA).snapshot()
    planned = host.serve(check_mode=True, rocm_runtime_command=False).served
    assert host.snapshot() == before
    assert host.serve(rocm_runtime_command=False).served == planned
    assert V not in host.path("/etc/environment").read_text()
    assert host.path(STACK).read_text().startswith(f"{THEIR_STACK}# gpulab.rocm")
    assert host.serve(rocm_runtime_state="absent").snapshot() == before


def test_only_root_can_read_what_was_found_in_a_home(host):
    built(host, "/home/ada/thesis", ADA).serve()
    naming = [path for path in host.root.rglob("*") if path.is_file() and b"thesis" in path.read_bytes()]
    assert [path.stat().st_mode & 0o777 for path in naming] == [0o600]
    assert "ada" in host.path(STATE).read_text()


def test_it_is_released_with_the_last_such_program_and_a_later_one_holds_nothing(host):
    built(built(host, "/home/ada/one", ADA), "/home/ada/two", ADA).serve()
    assert who_has_it(host.remove("/home/ada/one").serve()) == ["bo"]
    host.path("/home/ada").rename(host.path("/home/.unmounted"))
    assert who_has_it(host.serve()) == ["bo"]
    host.path("/home/.unmounted").rename(host.path("/home/ada"))
    assert who_has_it(host.remove("/home/ada/two").serve()) == ["ada", "bo"]
    assert (V in host.path("/etc/environment").read_text(), host.path(STACK).read_text()) == (True, THEIR_STACK)
    assert who_has_it(built(host, "/srv/late").serve()) == ["ada", "bo"]


def test_naming_the_override_gives_it_to_all(host):
    built(host, "/home/ada/app", ADA).serve()
    assert who_has_it(host.serve(rocm_runtime_override="10.3.0")) == ["ada", "bo"]


@pytest.mark.parametrize("path", [None, "/home/ada/app", "/srv/app"])
def test_a_converged_run_lists_no_folder(host, path, monkeypatch):
    (built(host, path) if path else host).serve()
    mark = host.root.parent / "listed"
    mark.touch()
    monkeypatch.setattr(f"{PROBE}.programs.breakable._listing", lambda *_arguments: mark.unlink())
    assert (host.serve().served["changed"], mark.exists()) == (False, True)


def test_a_home_that_hangs_costs_only_its_own_time_and_is_held_back_until_it_is_searched(host, monkeypatch):
    entries = Host.entries
    with monkeypatch.context() as patch:
        patch.setattr(Host, "entries", lambda self, at: time.sleep(60) if at == "/home/ada" else entries(self, at))
        patch.setattr(f"{PROBE}.programs.breakable.MOST_SECONDS", 1.5)
        patch.setattr(f"{PROBE}.programs.breakable.MOST_SECONDS_AGAIN", 0.5)
        assert "/home/ada/ could not be searched to the end" in host.plan("runtime")["warnings"][0]
        assert who_has_it(host.serve()) == ["bo"]
    assert who_has_it(host.serve()) == ["ada", "bo"]


def test_a_home_that_cannot_be_read_is_not_taken_for_empty(host):
    built(host, "/home/ada/app", ADA).path("/home/ada").chmod(0)
    assert who_has_it(host.serve()) == ["bo"]
    host.path("/home/ada").chmod(0o700)
    assert "it would break /home/ada/app" in host.plan("runtime")["warnings"][0]


def test_an_account_with_no_home_yet_is_not_held_back(host):
    assert who_has_it(host.remove("/home/ada").serve()) == ["ada", "bo"]


def from_whom_it_is_hidden(machine):
    return [name for name in ("ada", "bo") if login(machine, name, "ROCR_VISIBLE_DEVICES")]


@pytest.mark.parametrize("beside", ["gfx1030", "gfx1031"])
@pytest.mark.parametrize(("path", "uid", "hidden_from"), [("/home/ada/app", ADA, ["bo"]), ("/srv/app", 0, [])])
def test_a_gpu_is_not_hidden_from_a_program_that_has_code_for_no_other(host, beside, path, uid, hidden_from):
    built(host.gpus(beside, "gfx1201"), path, uid, ["gfx1201"])
    assert f"would break {path}" in host.plan("runtime")["warnings"][0]
    assert from_whom_it_is_hidden(host.serve()) == hidden_from
    assert not host.serve().served["changed"]
    assert from_whom_it_is_hidden(host.remove(path).serve()) == ["ada", "bo"]


def test_a_program_that_can_use_the_other_gpu_keeps_none_in_sight(host):
    built(host.gpus("gfx1030", "gfx1201"), "/home/ada/app", ADA, ["gfx1201", "gfx1030"])
    assert from_whom_it_is_hidden(host.serve()) == ["ada", "bo"]


def test_the_facts_know_what_each_login_has(host):
    facts = built(host, "/home/ada/app", ADA).add_tensile().serve().ask(workloads=["/home/ada/app"]).facts()
    assert (facts.verdict, list(facts.workloads[0].runs_on.values())) == ("ready", [True])
    assert [login(host, name, "GPU_TARGETS") for name in ("ada", "bo")] == ["gfx1031", "gfx1030"]


@pytest.mark.parametrize("path", ["/root/app", "/srv/app"])
def test_a_job_loses_an_inherited_override_and_run_still_gives_it(host, path, capsys):
    built(host, path).serve().file("/srv/other", binaries.elf(COVERED, ["libamdhip64.so.6"]))
    env.main(Host(str(host.root)), {V: "10.3.0"}, None, "slurm")
    assert capsys.readouterr().out == f"unset {V}\n"
    assert run.suited(Host(str(host.root)), {}, None, ["/srv/other"]) == {V: "10.3.0"}
