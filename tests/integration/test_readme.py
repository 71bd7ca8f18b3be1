"""The README's commands, word for word, typed by an account whose sudo asks for a password."""

import re
import shlex
import subprocess

import pytest

from integration.conftest import NAME
from lab.hardware import Card
from lab.hosts import Lab, Machine
from lab.podman import PROJECT, WORK

pytestmark = pytest.mark.slow

README = (PROJECT / "README.md").read_text()
DEPENDENCIES = WORK / "collections"
NO_GALAXY = "file:///no-galaxy"
PASSWORD = "7-chars"  # with its newline it divides a buffer, so each prompt reads a whole line from `yes`
# The admin answers sudo's prompt through a helper, and apt's with yes. Without apt's recommendations there is no community.general.
ADMIN = f"""useradd --create-home --shell /bin/bash --groups sudo admin && echo admin:{PASSWORD} | chpasswd
printf '#!/bin/sh\\necho {PASSWORD}\\n' | install /dev/stdin /usr/local/bin/askpass
echo 'APT::Get::Assume-Yes "true"; APT::Install-Recommends "false";' > /etc/apt/apt.conf.d/answers
"""
DESKTOP = f"""{ADMIN}
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install git make openssh-client
"""
CONTROLLER = f"""{DESKTOP}
runuser -u admin -- ssh-keygen -q -t ed25519 -N '' -f /home/admin/.ssh/id_ed25519
echo 'import os; print(os.environ["HSA_OVERRIDE_GFX_VERSION"]); os.system("python3 /lab/guest/blas.py saxpy >&2")' > /home/student/train.py
echo 'RuntimeError: HIP error: invalid device function' > /home/student/slurm-4711.out
"""
LOGIN = f"export LANG=C.UTF-8 DISPLAY=:0 SUDO_ASKPASS=/usr/local/bin/askpass ANSIBLE_GALAXY_SERVER={NO_GALAXY}"


def commands(heading):
    """A script for each block of commands under a heading."""
    section = README.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"(?:^    .*\n)+", re.sub("```.*?```", "", section, flags=re.DOTALL), re.MULTILINE)


def type_in(host, script):
    whole = shlex.quote(f"{LOGIN}\n{script}")
    return host.sh(f"yes {PASSWORD} | bash -ec {whole} 2>&1 | cat; exit ${{PIPESTATUS[1]}}", user="admin")


def give_a_clone(host):
    files = "git ls-files -z --cached --others --exclude-standard | tar c --null --files-from=-"
    unpack = shlex.join(host.ssh_command("mkdir origin && tar x -C origin", user="admin"))
    subprocess.run(f"{files} | {unpack}", shell=True, cwd=PROJECT, check=True)
    host.sh(
        "cd origin && git init -q && git add -A && git -c user.name=lab -c user.email=lab@localhost commit -qm all"
        " && git clone -q . ../clone",
        user="admin",
    )


def verdicts(host_name, output):
    return re.findall(rf"^{host_name}  .* (blocked|degraded|ready) ", output, re.MULTILINE)


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-readme")
    try:
        yield lab
    finally:
        lab.down()


@pytest.fixture(scope="module")
def host(lab):
    mounts = [f"--volume={DEPENDENCIES}:/lab/collections:ro"]
    host = lab.start(
        Machine("rx6700xt", "forky-sdk", [Card("gfx1031")], CONTROLLER, podman_options=mounts, executes=True)
    )
    laptop = lab.start(Machine("laptop", "forky-sdk", [Card("gfx1035")], ADMIN, executes=True))
    for member in (host, laptop):
        member.sh("cat >> /etc/ssh/lab_keys", stdin=host.sh("cat /home/admin/.ssh/id_ed25519.pub"))
        known = f"Host {member.name}\nHostName 127.0.0.1\nPort {member.port}\nStrictHostKeyChecking accept-new\n"
        host.sh(f"cat >> .ssh/config && ssh {member.name} true", user="admin", stdin=known)
    give_a_clone(host)
    return host


def test_three_commands_on_a_debian_13_desktop_and_one_to_undo_them(lab):
    desktop = lab.start(Machine("desktop", "trixie-sdk", [Card("gfx1030")], DESKTOP, executes=True))
    give_a_clone(desktop)
    start, undo = commands("One machine")
    assert len(start.splitlines()) == 3
    assert verdicts("localhost", type_in(desktop, f"cd clone\n{start}")) == ["blocked", "ready"]
    assert desktop.ssh("gpulab-rocm doctor", "admin").returncode == 0
    type_in(desktop, f"cd clone\n{undo}")
    assert desktop.ssh("command -v gpulab-rocm", "admin").stdout == ""


@pytest.mark.parametrize("way", ["a clone", "the tarball", "git"])
def test_the_three_ways_in(host, way):
    start, undo = commands("One machine")
    get_ansible, set_up = start.split("\n", 1)
    tarball, git = commands("Install")
    host.sh("rm -rf .ansible/collections rocm-report clone/rocm-report", user="admin")
    type_in(host, get_ansible)
    here = "cd clone\n"
    if way != "a clone":
        # With what it depends on in place, the install does not ask Galaxy.
        host.sh("mkdir -p .ansible && cp -r /lab/collections .ansible", user="admin")
        type_in(host, here + {"the tarball": tarball, "git": git}[way])
        here = ""

    alone = type_in(host, here + set_up)
    assert verdicts("localhost", alone) == ["blocked", "ready"]
    assert "\n  ansible-playbook -i localhost, -c local gpulab.rocm.site -K\n" in alone
    assert "override  correct" in alone
    type_in(host, here + undo)
    assert host.ssh("printenv HSA_OVERRIDE_GFX_VERSION", "admin").stdout == ""

    inventory = shlex.quote(re.search("```yaml\n(all:.*?)```", README, re.DOTALL)[1])
    fleet = type_in(host, f"{here}echo {inventory} > inventory.yml\n{commands('Is the fleet well?')[0]}")
    assert verdicts("laptop", fleet) == ["blocked", "blocked", "ready"]

    [questions] = commands("Does my program use the GPU?")
    tried, explained, ran = (host.ssh(line, "student") for line in questions.splitlines())
    assert (tried.returncode, "It used the GPU" in tried.stderr) == (0, True)
    assert "A kernel was launched that has no code for the GPU" in explained.stdout
    assert (ran.returncode, ran.stdout) == (0, "10.3.0\n")

    assert verdicts("laptop", type_in(host, here + commands("How do I upgrade safely?")[0]))[-1] == "ready"
    type_in(host, f"{here}ansible-playbook -i inventory.yml gpulab.rocm.uninstall -K")
