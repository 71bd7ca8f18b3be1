"""Releases side by side: the modules, and what a login that has chosen one is told."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.environment.modules import applied
from ansible_collections.gpulab.rocm.plugins.module_utils._command.modules import loading
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host

from unit.command.test_answers import examined

pytestmark = pytest.mark.sweep

V, ROCR = "HSA_OVERRIDE_GFX_VERSION", "ROCR_VISIBLE_DEVICES"
FOLDER, PROFILE = "/etc/gpulab-rocm/modulefiles/rocm", "/etc/profile.d/zz-gpulab-rocm-modules.sh"
MAIN, NATIVE = "/opt/rocm-6.4.0", "/opt/rocm-7.1.1"


@pytest.fixture
def two(machine):
    """The main release needs the override, and the other does not."""
    machine.gpus("gfx1031").rocm().rocm("7.1.1", link=False, targets=["gfx1031"], packaged="versioned").add_tensile()
    return machine.file("/usr/share/lmod/lmod/init/bash")


def modules(machine):
    return sorted(path.name for path in machine.path(FOLDER).glob("*"))


def loaded(machine, path, login):
    return applied(loading.load(Host(str(machine.root)), login, path), login)


def unloaded(machine, login):
    return applied(loading.unload(Host(str(machine.root)), login), login)


def test_modules_come_and_go_with_their_installs(two):
    before = two.snapshot()
    assert (two.serve(check_mode=True).served["changed"], two.snapshot()) == (True, before)
    assert modules(two.serve()) == [".version", "6.4.0", "7.1.1"]
    assert not two.serve().served["changed"]
    assert modules(two.remove(NATIVE).serve()) == [".version", "6.4.0"]
    two.serve(rocm_runtime_state="absent")
    assert (two.path("/etc/gpulab-rocm").exists(), two.path(PROFILE).exists()) == (False, False)


def test_a_host_without_a_module_system_gets_none_unless_asked(two):
    assert modules(two.remove("/usr/share/lmod").serve()) == []
    assert "7.1.1" in modules(two.serve(rocm_runtime_modules="yes"))
    assert modules(two.serve(rocm_runtime_command=False)) == []
    with pytest.raises(Exception, match="rocm_runtime_modules: a module runs gpulab-rocm"):
        two.serve(rocm_runtime_modules=True, rocm_runtime_command=False)


def test_an_install_that_a_student_can_alter_loses_its_module(two):
    two.serve().path(f"{NATIVE}/bin").chmod(0o777)
    assert any(f"{NATIVE} gets no module" in each for each in two.plan("runtime")["warnings"])
    assert modules(two.serve()) == [".version", "6.4.0"]


@pytest.mark.parametrize("folder", ["rocm-[exec id]", "rocm-$a", "rocm a", "rocm:a", "rocm-\n"])
def test_a_folders_name_never_becomes_code(two, folder):
    assert modules(two.rocm("6.2.0", path=f"/opt/{folder}", link=False).serve()) == [".version", "6.4.0", "7.1.1"]


def test_a_second_tree_of_one_version_has_a_name_of_its_own(two):
    assert "6.4.0-rocm-a" in modules(two.rocm(path="/opt/rocm-a", link=False).serve())
    assert f"{MAIN}/lib" in two.path(f"{FOLDER}/6.4.0").read_text()


def test_a_release_that_needs_the_override_gets_it_where_the_hosts_does_not(machine):
    machine.gpus("gfx1031").rocm("7.1.1", targets=["gfx1031"]).rocm(link=False)
    login = {**machine.serve().served["variables"], "HIPFLAGS": "-g"}
    now = loaded(machine, MAIN, login)
    assert (V in login, now[V], now["GPU_TARGETS"], now["ROCM_PATH"]) == (False, "10.3.0", "gfx1030", MAIN)
    assert now["HIPFLAGS"].startswith("-g --offload-arch=gfx1030")
    assert unloaded(machine, now) == unloaded(machine, loaded(machine, NATIVE, now)) == login
    assert V not in loaded(machine.serve(rocm_runtime_override="never"), MAIN, login)


def test_a_job_keeps_its_own_gpus_whatever_was_loaded_where_it_was_submitted(two):
    two.gpus("gfx1036", "gfx1031", "gfx1031")
    login = two.serve().served["variables"]
    assert login[ROCR] != "2"
    job = {**loaded(two, NATIVE, {**login, V: "11.0.0"}), "SLURM_JOB_ID": "7", ROCR: "2"}
    for variables, override in ((unloaded(two, job), "10.3.0"), (loaded(two, NATIVE, job), None)):
        assert (variables[ROCR], variables.get(V)) == ("2", override)


def test_a_module_whose_install_is_gone_says_so(two):
    with pytest.raises(Refused, match=f"no ROCm in {NATIVE}"):
        loaded(two.serve().remove(NATIVE), NATIVE, {})


@pytest.mark.parametrize("damaged", ["x", "%7B%22schema%22%3A1%7D", "%7B%22schema%22%3A9%7D"])
def test_unloading_gives_the_hosts_variables_when_what_was_kept_is_lost(two, damaged):
    now = unloaded(two, {**loaded(two.serve(), NATIVE, {}), "GPULAB_ROCM_BEFORE_THE_MODULE": damaged})
    assert ("ROCM_PATH" in now, now[V]) == (False, "10.3.0")


@pytest.mark.parametrize("override", [{}, {V: "10.3.0"}])
def test_choosing_by_rocm_path_is_no_fault(two, override):
    facts = examined(two.user("ada", True).serve(), ROCM_PATH=f"{NATIVE}/", **override)
    faults = [each.id for each in facts.findings if each.severity != "info"]
    assert (facts.active.path, faults) == (NATIVE, ["tensile_missing", "kernels_missing"] if override else [])
    assert {each.fix_by for each in facts.findings} == {"user"}


def test_the_same_rocm_path_for_everyone_is_still_at_odds_with_the_loader(two):
    assert "loader_path_stale" in two.env(ROCM_PATH=NATIVE).ids()


def test_an_accounts_own_release_draws_no_fix_that_would_break_it(two):
    two.user("student", True).ask(users=["student"]).serve()
    two.file("/home/student/.profile", f"export ROCM_PATH={NATIVE}\nunset {V}\n")
    assert [(each.id, "remove_others" in each.fix) for each in two.facts().findings] == [("installs_multiple", False)]
