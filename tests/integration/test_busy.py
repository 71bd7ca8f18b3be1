"""A running job keeps its ROCm: real processes, real package managers and real HIP."""

import urllib.request

import pytest

from integration.mirrors import ONLY_THE_MIRROR, OUR_FILES, package_names, start_with
from lab.control import module, play, report, role

FOLDER = "/usr/lib/*/rocblas/*/library/gfx1031"
# It has the GPU open, and loads rocBLAS only when it is told to go on.
JOB = """
import ctypes, glob, os, runpy, sys, time
assert ctypes.CDLL(max(glob.glob("/usr/lib/*/libamdhip64.so.[0-9]"))).hipInit(0) == 0
open("started", "w")
while not os.path.exists("go"):
    time.sleep(0.1)
sys.argv = ["blas.py", "sgemm"]
runpy.run_path("/lab/guest/blas.py", run_name="__main__")
"""
SERVICE = """
printf '[Unit]\\nDefaultDependencies=no\\n[Service]\\nExecStart=/bin/sh -c "exec sleep 999 </dev/kfd"\\n' > /etc/systemd/system/model.service
systemctl daemon-reload; systemctl start model
"""


def hold(host, device="/dev/kfd"):
    """Returns the pid of a student's process that has the device open."""
    host.sh("gpasswd --add student render")
    return host.sh(f"sleep 999 <{device} >/dev/null 2>&1 & echo $!", "student").strip()


def end(host, pid):
    host.sh(f"kill {pid}; while test -e /proc/{pid}/fd/0; do sleep 0.1; done", "student")


def test_packages_wait_for_a_job_and_what_only_adds_goes_on(lab, start, mirror, sdk):
    host = start("trixie", "gfx1100", setup=ONLY_THE_MIRROR)
    sdk(version="7.1.1").ok()
    old, pid = package_names(host), hold(host)
    newer = {**mirror, "rocm_sdk_version": "7.2.4", "rocm_sdk_remove_others": True}

    run = play(lab, "site.yml", "--tags=rocm_sdk,rocm_runtime", **newer)
    entry = report(lab)["node"]
    assert (run.status, entry["status"], entry["verdict"]) == (2, "deferred", "deferred"), run.output
    assert f"busy with sleep (pid {pid}) of student" in entry["error"]
    assert "Next: run again once the jobs on node have ended" in run.text
    assert {*old, "rocblas7.2.4"} <= set(package_names(host))
    assert host.sh("readlink -f /opt/rocm") == "/opt/rocm-7.1.1\n"
    host.sh("test -x /usr/local/bin/gpulab-rocm")

    before = (package_names(host), host.sh(OUR_FILES))
    for run in (
        sdk(version="7.14", migrate=True),
        play(lab, "gpulab.rocm.uninstall", rocm_sdk_state="absent"),
        play(lab, "gpulab.rocm.uninstall", "--check", rocm_sdk_state="absent"),
    ):
        assert (run.status, f"(pid {pid}) of student" in run.text) == (2, True), run.output
        assert (package_names(host), host.sh(OUR_FILES)) == before

    end(host, pid)
    hold(host, "/dev/dri/renderD128")  # as a desktop does
    play(lab, "site.yml", "--tags=rocm_sdk", **newer).ok()
    assert (set(old) & set(package_names(host)), host.sh("readlink -f /opt/rocm")) == (set(), "/opt/rocm-7.2.4\n")

    hold(host)
    play(lab, "gpulab.rocm.uninstall", rocm_sdk_state="absent", rocm_when_busy="proceed").ok()
    assert (package_names(host), host.sh(OUR_FILES)) == ([], "")


@pytest.mark.parametrize(
    "manager", ["apt", *(pytest.param(each, marks=pytest.mark.slow) for each in ("dnf", "zypper"))]
)
def test_an_install_that_would_upgrade_a_package_waits(lab, start, mirror, sdk, manager):
    """The host has an older build of rocblas7.2.4, which the package manager is asked to replace."""
    host = start_with(manager, start, mirror)
    name = "rocblas7.2.4_7.2.3.70204-9_amd64.deb" if manager == "apt" else "rocblas7.2.4-7.2.3.70204-9.x86_64.rpm"
    local = urllib.request.urlretrieve(f"{mirror['rocm_sdk_mirror']}local/{name}", lab.folder / name)[0].as_posix()
    sdk(version="7.2.4").ok()
    pid = hold(host)
    assert "which replaces rocblas7.2.4" in sdk(version="7.2.4", local_packages=[local]).text
    assert host.sh("cat /opt/rocm/share/rocblas") == "stock\n"

    fetch = f"/usr/lib/apt/apt-helper download-file {mirror['rocm_sdk_mirror']}local/{name} /tmp/{name}"
    host.sh(f"{fetch}; {'dpkg -i' if manager == 'apt' else 'rpm -U --oldpackage'} /tmp/{name}")
    upgrade = {
        "manager": manager,
        "candidates": [
            {"title": "7.2.4", "installing": ["rocblas7.2.4" if manager != "dnf" else "rocblas7.2.4-7.2.4.70204"]}
        ],
    }
    assert "which replaces rocblas7.2.4" in module(lab, "sdk_fetch", **upgrade)["msg"]
    end(host, pid)
    assert not module(lab, "sdk_fetch", **upgrade)["failed"]


def test_a_real_hip_job_outlasts_uninstall_and_a_repair(lab, start):
    host = start("forky-sdk", "gfx1031", variables={"rocm_runtime_users": ["student"]})
    play(lab, "site.yml", "--tags=rocm_tensile,rocm_runtime").ok()
    host.sh("cat > job.py", "student", stdin=JOB)
    job = "env -u HSA_OVERRIDE_GFX_VERSION python3 job.py; echo $? > status"  # so that it needs the added files
    host.sh(f"({job}) </dev/null >log 2>&1 & until test -e started -o -e status; do sleep 0.1; done", "student")

    assert play(lab, "gpulab.rocm.uninstall").status == 2
    folder = host.sh(f"touch -d yesterday {FOLDER}/Kernels*; stat -c %i {FOLDER}")
    assert play(lab, "site.yml", "--tags=rocm_tensile").status == 2
    assert "Deferred: replacing /usr/lib/" in report(lab)["node"]["error"]
    assert host.sh(f"stat -c %i {FOLDER}") == folder

    assert host.sh("touch go; until test -s status; do sleep 0.1; done; cat status log", "student") == "0\n"
    play(lab, "gpulab.rocm.uninstall").ok()
    assert host.ssh(f"ls -d {FOLDER}").returncode


def test_a_restart_waits_for_a_job_but_not_for_the_service_itself(lab, start):
    host = start("trixie-tools", "gfx1031", setup=SERVICE, systemd=True)
    variables = {"rocm_runtime_services": ["model"], "rocm_runtime_restart_services": True, "rocm_sdk_source": "none"}
    first, pid = host.sh("systemctl show -P MainPID model"), hold(host)
    run = role(lab, "rocm_runtime", **variables)
    assert (run.status, f"with sleep (pid {pid}) of student. Deferred: restarting model.service" in run.text) == (
        2,
        True,
    )
    assert host.sh("test -e /etc/systemd/system/model.service.d; systemctl show -P MainPID model") == first
    end(host, pid)
    role(lab, "rocm_runtime", **variables).ok()
    assert host.sh("systemctl show -P MainPID model") != first


def test_a_reboot_waits(lab, start, tmp_path):
    """With a /run and a boot id of its own, the container passes for a machine."""
    (tmp_path / "run").mkdir()
    (tmp_path / "boot_id").write_text("another\n")
    setup = "mount --bind /boot_id /proc/sys/kernel/random/boot_id; ln -sf /bin/false /sbin/shutdown"
    mounts = [f"--volume={tmp_path}/run:/run", f"--volume={tmp_path}/boot_id:/boot_id"]
    options = [*mounts, "--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined"]
    hold(start("trixie", "gfx90c", setup=setup, podman_options=options))
    run = play(lab, "site.yml", "--tags=rocm_driver", rocm_driver_reboot=True)
    assert (run.status, report(lab)["node"]["status"]) == (2, "deferred"), run.output
    assert report(lab)["node"]["error"].endswith("Deferred: the reboot.")
