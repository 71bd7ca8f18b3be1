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
TRUSTED = "/etc/ssl/certs/ca-certificates.crt"  # pip in the container trusts what this machine does
DEPENDENCIES = WORK / "collections"
NO_GALAXY = "file:///no-galaxy"
PASSWORD = "7-chars"  # with its newline it divides a buffer, so each prompt reads a whole line from `yes`
ADMIN = f"useradd --create-home --shell /bin/bash --groups sudo admin && echo admin:{PASSWORD} | chpasswd"
CONTROLLER = f"""{ADMIN}
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends install git make openssh-client python3-venv
runuser -u admin -- ssh-keygen -q -t ed25519 -N '' -f /home/admin/.ssh/id_ed25519
echo 'import os; print(os.environ["HSA_OVERRIDE_GFX_VERSION"]); os.system("python3 /lab/guest/blas.py saxpy >&2")' > /home/student/train.py
echo 'RuntimeError: HIP error: invalid device function' > /home/student/slurm-4711.out
"""


def commands(heading):
    """A script for each block of commands under a heading."""
    section = README.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"(?:^    .*\n)+", re.sub("```.*?```", "", section, flags=re.DOTALL), re.MULTILINE)


@pytest.fixture(scope="module")
def host():
    lab, mounts = (
        Lab(f"{NAME}-readme"),
        [f"--volume={TRUSTED}:/lab/trusted.crt:ro", f"--volume={DEPENDENCIES}:/lab/collections:ro"],
    )
    try:
        host = lab.start(
            Machine("rx6700xt", "forky-sdk", [Card("gfx1031")], CONTROLLER, podman_options=mounts, executes=True)
        )
        lab.start(Machine("laptop", "forky-sdk", [Card("gfx1035")], ADMIN, executes=True))
        for each in lab.hosts.values():
            each.sh("cat >> /etc/ssh/lab_keys", stdin=host.sh("cat /home/admin/.ssh/id_ed25519.pub"))
            known = f"Host {each.name}\nHostName 127.0.0.1\nPort {each.port}\nStrictHostKeyChecking accept-new\n"
            host.sh(f"cat >> .ssh/config && ssh {each.name} true", user="admin", stdin=known)
        files = "git ls-files -z --cached --others --exclude-standard | tar c --null --files-from=-"
        unpack = shlex.join(host.ssh_command("mkdir origin && tar x -C origin", user="admin"))
        subprocess.run(f"{files} | {unpack}", shell=True, cwd=PROJECT, check=True)
        host.sh(
            "cd origin && git init -q && git add -A && git -c user.name=lab -c user.email=lab@localhost commit -qm all"
            " && git clone -q . ../clone",
            user="admin",
        )
        yield host
    finally:
        lab.down()


@pytest.mark.parametrize("way", ["a clone", "the tarball", "git"])
def test_the_three_ways_in(host, way):
    setup, tarball, git = commands("Install")
    install = {"a clone": "", "the tarball": f"{tarball}cd ..\n", "git": f"{git}cd ..\n"}[way]

    def type_in(script):
        whole = f"export PIP_CERT=/lab/trusted.crt LANG=C.UTF-8 ANSIBLE_GALAXY_SERVER={NO_GALAXY}; cd clone\n{setup}{script}"
        return host.sh(
            f"yes {PASSWORD} | bash -ec {shlex.quote(whole)} 2>&1 | cat; exit ${{PIPESTATUS[1]}}", user="admin"
        )

    host.sh("rm -rf .ansible/collections rocm-report clone/rocm-report", user="admin")
    # With what it depends on in place, the install does not ask Galaxy.
    host.sh("mkdir -p .ansible && cp -r /lab/collections .ansible", user="admin")
    here = "" if way == "a clone" else "cd ..\n"
    alone = type_in(install + commands("One machine")[0])
    assert re.findall(r"^localhost  Navi 22 .* (blocked|ready) ", alone, re.MULTILINE) == ["blocked", "ready"]
    assert "\n  ansible-playbook -i localhost, -c local gpulab.rocm.site -K\n" in alone
    assert "override  correct" in alone

    inventory = shlex.quote(re.search("```yaml\n(all:.*?)```", README, re.DOTALL)[1])
    fleet = type_in(f"{here}echo {inventory} > inventory.yml\n{commands('A fleet')[0]}")
    assert re.findall(r"^laptop  .* (blocked|ready) ", fleet, re.MULTILINE) == ["blocked", "blocked", "ready"]

    tried, explained, ran = (host.ssh(line, "student") for line in commands("A student")[0].splitlines())
    assert (tried.returncode, "It used the GPU" in tried.stderr) == (0, True)
    assert "A kernel was launched that has no code for the GPU" in explained.stdout
    assert (ran.returncode, ran.stdout) == (0, "10.3.0\n")
    type_in(f"{here}ansible-playbook -i inventory.yml gpulab.rocm.uninstall -K")
