"""What a new user reads, with the collection installed and Ansible's default settings. The tests share two hosts."""

import csv
import json
import re
import shlex

import pytest

from integration.conftest import NAME
from lab.control import facts, report
from lab.hardware import Card
from lab.hosts import Lab, Machine

SITE, DOCTOR = "gpulab.rocm.site", "gpulab.rocm.doctor"
SUDO = "usermod -aG sudo student && echo student:word | chpasswd"


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-terminal")
    try:
        for name in ("node", "twin"):
            lab.start(Machine(name, "forky-sdk", [Card("gfx1031")], SUDO))
        yield lab
    finally:
        lab.down()


@pytest.fixture
def play(lab, typed):
    return lambda *arguments: typed("ansible-playbook", "-i", lab.inventory, *arguments)


def sheet(lab):
    return list(csv.DictReader((lab.folder / "report/report.csv").read_text(encoding="utf-8-sig").splitlines()))


@pytest.mark.everyday
def test_doctor_tells_each_cause_once_with_its_hosts_its_fix_and_the_next_command(lab, play):
    output = play(DOCTOR).ok().output
    cause = report(lab)["node"]["rocm"]["findings"][0]
    fix = cause["fix"].replace(SITE, f"-i {lab.inventory} {SITE}")
    told = f"{cause['message']} The fix clears kernels_missing too."
    assert f"Error: tensile_missing, on node, twin\n  {told}\n  Fix: {fix}\n" in output
    assert output.count(cause["message"]) == 1
    assert re.search("^Next: .*\n  (.*)", output, re.MULTILINE)[1] == f"ansible-playbook -i {lab.inventory} {SITE}"


@pytest.mark.everyday
def test_check_mode_sums_a_folder_up_in_a_line(play):
    lines = play(SITE, "--check", "--diff", "--limit=node").ok().output.splitlines()
    assert len(lines) <= 150
    assert [re.sub("[0-9]{3} ", "N ", each) for each in lines if each.startswith("+") and "Tensile" in each] == [
        "+N Tensile files, from retarget:gfx1030"
    ]


@pytest.mark.everyday
def test_check_mode_on_a_host_with_no_rocm_is_as_short(typed):
    bare = Lab(f"{NAME}-bare")
    try:
        bare.start(Machine("bare", "forky", [Card("gfx1031")], variables={"rocm_sdk_profile": "blas"}))
        run = typed("ansible-playbook", "-i", bare.inventory, SITE, "--check", "--diff").ok()
    finally:
        bare.down()
    assert len(run.output.splitlines()) <= 150
    assert "Tensile files will be made from gfx1030's" in run.output


@pytest.mark.parametrize(
    "arguments",
    [[DOCTOR], ["-i", "inventroy.yml", DOCTOR], ["--limit=node", SITE], ["-i", "/dev/null", "gpulab.rocm.uninstall"]],
)
def test_having_no_hosts_is_a_failure_that_says_how_to_name_them(typed, arguments):
    run = typed("ansible-playbook", *arguments)
    assert (run.status != 0, "`-i localhost, -c local`" in run.text) == (True, True)


def test_a_syntax_check_needs_no_hosts(typed):
    assert typed("ansible-playbook", "--syntax-check", SITE).status == 0


@pytest.mark.everyday
@pytest.mark.parametrize("pipelining", ["true", "false"])
def test_a_missing_password_is_named_with_its_option(play, pipelining):
    run = play(SITE, "--limit=node", "-e", f"ansible_user=student ansible_pipelining={pipelining}")
    assert run.status == 2
    assert re.search("^node .* failed +- +A password is required to become root: add -K", run.output, re.MULTILINE)
    assert f"--limit node {SITE} -K\n" in run.output


@pytest.mark.everyday
def test_the_command_in_a_fix_works_and_the_report_keeps_the_other_host(lab, play, typed):
    fix = facts(lab, "--limit=node")["findings"][0]["fix"]
    command = shlex.split(re.search("`(.*?)`", fix)[1])
    output = typed(*command, "-i", lab.inventory, "--limit=node").ok().output
    assert ("  node: finding tensile_missing is gone\n" in output, "Next: log in again on node." in output) == (
        True,
        True,
    )
    # The other host is still blocked, and does not decide the status.
    assert (
        "launched (under a minute ago)" in play(DOCTOR, "--limit=node", "-e", "rocm_report_fail_on=error").ok().output
    )
    assert [(row["host"], row["status"], row["verdict"]) for row in sheet(lab)] == [
        ("node", "ok", "ready"),
        ("twin", "earlier", "blocked"),
    ]
    play(DOCTOR, "--limit=node", "-e", "rocm_report_forget=twin").ok()
    assert [row["host"] for row in sheet(lab)] == ["node"]


@pytest.mark.everyday
def test_a_failed_smoke_test_beside_a_pending_mask_is_given_its_own_cause(lab, play):
    """No kernel is executed on this host, so it cannot be `correct`."""
    run = play(SITE, "--limit=node", "-e", "rocm_driver_features_off=ulv rocm_smoke_test_require=correct")
    (row,) = sheet(lab)
    assert (run.status, row["verdict"], row["findings"].split()[:2]) == (
        2,
        "failed",
        ["smoke_test_untouched", "ppfeaturemask_pending"],
    )
    assert re.search(r"^node .* failed +tried +The smoke test failed \(reboot required\)$", run.output, re.MULTILINE)
    assert "Reboot" not in row["fix"]
    assert json.loads((lab.folder / "report/report.json").read_text())["summary"] == {"failed": 1}
    assert "Next: follow the fixes above" in run.output
