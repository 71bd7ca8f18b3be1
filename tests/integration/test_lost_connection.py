"""ssh loses call N, for every N. The host stops and fails, the report is written, and a rerun converges."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from integration.mirrors import ONLY_THE_MIRROR, install_deb, package_names
from lab.control import play, report, role
from lab.flaky import FlakySsh

CHANGED = "/etc/apt /etc/alternatives /etc/modprobe.d /etc/profile.d /etc/ld.so.conf.d /var/lib/dpkg /var/lib/gpulab-rocm /opt"
STATE = "cat /var/lib/gpulab-rocm/state.json /etc/environment; find /etc /opt /usr/lib -name '*gpulab*' | sort; ls /opt/*; :"
SAVE = f"mkdir -p /etc/modprobe.d; touch /etc/environment; tar -cf /saved.tar --ignore-failed-read {CHANGED} /etc/environment /etc/group /etc/gshadow"
RESTORE = f"rm -rf {CHANGED} /usr/lib/*/rocblas/*/library/gfx1031; tar -xf /saved.tar -C /"
CUT = """
rm /once || exit 0
rm -f /var/cache/apt/archives/*.deb
session=$(ps -o sid= -p "$(pgrep --oldest --full AnsiballZ_)")
pkill sshd-session
pkill -KILL --session $session
until test -e /go; do sleep 0.1; done
"""
EXHAUSTIVE = pytest.mark.faults


def lose_each_call(lab, host, *arguments, reaches_host=False, only=(), **variables):
    def run(lost):
        shutil.rmtree(lab.folder / "report", ignore_errors=True)
        ssh = FlakySsh(lab.folder, lost, reaches_host)
        return play(lab, "site.yml", *arguments, environment=ssh.environment, **variables), ssh.commands

    host.sh(SAVE)
    whole, commands = run(0)
    calls = len(commands)
    wanted = (whole.ok().changed > 0, host.sh(STATE), package_names(host))
    for lost in only or range(1, calls + 1):
        host.sh(RESTORE)
        cut, made = run(lost)
        assert (lost, cut.status, report(lab)["node"]["status"]) == (lost, 2, "unreachable"), cut.output
        # All that may follow is the removal of the folder to which Ansible had sent files.
        assert [each for each in made[lost:] if not re.search(r"rm -f -r \S*/ansible-tmp-", each)] == []
        has_sent_files = any("mkdir" in each for each in made[:lost])
        assert len(made) - lost <= (2 if has_sent_files else 0)
        run(0)[0].ok()
        assert (lost, True, host.sh(STATE), package_names(host)) == (lost, *wanted)
    return calls


@pytest.mark.parametrize(
    "losses",
    [
        pytest.param({"only": (5, 6, 7)}, id="the note, the migration and the step after"),
        pytest.param({}, id="every call", marks=EXHAUSTIVE),
        pytest.param({"reaches_host": True}, id="every answer", marks=EXHAUSTIVE),
    ],
)
def test_a_migration(lab, start, mirror, sdk, losses):
    host = start("trixie", "gfx1100", setup=ONLY_THE_MIRROR)
    sdk(version="7.2.4").ok()
    options = {**mirror, "rocm_sdk_version": "7.14", "rocm_sdk_migrate": True}
    assert lose_each_call(lab, host, "--tags=rocm_sdk", **losses, **options) > 7


def test_a_migration_outlives_its_connection_and_its_server(lab, start, mirror, mirror_host, sdk):
    """As the removal ends, apt's cache is emptied, the ssh session is killed whole, and the server loses a package."""
    host = start("trixie", "gfx1100", setup=ONLY_THE_MIRROR)
    sdk(version="7.2.4").ok()
    host.sh(
        """touch /once; cat > /hook; echo 'DPkg::Post-Invoke {"sh /hook";};' > /etc/apt/apt.conf.d/hook""", stdin=CUT
    )
    options = {**mirror, "rocm_sdk_version": "7.14", "rocm_sdk_migrate": True, "ansible_pipelining": False}
    assert (role(lab, "rocm_sdk", **options).status, package_names(host)) == (2, [])
    move = "for f in $(find /srv -name 'amdrocm7.14-gfx1100*'); do mv $f {}; done"
    mirror_host.sh(move.format("$f.gone"))
    try:
        host.sh("touch /go; while pgrep --full 'Ansibal[l]Z_'; do sleep 0.2; done")
    finally:
        mirror_host.sh(move.format("${f%.gone}"))
    assert "amdrocm7.14-gfx1100" in package_names(host)
    assert host.sh("readlink -f /opt/rocm/lib") == "/opt/rocm/core-7.14/lib\n"
    role(lab, "rocm_sdk", **options).ok()
    sdk(state="absent").ok()
    assert package_names(host) == []


@EXHAUSTIVE
@pytest.mark.parametrize("reaches_host", [False, True])
def test_a_bare_host(lab, start, mirror, reaches_host):
    host = start("trixie", "gfx1100", setup=ONLY_THE_MIRROR)
    assert (
        lose_each_call(lab, host, "--tags=rocm_sdk", reaches_host=reaches_host, **mirror, rocm_sdk_version="7.2.4") > 6
    )


@EXHAUSTIVE
@pytest.mark.parametrize("reaches_host", [False, True])
def test_the_other_roles(lab, start, reaches_host):
    host = start("forky-sdk", "gfx1031")
    options = {"rocm_runtime_users": "student", "rocm_driver_features_off": "gfxoff"}
    assert lose_each_call(lab, host, reaches_host=reaches_host, **options) > 6


@EXHAUSTIVE
def test_without_pipelining_as_ansible_has_it_by_default(lab, start):
    host = start("trixie", "gfx90c")
    assert lose_each_call(lab, host, "--tags=rocm_driver", ansible_pipelining=False) > 8


def test_a_role_stops_in_a_play_that_ignores_lost_hosts(lab, start, mirror, sdk):
    """The call that is lost is the install, and the administrator installs a package before the rerun."""
    host, playbook = start("trixie", "gfx1100", setup=ONLY_THE_MIRROR), lab.folder / "own.yml"
    own = {"hosts": "all", "gather_facts": False, "ignore_unreachable": True, "roles": ["gpulab.rocm.rocm_sdk"]}
    playbook.write_text(json.dumps([own]))
    ssh = FlakySsh(lab.folder, 6)
    run = play(lab, playbook, environment=ssh.environment, **mirror, rocm_sdk_version="7.2.4")
    assert (run.status, ssh.calls, "Install packages] ***" in run.output, package_names(host)) == (2, 6, True, [])
    install_deb(host, "rocm-smi7.2.4", "7.2.4.70204-1")
    sdk(version="7.2.4").ok()
    sdk(state="absent").ok()
    assert package_names(host) == ["rocm-smi7.2.4"]


def test_a_smoke_test_whose_connection_is_lost_has_not_passed(lab, start):
    start("trixie", "gfx1100")
    attempt = {
        "block": [{"import_role": {"name": "gpulab.rocm.rocm_smoke_test"}}],
        "rescue": [{"debug": {"msg": "passed={{ rocm_smoke_test_result.passed }} {{ ansible_failed_task.name }}"}}],
    }
    playbook = lab.folder / "own.yml"
    playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [attempt]}]))
    run = play(lab, playbook, environment=FlakySsh(lab.folder, 3).environment)
    assert "passed=False Build and run the smoke test" in run.text, run.output


def test_the_reboot_step_gives_up_a_connection_that_has_gone_silent(lab, start):
    """The first probe after the reboot command freezes its sshd, as a machine that goes down in mid-call does."""
    host = start("trixie", setup="echo old > /boot-id")
    probe = "if rm /going 2>/dev/null; then echo new > /boot-id; pkill -STOP sshd-session; sleep 600; fi; cat /boot-id"
    arguments = {"reboot_command": "/usr/bin/touch /going", "boot_time_command": probe}
    step = {"gpulab.rocm.step": {"module": "ansible.builtin.reboot", "arguments": arguments, "keepalive": True}}
    (lab.folder / "own.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [step]}]))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(play, lab, lab.folder / "own.yml")
        try:
            assert running.result(timeout=240).ok().changed == 1
        finally:
            host.ssh("pkill -KILL sshd-session")


@pytest.mark.parametrize("lost", [1, 2], ids=["the look for the command", "the facts"])
def test_the_first_task_stops_a_host_whose_connection_is_lost(lab, start, lost):
    start("trixie", "gfx1100")
    ssh = FlakySsh(lab.folder, lost)
    run = play(lab, "gpulab.rocm.doctor", environment=ssh.environment)
    assert (run.status, ssh.calls, report(lab)["node"]["status"]) == (2, lost, "unreachable"), run.output
