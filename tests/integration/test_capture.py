"""A live host's capture, with and without root, gives that host's findings on another machine."""

import json
import re
import subprocess
import sys

import pytest

from integration.conftest import NAME
from lab.hardware import Card, Sensors
from lab.hosts import Lab, Machine
from lab.podman import PROJECT

pytestmark = pytest.mark.everyday
SECRET, HOSTNAME, SERIAL = "Zq7xKvw9Plm", "orchid", 0x1F2E3D4C5B6A7988
PROGRAM = "/home/wilhelmina/thesisdraft/work"
SETUP = f"""
useradd -m -p '*' -s /bin/bash -G render wilhelmina; useradd -m -p '*' outsider
mkdir /home/wilhelmina/thesisdraft; cd /home/wilhelmina/thesisdraft
printf '#include <hip/hip_runtime.h>\\n__global__ void own() {{}}\\nconst char *key = "{SECRET}";\\n' > work.hip
echo 'int main() {{ own<<<1, 1>>>(); return hipDeviceSynchronize(); }}' >> work.hip
hipcc --offload-arch=gfx1030 -Wl,-rpath,/home/wilhelmina/lib work.hip -o work
chown -R wilhelmina: /home/wilhelmina
echo 'export DB_PASSWORD={SECRET}' | tee -a /etc/profile /root/.bashrc /home/wilhelmina/.bashrc
echo 'HF_TOKEN={SECRET}' >> /etc/environment
echo 'deb https://wilhelmina:{SECRET}@{HOSTNAME}.example/rocm/apt/6.4 noble main' > /etc/apt/sources.list.d/rocm.list
"""
CASES = {
    "root": ("root", "", ""),
    "a member": ("wilhelmina", "HSA_OVERRIDE_GFX_VERSION=10.3.0", PROGRAM),
    "a member with a wrong override": ("wilhelmina", "HSA_OVERRIDE_GFX_VERSION=11.0.0", PROGRAM),
    "an outsider": ("outsider", "", ""),
}


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    path = tmp_path_factory.mktemp("command") / "gpulab-rocm"
    subprocess.run([sys.executable, "-m", "tools.command", path], cwd=PROJECT, check=True)
    return path


@pytest.fixture(scope="module")
def host(command):
    lab, card = Lab(f"{NAME}-capture"), Card("gfx1031", unique_id=SERIAL, sensors=Sensors(edge=61))
    lab.down()
    try:
        mount = f"--volume={command}:/usr/local/bin/gpulab-rocm:ro"
        started = lab.start(Machine(HOSTNAME, "forky-sdk", [card], SETUP, podman_options=[mount]))
        started.sh(f"HSA_OVERRIDE_GFX_VERSION=10.3.0 gpulab-rocm try {PROGRAM}", "wilhelmina")
        yield started
    finally:
        lab.down()


@pytest.fixture(scope="module", params=CASES)
def case(request, host, tmp_path_factory):
    """The host's own facts, what `capture` said, the archive, and the folder that it is unpacked in."""
    user, variables, paths = CASES[request.param]
    own = json.loads(host.ssh(f"{variables} gpulab-rocm doctor --json {paths}", user).stdout)
    said = host.sh(f"{variables} gpulab-rocm capture --output c.tar.gz {paths}; stat -c %a c.tar.gz", user)
    data = subprocess.run(host.ssh_command("cat c.tar.gz", user), capture_output=True, check=True).stdout
    folder = tmp_path_factory.mktemp("unpacked")
    subprocess.run(["tar", "-xz", "--no-same-owner"], input=data, cwd=folder, check=True)
    return own, said, data, folder


def signature(facts):
    return facts["verdict"], sorted((finding["id"], finding["severity"]) for finding in facts["findings"])


def doctor(command, folder, *words):
    return subprocess.run([command, "doctor", "--root", folder, *words], capture_output=True, text=True, check=False)


def test_doctor_and_the_facts_give_the_hosts_findings_here(case, command, typed):
    own, said, _data, folder = case
    by_doctor = json.loads(doctor(command, folder, "--json").stdout)
    output = (
        typed("ansible", "localhost", "-m", "gpulab.rocm.rocm_facts", "-a", f"root={folder}/gpulab-rocm-capture")
        .ok()
        .output
    )
    by_module = json.JSONDecoder().raw_decode(output.partition("=> ")[2])[0]["ansible_facts"]["rocm"]
    assert signature(by_doctor) == signature(by_module) == signature(own)
    assert by_doctor["gpus"][0]["health"] == own["gpus"][0]["health"]
    assert "Its replay gives the same findings." in said


def test_it_is_small_closed_to_others_and_holds_nothing_private(case):
    _own, said, data, _folder = case
    plain = subprocess.run(["gzip", "-d"], input=data, capture_output=True, check=True).stdout.lower()
    private = [
        SECRET,
        HOSTNAME,
        "wilhelmina",
        "outsider",
        "thesisdraft",
        "HF_TOKEN",
        "DB_PASSWORD",
        str(SERIAL),
        f"{SERIAL:x}",
    ]
    assert [word for word in private if word.lower().encode() in plain] == []
    assert len(data) < 2 << 20
    assert said.endswith("\n600\n")


def test_an_ordinary_account_unpacks_it_and_reads_of_its_last_try(host):
    said = host.ssh(
        f"gpulab-rocm capture --output d.tar.gz {PROGRAM} && tar -xzf d.tar.gz && gpulab-rocm doctor --root .",
        "wilhelmina",
    )
    assert said.stderr == ""
    assert re.search(r"Tried at \S+: /home/user./anon\w+/work used the GPU", said.stdout)
