"""Real hipcc, CMake, pam_env and HIP: what ran before the override, and what is built under it, runs in a plain login."""

import pytest

from integration.hip_builds import LOGINS, V, builds_and_runs, in_a_login, runs, started
from lab.control import play, report, role
from lab.dispatch import blas

LEFT = "diff -r --no-dereference /var/etc-before /etc; find /usr/local -type f; find /usr/lib/*/cmake -name '*gpulab*'"


@pytest.fixture(scope="module")
def lab():
    yield from started("override", "forky-cmake")


@pytest.fixture(scope="module")
def host(lab):
    """The first override comes to a host where ada has a program for the real target."""
    host = lab.hosts["node"]
    assert runs(host, "hipcc --offload-arch=gfx1031 /srv/src/k.cpp -o ~/own && ~/own", "ada")
    host.sh("cp -a /etc /var/etc-before")
    assert "held back for ada, since it would break /home/ada/own" in role(lab, "rocm_runtime").ok().text
    return host


@pytest.mark.parametrize(
    ("way", "target", "login"),
    [("hipcc", "native", "shell"), ("HIP language", "gfx1031", "ssh"), ("package by its prefix", "gfx1031", "ssh")],
)
def test_what_a_student_builds_runs(host, way, target, login):
    assert builds_and_runs(host, way, target, login)


@pytest.mark.parametrize("login", LOGINS)
def test_her_program_still_runs_and_others_have_the_override(host, login):
    assert runs(host, "~/own", "ada", login)
    shown = in_a_login(login, f"echo ${V} $GPU_TARGETS ${{HIPCC_COMPILE_FLAGS_APPEND%% *}}")
    assert [host.sh(shown, name) for name in ("ada", "student")] == [
        "gfx1031 -DTHEIRS\n",
        "10.3.0 gfx1030 -DTHEIRS\n",
    ]


def test_her_other_programs_run_through_the_command(host):
    assert blas(host, "saxpy", "ada", "gpulab-rocm run").saxpy


def test_su_agrees_also_after_pam_is_configured_anew(host):
    host.sh("DEBIAN_FRONTEND=noninteractive pam-auth-update --package")
    shown = [host.sh(f"env -u {V} su {name} -c 'echo ${V}'") for name in ("ada", "student")]
    assert shown == ["\n", "10.3.0\n"]


def test_doctor_tells_her_why(host):
    assert "held back for you" in host.ssh("gpulab-rocm doctor", "ada").stdout


@pytest.mark.slow
def test_site_passes_as_her_and_a_rerun_changes_nothing(lab, host):
    play(lab, "site.yml", rocm_runtime_users="ada").ok()
    assert report(lab)["node"]["smoke"]["user"] == "ada"
    assert play(lab, "site.yml", rocm_runtime_users="ada").ok().changed == 0


def test_logins_get_it_where_a_tool_writes_pams_shared_stacks(lab, host):
    """As on RHEL and SUSE, where those are links."""
    play(lab, "gpulab.rocm.uninstall", "--tags=rocm_runtime").ok()
    assert host.sh(LEFT) == ""
    host.sh("cd /etc/pam.d; for stack in common-session*; do mv $stack $stack-pc; ln -s $stack-pc $stack; done")
    host.sh("rm -r /var/etc-before; cp -a /etc /var/etc-before")
    role(lab, "rocm_runtime").ok()
    assert [host.sh(f"echo ${V}", name) for name in ("ada", "student")] == ["\n", "10.3.0\n"]


def test_uninstall_leaves_nothing(lab, host):
    play(lab, "gpulab.rocm.uninstall", "--tags=rocm_runtime").ok()
    assert host.sh(LEFT) == ""
