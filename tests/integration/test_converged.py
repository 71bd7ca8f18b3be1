"""A converged gfx90c host, set up by the installed collection under Ansible's default settings."""

import json
import re

import pytest

from integration.conftest import NAME
from lab.control import ansible, install_collection
from lab.hardware import Card
from lab.hosts import Lab, Machine

pytestmark = pytest.mark.everyday

MASK = "/etc/modprobe.d/zz-gpulab-rocm-ppfeaturemask.conf"
RECORD = "/var/lib/gpulab-rocm/state.json"
STATE = f"cat {MASK} {RECORD} /etc/environment /etc/profile.d/gpulab-rocm.sh; id student; ls /usr/lib/*/rocblas/*/library/gfx90c"
SHOW = {"debug": {"msg": "due={{ rocm_driver_reboot_required is true }}"}}
# The second refers to a default of a role that a converged run does not load.
VARIABLES = {"rocm_runtime_users": "student", "rocm_driver_replace": "{{ rocm_sdk_migrate }}"}


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-converged")
    try:
        lab.start(Machine("apu", "forky-sdk", [Card("gfx90c")], variables=VARIABLES))
        yield lab
    finally:
        lab.down()


@pytest.fixture(scope="module")
def run(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    elsewhere = install_collection(folder)

    def run_playbook(playbook, *arguments, warnings=0):
        if not isinstance(playbook, str):
            (folder / "own.yml").write_text(json.dumps(playbook))
            playbook = "own.yml"
        done = ansible("ansible-playbook", "-i", lab.inventory, playbook, *arguments, **elsewhere).ok()
        assert done.output.count("WARNING") == warnings, done.output
        return done

    assert run_playbook("gpulab.rocm.site", "--check", "--diff").changed > 0
    assert run_playbook("gpulab.rocm.site").changed > 0
    return run_playbook


def own(*tasks, **more):
    return {"hosts": "all", "gather_facts": False, "tasks": list(tasks), **more}


def test_it_shows_at_most_16_tasks_and_still_exports_the_reboot(run):
    done = run([{"import_playbook": "gpulab.rocm.site"}, own(SHOW)])
    assert (done.changed, "skipping" in done.output, "due=True" in done.output) == (0, True, True)
    assert len(done.tasks) - 1 <= 16, done.tasks


@pytest.mark.parametrize(
    ("drift", "tags"),
    [
        (f"echo '# edited' >> {MASK}", "all"),
        ("rm /usr/lib/*/rocblas/*/library/gfx90c/Kernels*", "rocm_tensile"),
        ("echo 'export GPU_TARGETS=gfx803' >> /etc/profile.d/gpulab-rocm.sh", "rocm_runtime"),
        ("gpasswd --delete student render", "rocm_runtime"),
        (f"sed -i 's/gfx90c \\[1/gfx90c [2/' {RECORD}", "rocm_runtime"),
    ],
)
def test_drift_is_still_found(lab, run, drift, tags):
    host = lab.hosts["apu"]
    before = host.sh(STATE)
    host.sh(drift)
    assert host.sh(STATE) != before
    run("gpulab.rocm.site", f"--tags={tags}")
    assert host.sh(STATE) == before


def test_a_converged_module_still_warns_and_the_first_task_may_be_skipped(lab, run):
    lab.hosts["apu"].sh("echo options amdgpu ppfeaturemask=0xfff7bfff > /etc/modprobe.d/zzz.conf")
    runs = [run("gpulab.rocm.site", "--tags=rocm_driver", *more, warnings=1) for more in ([], ["--skip-tags=always"])]
    lab.hosts["apu"].sh("rm /etc/modprobe.d/zzz.conf")
    assert [(each.changed, "is read after our file" in each.text) for each in runs] == [(0, True)] * 2


def test_the_driver_role_alone_exports_the_reboot_and_uninstall_is_quiet(run):
    run("gpulab.rocm.doctor")
    run("gpulab.rocm.uninstall")
    play = [own(SHOW, roles=["gpulab.rocm.rocm_driver"], vars={"rocm_driver_replace": False})]
    runs = [run(play, "-e", "rocm_driver_state=absent"), run(play, "--check"), run(play)]
    assert [re.search(r"due=(\w+)", each.output)[1] for each in runs] == ["False", "True", "True"]
