"""Two releases with real rocBLAS, chosen through real Lmod and real Environment Modules."""

import json
import shlex
import subprocess

import pytest

from integration.conftest import NAME
from integration.real_releases import NEW, OLD, WITHOUT_AN_SDK
from lab.dispatch import attempt
from lab.hardware import Card
from lab.hosts import Lab, Machine
from unit.machine import Machine as Tree

pytestmark = pytest.mark.everyday

V = "HSA_OVERRIDE_GFX_VERSION"
NATIVE = "6.4.0"  # made-up files, with code for the card's own target
BLAS = "LD_DEBUG=libs python3 /lab/guest/blas.py sgemm saxpy"
PROGRAM = """#include <hip/hip_runtime.h>
#include <rocblas/rocblas.h>
int main() {
    rocblas_handle handle;
    float one = 1, *x;
    return hipMalloc(&x, 64) || rocblas_create_handle(&handle) || rocblas_saxpy(handle, 8, &one, x, 1, x + 8, 1) || hipDeviceSynchronize();
}
"""
BUILD = (
    "cat > own.cpp; g++ -D__HIP_PLATFORM_AMD__ -I/opt/rocm/include own.cpp -L/opt/rocm/lib -lrocblas -lamdhip64 -o own"
)
NOT_OURS = ("_", "LOADEDMODULES", "LMOD_", "MODULE", "MANPATH", "SSH_")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab, tree = Lab(f"{NAME}-modules"), Tree(tmp_path_factory.mktemp("native") / "host")
    lab.down()
    try:
        setup = f"{WITHOUT_AN_SDK}dpkg -i /srv/lmod_*.deb >/dev/null"
        host = lab.start(Machine("node", "experimental-modules", [Card("gfx1031")], setup=setup))
        tree.rocm(NATIVE, link=False, targets=["gfx1031"])
        archive = subprocess.check_output(["tar", "-c", "--owner=0", "--group=0", "-C", tree.root, "opt"])
        subprocess.run(host.ssh_command("tar -x -C /"), input=archive, check=True)
        yield lab
    finally:
        lab.down()


@pytest.fixture(scope="module")
def run(lab, typed, real_releases):
    settings = {
        **real_releases,
        "rocm_sdk_source": "amd",
        "rocm_sdk_version": NEW,
        "rocm_sdk_extra_versions": [OLD],
        "rocm_runtime_users": "student",
    }

    def playbook(name, *arguments):
        variables = ("-e", json.dumps(settings))
        return typed("ansible-playbook", "-i", lab.inventory, f"gpulab.rocm.{name}", *variables, *arguments).ok()

    playbook("site", "--skip-tags=rocm_smoke_test")
    lab.hosts["node"].sh(BUILD, "student", stdin=PROGRAM)
    return playbook


@pytest.fixture(scope="module", params=["lmod", "environment-modules"])
def host(request, lab, run):
    host = lab.hosts["node"]
    host.sh(f"dpkg --purge lmod environment-modules; dpkg -i /srv/{request.param}_*.deb")
    return host


def in_a_login(script):
    return f"bash -lc {shlex.quote(script)}"


def variables(host, script):
    listed = host.sh(in_a_login(f"set -e; {script}; env -0"), "student").split("\0")[:-1]
    return {name: value for name, value in (each.split("=", 1) for each in listed) if not name.startswith(NOT_OURS)}


def test_a_new_login_finds_a_module_for_each_install_and_the_main_one_is_the_default(host):
    listed = host.sh(in_a_login("module -t avail rocm 2>&1"), "student")
    assert [version for version in (NATIVE, OLD, NEW) if f"rocm/{version}" not in listed] == [], listed
    assert variables(host, "module load rocm")["ROCM_PATH"] == f"/opt/rocm-{NEW}"
    assert f"/opt/rocm-{OLD}" in host.sh(in_a_login(f"module show rocm/{OLD} 2>&1 | grep ROCM_PATH"), "student")


@pytest.mark.parametrize(("version", "other"), [(OLD, NEW), (NEW, OLD)])
def test_each_module_loads_its_own_library_and_dispatches(host, version, other):
    found = attempt(host, in_a_login(f"unset {V}; module load rocm/{version}; {BLAS}; LD_DEBUG=libs ./own"), "student")
    assert (found.status, found.gemm, found.saxpy) == (0, ["tuned"], True), found.output[-3000:]
    assert {each.device for each in found.dispatches} == {"gfx1031"}
    assert found.output.count(f"calling init: /opt/rocm-{version}/lib/librocblas.so") == 2
    assert f"/opt/rocm-{other}/" not in found.output


def test_a_release_that_covers_the_card_unsets_the_override(host):
    login, loaded = variables(host, "true"), variables(host, f"module load rocm/{NATIVE}")
    assert (login[V], login["GPU_TARGETS"], "gfx1030" in login["HIPFLAGS"]) == ("10.3.0", "gfx1030", True)
    assert (V in loaded, loaded["GPU_TARGETS"], "HIPFLAGS" in loaded) == (False, "gfx1031", False)
    assert loaded["PATH"].startswith(f"/opt/rocm-{NATIVE}/bin:")
    assert variables(host, f"module load rocm/{NATIVE}; module switch rocm rocm/{OLD}")[V] == "10.3.0"


@pytest.mark.parametrize(
    "own",
    [
        "true",
        f"unset {V}",
        f"export {V}=11.0.0 ROCM_HOME='/srv/my rocm' LD_LIBRARY_PATH=/srv/lib HIPFLAGS='-DA=\"b c\" $(d) [e] {{f'",
    ],
)
def test_unloading_restores_the_login(host, own):
    login = variables(host, own)
    for steps in (
        f"module load rocm/{OLD}; module unload rocm",
        f"module load rocm/{NATIVE}; module load rocm/{NATIVE}; module purge",
        f"module load rocm/{NATIVE}; module switch rocm rocm/{OLD}; module unload rocm",
    ):
        assert variables(host, f"{own}; {steps}") == login, steps


def test_a_job_that_unloads_the_submitters_module_gets_its_own_variables(host):
    submitted = f"export {V}=11.0.0; module load rocm/{NATIVE}; export SLURM_JOB_ID=7 ROCR_VISIBLE_DEVICES=0"
    for steps, override in (
        ("module purge", "10.3.0"),
        (f"module purge; module load rocm/{NATIVE}", None),
        (f"module switch rocm rocm/{NATIVE}", None),
    ):
        found = variables(host, f"{submitted}; {steps}")
        assert (found.get(V), found["ROCR_VISIBLE_DEVICES"]) == (override, "0"), steps


def test_the_command_follows_the_module(host):
    def command(version, words):
        return host.ssh(in_a_login(f"module load rocm/{version}; gpulab-rocm {words}"), "student")

    facts = json.loads(command(OLD, "doctor --json ./own").stdout)
    assert [each["path"] for each in facts["installs"] if each["active"]] == [f"/opt/rocm-{OLD}"]
    assert facts["workloads"][0]["programs"][0]["install"] == f"/opt/rocm-{OLD}"
    assert (facts["verdict"], [each for each in facts["findings"] if each["severity"] != "info"]) == ("ready", [])
    assert [each["id"] for each in facts["findings"] if "remove_others" in each["fix"]] == []
    assert [command(each, f"run printenv {V}").stdout for each in (OLD, NATIVE)] == ["10.3.0\n", ""]
    assert [json.loads(command(each, "env --format json").stdout)["set"].get(V) for each in (OLD, NATIVE)] == [
        "10.3.0",
        None,
    ]
    tried = command(OLD, "try --json env LD_DEBUG=libs ./own")
    assert (json.loads(tried.stdout)["result"], f"init: /opt/rocm-{OLD}/lib/librocblas" in tried.stderr) == (
        "used_gpu",
        True,
    )


def test_rocm_path_alone_is_no_fault(lab, run):
    done = lab.hosts["node"].ssh(in_a_login(f"ROCM_PATH=/opt/rocm-{OLD} gpulab-rocm doctor"), "student")
    assert (done.returncode, "ld.so.conf" in done.stdout, "remove_others" in done.stdout) == (0, False, False), (
        done.stdout
    )


def test_a_second_run_changes_nothing_and_uninstall_removes_the_modules(lab, run):
    host = lab.hosts["node"]
    assert run("site", "--tags=rocm_runtime").changed == 0
    run("uninstall")
    assert host.sh("find /etc/profile.d /etc/gpulab-rocm -name '*gpulab*' 2>/dev/null; true") == ""
    assert "rocm/" not in host.ssh(in_a_login("module -t avail 2>&1"), "student").stdout
