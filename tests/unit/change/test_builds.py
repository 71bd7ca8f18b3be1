"""What compilers are told, and that other people's values stay."""

import subprocess

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._command import doctor, env, run
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text.environment import pam_environment
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places import accounts
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places.caller import Caller

pytestmark = pytest.mark.sweep
V, ADDED = "HSA_OVERRIDE_GFX_VERSION", "--offload-arch=gfx1030"
FLAGS = ("HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND", "HIPFLAGS")


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1031").rocm().file("/etc/profile.d/other.sh")


def from_pam(machine):
    return dict(pam_environment(machine.path("/etc/environment").read_text()))


def from_profile(machine, **start):
    """It is read twice, as in a login shell within another."""
    script = '. "$0"; . "$0"; env'
    command = ["/bin/sh", "-euc", script, machine.path("/etc/profile.d/gpulab-rocm.sh")]
    done = subprocess.run(command, env={"HOME": machine.path("/home/ada"), **start}, capture_output=True, check=True)
    return dict(line.split("=", 1) for line in done.stdout.decode().splitlines())


@pytest.mark.parametrize("read", [from_pam, from_profile])
def test_builds_get_the_sibling_once_and_only_beside_an_override(host, read):
    host.set_environment()
    assert [read(host)[name].count(ADDED) for name in FLAGS] == [1, 1, 1]
    host.set_environment(rocm_runtime_override="never")
    assert not read(host).keys() & FLAGS


def test_a_login_keeps_the_flags_that_it_has(host):
    host.set_environment()
    assert from_profile(host, HIPFLAGS='-DA="b c"')["HIPFLAGS"].startswith(f'-DA="b c" {ADDED}')


def test_flags_in_etc_environment_are_kept_and_never_shown(host):
    before = host.env(HIPFLAGS="-DKEY=s3cr3t", HIPCC_LINK_FLAGS_APPEND="-L$X").snapshot()
    shown = [host.set_environment()]
    assert from_pam(host)["HIPFLAGS"].split()[:2] == ["-DKEY=s3cr3t", ADDED]
    assert from_pam(host)["HIPCC_LINK_FLAGS_APPEND"] == "-L$X"
    assert not host.set_environment()["changed"]
    shown += [host.facts(), host.set_environment(rocm_runtime_state="absent")]
    assert ("s3cr3t" in str(shown), host.snapshot()) == (False, before)


def test_a_unit_keeps_what_it_tells_its_own_builds(host):
    host.unit("hub", "Environment=HIPFLAGS=-g GPU_TARGETS=gfx90a").ask(services=["hub"]).serve()
    host.serve(rocm_runtime_services="hub")
    text = host.path("/etc/systemd/system/hub.service.d/gpulab-rocm.conf").read_text()
    assert [f'"{name}=' in text for name in ("HIPFLAGS", "GPU_TARGETS", FLAGS[0])] == [False, False, True]


def test_a_job_gets_the_flags_after_the_submitters(host, capsys):
    env.main(Host(str(host.serve().root)), {"SLURM_JOB_ID": "1", "HIPFLAGS": "-g"}, None, "slurm")
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("export HIPFLAGS=-g "))
    assert ADDED in line


def test_each_installs_cmake_package_gets_a_drop_in_that_goes_with_the_install(host):
    host.rocm("6.2.0", link=False)
    for version in ("6.2.0", "6.4.0"):
        host.file(f"/opt/rocm-{version}/lib/cmake/hip/hip-config.cmake")
    before = host.snapshot()
    assert [ADDED in path.read_text() for path in host.serve().root.rglob("hip-targets-*")] == [True, True]
    assert host.serve(rocm_runtime_state="absent").snapshot() == before

    drop_in = "/opt/rocm-6.2.0/lib/cmake/hip/hip-targets-gpulab-rocm.cmake"
    text = host.serve().path(drop_in).read_text()
    assert not host.remove("/opt/rocm-6.2.0").file(drop_in, text).serve().path("/opt/rocm-6.2.0").exists()


def test_no_drop_in_is_written_where_others_can_write(host):
    host.file("/opt/rocm-6.4.0/lib/cmake/hip/hip-config.cmake").path("/opt/rocm-6.4.0/lib/cmake").chmod(0o777)
    assert list(host.serve().root.rglob("hip-targets-*")) == []


@pytest.mark.parametrize(
    ("override", "line", "targets"),
    [
        ("never", f"export {V}=10.3.0", "gfx1030;gfx1031"),
        ("never", f"# export {V}=10.3.0", "gfx1031"),
        ("auto", f"export {V}=10.3.0", "gfx1030"),
        ("auto", f"unset {V}", "gfx1030;gfx1031"),
    ],
)
def test_the_targets_cover_what_any_accounts_own_files_make_of_the_override(host, override, line, targets):
    host.set_environment(rocm_runtime_override=override)
    assert from_profile(host.file("/home/ada/.bashrc", f"{line}\n"))["GPU_TARGETS"] == targets


def test_run_corrects_our_targets_and_nobody_elses(host):
    host.serve().program("/srv/own", ["gfx1031"])
    inherited = {V: "10.3.0", "GPU_TARGETS": "gfx1030", "AMDGPU_TARGETS": "gfx90a"}
    found = run.suited(Host(str(host.root)), inherited, None, ["/srv/own"])
    assert found == {"GPU_TARGETS": "gfx1031", "AMDGPU_TARGETS": "gfx90a"}


def test_doctor_is_not_ready_in_a_shell_that_builds_for_another_target(host):
    host.user("ada", True).add_tensile().serve(rocm_runtime_override="never")
    probe = Host(str(host.root))
    facts = doctor.examine(probe, Caller(accounts.find_user(probe, "ada"), {V: "10.3.0", "GPU_TARGETS": "gfx1031"}), [])
    assert [(each.id, each.fix) for each in facts.findings] == [
        ("build_targets_mismatch", "Before you build, run export GPU_TARGETS=gfx1030")
    ]
