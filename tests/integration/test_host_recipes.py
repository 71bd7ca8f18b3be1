"""The recipes that need systemd, or Ansible on the host, as they are printed. Only addresses are the test's own."""

import json
import re
import shlex
import subprocess
import textwrap

import pytest

from integration.conftest import NAME
from integration.recipes import section, yaml_under
from lab.dispatch import WRITE_MODEL, read_dispatches
from lab.hardware import Card
from lab.hosts import Lab, Machine, free_port
from lab.podman import PROJECT

pytestmark = pytest.mark.everyday

SETUP = f"""{WRITE_MODEL}; mv /srv/tiny.gguf /srv/model.gguf; groupadd students
mkdir -p /etc/systemd/system/llama.service.d
cat > /etc/systemd/system/llama.service.d/lab.conf <<END
[Unit]
DefaultDependencies=no
[Service]
Environment=KFDSIM_LOG=- LLAMA_OFFLINE=1
StandardOutput=append:/var/log/llama.log
END
"""
COMMIT = "git init -qb main && git add -A && git -c user.name=lab -c user.email=lab@localhost commit -qm all"
# Nothing is executed on this host, and it has ROCm.
LOWERED = "-e rocm_smoke_test_require=launched -e rocm_sdk_source=distro -e rocm_sdk_profile=minimal"


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-recipes")
    try:
        lab.start(Machine("node", "forky-recipes", [Card("gfx1031")], SETUP, systemd=True))
        yield lab
    finally:
        lab.down()


def here(text):
    return text.replace("https://git.example.org/lab/", "file:///srv/git/")


@pytest.fixture(scope="module")
def controller(lab):
    """The host, with the collection from the README's requirements.yml under Debian's own Ansible."""
    host = lab.hosts["node"]
    host.sh("systemctl disable --now llama; rm -rf /etc/systemd/system/llama.service*; systemctl daemon-reload")
    files = "git ls-files -z --cached --others --exclude-standard | tar c --null --files-from=-"
    unpack = host.ssh_command(f"mkdir -p /srv/git/gpulab.rocm.git && cd /srv/git/gpulab.rocm.git && tar x && {COMMIT}")
    subprocess.run(f"{files} | {shlex.join(unpack)}", shell=True, cwd=PROJECT, check=True)
    host.sh("cat > requirements.yml", stdin=here(yaml_under("README.md", "Install")))
    host.sh("LANG=C.UTF-8 ansible-galaxy collection install --no-deps -r requirements.yml")
    return host


def test_llama_cpp_as_a_service_uses_the_card(lab, typed, tmp_path):
    host, port = lab.hosts["node"], free_port()
    (tmp_path / "llama.yml").write_text(
        yaml_under("docs/recipes.md", "llama.cpp as a service").replace("8080", str(port))
    )
    [variables] = re.findall(
        r"^    \[gpu:vars\]\n(?:    .*\n)+", (PROJECT / "docs/recipes.md").read_text(), re.MULTILINE
    )
    (tmp_path / "groups.ini").write_text(f"[gpu]\nnode\n{textwrap.dedent(variables)}")
    typed("ansible-playbook", "-i", lab.inventory, "-i", tmp_path / "groups.ini", tmp_path / "llama.yml").ok()
    log = host.sh(
        "timeout 100 sh -c 'until grep -q listening /var/log/llama.log; do sleep 1; done'; cat /var/log/llama.log"
    )
    assert {each.device for each in read_dispatches(log)} == {"gfx1031"}, log[-3000:]
    assert host.sh("systemctl is-active llama").split() == ["active"]


def test_the_llama_cpp_recipe_ends_with_the_card_in_use(lab, typed):
    host = lab.hosts["node"]
    typed("ansible-playbook", "-i", lab.inventory, "gpulab.rocm.site").ok()
    packaged, _built = re.findall(r"(?:^    .*\n)+", section("docs/recipes.md", "llama.cpp"), re.MULTILINE)
    done = host.ssh(f"set -e; cd /srv\n{packaged}")
    assert (done.returncode, "It used the GPU" in done.stderr) == (0, True), done.stderr[-3000:]


def test_ansible_pull(controller):
    controller.sh(
        f"mkdir /srv/git/config.git && cd /srv/git/config.git && cat > local.yml && {COMMIT}",
        stdin=yaml_under("docs/own-plays.md", "ansible-pull"),
    )
    [command] = re.findall("^    (ansible-pull .*)", section("docs/own-plays.md", "ansible-pull"), re.MULTILINE)
    controller.sh(f"LANG=C.UTF-8 {here(command)} {LOWERED}")
    assert json.loads(controller.sh("cat /var/lib/rocm-report/report.json"))["summary"] == {"ready": 1}


def test_a_jobs_report_outlives_its_folder(controller):
    controller.sh("mkdir job && cat > job/check.yml", stdin=yaml_under("docs/own-plays.md", "AWX"))
    controller.sh("cat > job/hosts.ini", stdin="other\n[gpu]\nnode\n[all:vars]\nansible_connection=local\n")
    controller.sh("cd job && LANG=C.UTF-8 ansible-playbook -i hosts.ini check.yml && cd && rm -r job")
    assert [host["name"] for host in json.loads(controller.sh("cat /srv/rocm-report/report.json"))["hosts"]] == ["node"]
