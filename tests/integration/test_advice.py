"""Advice that a person can act on, with the collection installed: on one machine, and on a host that is for a class."""

import base64
import json
import re
import shlex
import subprocess
import sys

import pytest
import yaml

from integration.conftest import NAME
from lab.control import report
from lab.hardware import Card
from lab.hosts import Lab, Machine
from lab.podman import PROJECT
from unit import binaries

pytestmark = pytest.mark.everyday

SITE, DOCTOR = "gpulab.rocm.site", "gpulab.rocm.doctor"
CARD, ON_THE_BOX = Card("gfx1031", revision=0xC1), "Radeon RX 6700 XT"
PASSWORD = "7-chars"
ALONE = f"""useradd --create-home --shell /bin/bash --groups sudo,render admin && echo admin:{PASSWORD} | chpasswd
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends install ansible-core
"""
FOR_A_CLASS = """useradd --create-home --shell /bin/bash --password '*' ansible
useradd --create-home --shell /bin/bash --password '*' guest
echo 'ansible ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/ansible
groupadd class && usermod -aG class student
mkdir /etc/slurm && touch /etc/slurm/gres.conf && echo NodeName=node > /etc/slurm/slurm.conf
"""
LOCAL = f"ansible-playbook -i localhost, -c local {SITE} -K"


def causes(output):
    return re.findall(r"^(?:Error|Warning): ", output, re.MULTILINE)


def remedies(output):
    return set(re.findall(r'ansible-playbook[^`\n]*|eval "[^"]*"|\S*gpulab-rocm run.*', output))


@pytest.fixture(scope="module")
def alone(typed, tmp_path_factory):
    """A machine with llama.cpp, Debian's Ansible, the collection, and the command's file in a folder off the PATH."""
    listed = typed("ansible-galaxy", "collection", "list", "--format=json", "gpulab.rocm").ok().output
    (installed,) = json.loads(listed[listed.index("{") :])
    command = tmp_path_factory.mktemp("dist") / "gpulab-rocm"
    subprocess.run([sys.executable, "-m", "tools.command", command], cwd=PROJECT, check=True)
    mounts = [
        f"--volume={installed}:/usr/share/ansible/collections/ansible_collections:ro",
        f"--volume={command}:/srv/gpulab-rocm:ro",
    ]
    lab = Lab(f"{NAME}-alone")
    try:
        yield lab.start(Machine("alone", "forky-llama", [CARD], ALONE, podman_options=mounts, executes=True))
    finally:
        lab.down()


def type_in(host, line):
    """As its owner, whose sudo asks for a password."""
    return host.ssh(f"export LANG=C.UTF-8; {line} 2>&1", "admin", f"{PASSWORD}\n")


@pytest.fixture(scope="module")
def told(alone):
    """What the two doctors say before anything is set up."""
    lines = {"command": "/srv/gpulab-rocm doctor", "playbook": f"ansible-playbook -i localhost, -c local {DOCTOR}"}
    said = {name: type_in(alone, line).stdout for name, line in lines.items()}
    said["without Ansible"] = type_in(alone, "PATH=/none /srv/gpulab-rocm doctor /usr/bin/llama-cli").stdout
    return said


@pytest.mark.parametrize("doctor", ["command", "playbook"])
def test_a_doctor_gives_one_cause_and_one_command(told, doctor):
    assert (len(causes(told[doctor])), remedies(told[doctor])) == (1, {LOCAL})
    assert "This also stops /usr/bin/llama-bench" in " ".join(told[doctor].split())


@pytest.mark.parametrize("doctor", ["command", "playbook"])
def test_it_gives_the_card_its_name_and_has_no_probe_that_failed(told, doctor):
    assert ON_THE_BOX in told[doctor]
    assert re.findall("probe_failed|/proc/1/environ", told[doctor]) == []


def test_without_ansible_the_command_corrects_the_shell_as_it_is_printed(alone, told):
    (remedy,) = remedies(told["without Ansible"])
    assert type_in(alone, f"{remedy} && /srv/gpulab-rocm doctor llama-cli").returncode == 0


def test_the_command_works_as_it_is_printed(alone, told):
    (remedy,) = remedies(told["command"])
    done = type_in(alone, remedy)
    assert done.returncode == 0, done.stdout[-4000:]
    after = type_in(alone, "gpulab-rocm doctor")
    assert (after.returncode, causes(after.stdout)) == (0, [])


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-class")
    variables = {"ansible_user": "ansible", "rocm_runtime_groups": ["class"], "rocm_runtime_slurm": False}
    try:
        lab.start(Machine("node", "forky-sdk", [CARD], FOR_A_CLASS, variables))
        yield lab
    finally:
        lab.down()


@pytest.fixture(scope="module")
def runs(lab, typed):
    """The output and the host's entry in the report, of a look, a preview and the run that sets it up."""
    steps = {"doctor": [DOCTOR], "preview": [SITE, "--check", "--diff"], "site": [SITE]}
    return {
        name: (typed("ansible-playbook", "-i", lab.inventory, *words).ok().output, report(lab)["node"])
        for name, words in steps.items()
    }


@pytest.fixture
def node(lab, runs):
    return lab.hosts["node"]


def test_the_only_finding_about_access_is_the_classs(runs):
    found = runs["doctor"][1]["rocm"]["findings"]
    assert [each["subject"] for each in found if each["subject_kind"] == "account"] == ["class"]


def test_the_class_gains_access_and_ansibles_account_does_not(node):
    may_open = {name: node.ssh(": <>/dev/kfd", name).returncode == 0 for name in ("student", "ansible", "guest")}
    assert may_open == {"student": True, "ansible": False, "guest": False}
    assert node.sh("id -Gn ansible").split() == ["ansible"]


def test_the_smoke_test_passes_and_has_opened_the_devices_as_the_class(runs):
    entry = runs["site"][1]
    assert (entry["rocm"]["verdict"], entry["rocm"]["basis"], entry["smoke"]["passed"]) == ("ready", "tried", True)
    assert [(each["name"], each["result"]) for each in entry["smoke"]["groups"]] == [("class", "correct")]


def test_a_diff_shows_no_description_as_a_files_content(runs):
    lines = runs["preview"][0].splitlines()
    (said,) = (line for line in lines if "sets a device's ACL" in line)
    assert said.startswith("/etc/gpulab-rocm/admit.py: is made")


def test_nothing_is_said_of_slurm_or_of_group_add(node, runs):
    outputs = [*(output for output, _entry in runs.values()), node.ssh("gpulab-rocm doctor", "guest").stdout]
    assert "guest may not open" in outputs[-1]
    assert re.findall(r"(?i)\S*slurm\S*|--group-add", "".join(outputs)) == []


def test_the_facts_status_and_the_report_have_the_name_on_the_box(lab, node, runs):
    assert [(gpu["name"], gpu["chip"]) for gpu in runs["site"][1]["rocm"]["gpus"]] == [(ON_THE_BOX, "Navi 22")]
    assert ON_THE_BOX in node.ssh("gpulab-rocm status --format json", "student").stdout
    assert [
        kind for kind in ("html", "csv") if ON_THE_BOX not in (lab.folder / f"report/report.{kind}").read_text()
    ] == []


@pytest.mark.parametrize(
    ("account", "options", "warning"),
    [
        ("student", "--init-groups", ""),
        ("student", "--clear-groups", "lacks the group class and may not open /dev/kfd.*Log in again"),
        ("guest", "--init-groups", "lacks the group render and may not open /dev/kfd.*add guest to rocm_runtime_users"),
    ],
    ids=["a new login", "an old login", "not listed"],
)
def test_run_warns_of_a_login_that_lacks_the_group_and_starts_the_program(node, account, options, warning):
    done = node.ssh(f"setpriv --reuid={account} --regid={account} {options} gpulab-rocm run echo started")
    assert (done.returncode, done.stdout) == (0, "started\n")
    assert re.search(warning, done.stderr) if warning else done.stderr == ""


def test_the_command_gives_the_collections_version(node):
    version = yaml.safe_load((PROJECT / "galaxy.yml").read_text())["version"]
    assert node.sh("gpulab-rocm --version", "student") == f"gpulab-rocm {version}\n"


def test_the_pip_line_is_printed_once_for_all_the_missing_libraries(node):
    missing = ["libMIOpen.so.1", "librocprofiler-sdk.so.1", "librocblas.so.99"]
    files = {
        "torch-2.5.1+rocm6.2.dist-info/METADATA": b"",
        "torch/version.py": b"__version__ = '2.5.1+rocm6.2'\ncuda = None\nhip = '6.2.41133'\n",
        "torch/lib/libtorch_hip.so": binaries.elf(["gfx1030"], ["libamdhip64.so", *missing]),
    }
    site = node.sh("python3 -m venv --without-pip venv && echo venv/lib/python3*/site-packages", "student").strip()
    for name, content in files.items():
        write = f"base64 -d | install -D -m 644 /dev/stdin {shlex.quote(f'{site}/{name}')}"
        node.sh(write, "student", base64.b64encode(content).decode())
    said = node.ssh("gpulab-rocm doctor venv", "student").stdout
    assert [name for name in missing if name not in said] == []
    assert said.count("--index-url") == 1


def test_the_smoke_test_fails_where_the_class_cannot_reach_a_device(lab, node, typed):
    """Root's own test passes, and the device's mode and ACL are right."""
    node.sh("chmod 700 /dev/dri")
    try:
        run = typed("ansible-playbook", "-i", lab.inventory, SITE, "-t", "rocm_smoke_test", "-e", "ansible_user=root")
        again = node.ssh(re.search("run this on the host: (.*)", run.output)[1])
    finally:
        node.sh("chmod 755 /dev/dri")
    assert (run.status, "cannot open /dev/dri/renderD128 (EACCES)" in run.text) == (2, True)
    assert "/dev/dri/renderD128: Permission denied" in again.stderr
