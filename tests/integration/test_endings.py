"""What the playbooks end with, over one host's life. The tests read one series of runs of the installed collection."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from integration.conftest import NAME
from lab.control import ansible, install_collection
from lab.hardware import Card
from lab.hosts import KEY, Host, Lab, Machine, free_port

pytestmark = pytest.mark.everyday

SITE, DOCTOR, UNINSTALL = (f"gpulab.rocm.{name}" for name in ("site", "doctor", "uninstall"))
SUDO = "usermod -aG sudo student && echo student:word | chpasswd"


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-endings")
    try:
        lab.start(Machine("node", "forky-sdk", [Card("gfx1031")], SUDO, {"rocm_runtime_users": "student"}))
        lab.add(Host("gone", free_port()))
        yield lab
    finally:
        lab.down()


@pytest.fixture(scope="module")
def life(lab, typed):
    def play(*arguments, limit="node"):
        run = typed("ansible-playbook", "-i", lab.inventory, f"--limit={limit}", *arguments)
        files = {kind: (lab.folder / f"report/report.{kind}").read_text() for kind in ("json", "prom", "csv", "html")}
        entries = {host["name"]: host for host in json.loads(files["json"])["hosts"]}
        ending = run.output.partition(" : Report on the fleet] ")[2].partition("\nok: [")[0]
        return SimpleNamespace(run=run, ending=ending.strip("*\n"), entry=entries.get("node"), **files)

    seen = SimpleNamespace()
    seen.first = play(SITE)
    seen.set_up = play(DOCTOR)
    # No kernel is executed on this host, so it cannot be `correct`.
    seen.failed = play(SITE, "-e", "rocm_smoke_test_require=correct")
    lab.hosts["node"].sh("echo HSA_ENABLE_SDMA=0 >> /etc/environment")
    seen.after_a_change = play(DOCTOR)
    seen.passed = play(SITE)
    seen.no_password = play(UNINSTALL, "-e", "ansible_user=student")
    seen.preview = play(UNINSTALL, "--check")
    seen.partial = play(UNINSTALL, "--tags=rocm_smoke_test")
    seen.uninstalled = play(UNINSTALL, "-e", "rocm_report_fail_on=warning")
    return seen


def test_site_ends_with_log_in_again_only_when_it_has_changed_a_login(life):
    assert life.first.ending.splitlines()[-1].startswith("Next: log in again on node."), life.first.run.output
    assert life.passed.ending.endswith("\nNothing needs fixing.")


def test_doctor_does_not_offer_to_set_up_a_host_that_is(life):
    assert life.set_up.ending.endswith("\nNothing needs fixing.")


def test_a_failed_smoke_test_stands_until_one_passes(life):
    runs = (life.failed, life.after_a_change, life.passed)
    assert [each.entry["verdict"] for each in runs] == ["failed", "blocked", "ready"]
    assert "is now ready" not in life.after_a_change.ending


def test_the_top_finding_is_in_words(life):
    assert re.search("^node .* blocked +tried +It failed its last smoke test$", life.after_a_change.ending, re.M)


def test_uninstall_names_the_option_for_a_password(life):
    assert life.no_password.run.status == 2
    assert life.no_password.ending.endswith(f"{UNINSTALL} -K")


def test_uninstall_ends_with_what_it_removed_and_what_it_kept(life):
    life.uninstalled.run.ok()
    removed, kept = life.uninstalled.ending.split("Kept on node:\n")
    assert removed.startswith("Removed on node:\n")
    for thing in ("HSA_OVERRIDE_GFX_VERSION", "student in the group render", "the Tensile files in /", "the command /"):
        assert thing in removed
    assert "ROCm" in kept.splitlines()[0]


def test_check_mode_foretells_that(life):
    def things(ending, heading):
        return re.search(f"{heading} on node:\n((?:  .*\n)+)", ending)[1]

    really = things(life.partial.ending, "Removed") + things(life.uninstalled.ending, "Removed")
    assert things(life.preview.ending, "Would remove") == really
    assert things(life.preview.ending, "Would keep") == things(life.uninstalled.ending, "Kept")


def test_only_a_whole_uninstall_makes_a_host_uninstalled(life):
    runs = (life.preview, life.partial, life.uninstalled)
    assert [each.entry["verdict"] for each in runs] == ["ready", "ready", "uninstalled"]


def test_no_file_keeps_the_old_verdict(life):
    after = life.uninstalled
    assert re.findall(r'verdict="(\w+)"', after.prom) == ["uninstalled"]
    assert ("smoke_result" in after.prom, json.loads(after.json)["earlier"]) == (False, [])
    assert ["uninstalled" in line for line in after.csv.splitlines()[1:]] == [True]
    assert re.findall(r'<tr data-state="(\w+)"', after.html) == ["uninstalled"]


@pytest.mark.parametrize("playbook", [SITE, DOCTOR, UNINSTALL, "gpulab.rocm.upgrade"])
def test_the_error_of_a_host_that_is_down_is_printed_once(lab, typed, tmp_path, playbook):
    run = typed("ansible-playbook", "-i", lab.inventory, "--limit=gone", "-e", f"rocm_report_dir={tmp_path}", playbook)
    assert (run.status, run.text.count("Connection refused")) == (2, 1), run.output


def test_ansible_runner_keeps_a_summary_though_a_host_is_down(lab, life, typed, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/job.yml").write_text(json.dumps([{"import_playbook": DOCTOR}]))
    shutil.copy(lab.inventory, tmp_path / "inventory")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # where it looks for ansible-playbook
    run = typed("ansible-runner", "run", tmp_path, "--playbook=job.yml", "--json", PATH=path)
    events = [json.loads(line) for line in run.output.splitlines() if line.startswith("{")]
    (artifacts,) = (each["event_data"]["artifact_data"] for each in events if each["event"] == "playbook_on_stats")
    summary = artifacts["rocm_report"]
    assert summary["summary"] == {"blocked": 1, "unreachable": 1}
    assert summary["hosts"]["node"]["gfx"] == ["gfx1031"]
    assert "tensile_missing" in summary["hosts"]["node"]["findings"]


@pytest.mark.skipif(os.geteuid() != 0, reason="it runs Ansible as two accounts")
def test_a_run_under_sudo_does_not_fail_the_next(lab):
    with tempfile.TemporaryDirectory() as name:
        home, caller = Path(name), 65534
        elsewhere = install_collection(home)
        shutil.copy(lab.inventory, home / "inventory.json")
        shutil.copy(KEY, home / "key")
        for path in (home, home / "key"):
            os.chown(path, caller, caller)
        playbook = Path(sys.executable).with_name("ansible-playbook")
        settings = f"rocm_report_dir=report ansible_ssh_private_key_file={home}/key"
        doctor = (playbook, "-i", "inventory.json", "--limit=node", "-e", settings, DOCTOR)

        def without_sudo():
            account = (f"--reuid={caller}", f"--regid={caller}", "--clear-groups")
            return ansible(shutil.which("setpriv"), *account, *doctor, HOME=name, **elsewhere).ok().output

        ansible(*doctor, SUDO_UID=str(caller), **elsewhere).ok()
        assert "\nReport: " in without_sudo()

        os.chown(home / "report", 0, 0)  # as an earlier release left it
        fix = re.search("^  sudo (chown .*)$", without_sudo(), re.MULTILINE)[1]
        subprocess.run(shlex.split(fix), check=True)
        assert "\nReport: " in without_sudo()
