"""The installed collection in other people's plays, under Ansible's default settings. The tests share two hosts, in order."""

import json
import os
import re
import shutil
import subprocess

import pytest

from integration.conftest import NAME
from integration.recipes import yaml_under
from lab.control import report
from lab.hardware import Card
from lab.hosts import Lab, Machine
from lab.podman import PROJECT, WORK

pytestmark = pytest.mark.everyday

SETUP = """
groupadd students; useradd --create-home ada
echo 'student ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/student
install -d -m 0700 /srv/closed; cp /usr/bin/rocminfo /srv/closed/tool
"""
OVERRIDE = "gfx1031 needs the override, to pass as gfx1030 (role gpulab.rocm.rocm_runtime)"
SHOW = {"debug": {"msg": "seen={{ ansible_facts.rocm.users | map(attribute='name') | join(',') }}"
        ";{{ ansible_facts.rocm.workloads | map(attribute='path') | join(',') }};{{ ansible_facts.rocm.gpus[0].runs_as }}"}}  # fmt: skip


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-plays")
    try:
        lab.start(Machine("node", "forky-sdk", [Card("gfx1031")], SETUP))
        lab.start(Machine("mail", "forky"))
        yield lab
    finally:
        lab.down()


@pytest.fixture
def run(lab, typed, tmp_path):
    def run_playbook(plays, *arguments, inventory=""):
        (tmp_path / "groups.ini").write_text(f"[gpu]\nnode\n{inventory}")
        (tmp_path / "own.yml").write_text(plays if isinstance(plays, str) else json.dumps(plays))
        shutil.rmtree(lab.folder / "report", ignore_errors=True)
        return typed(
            "ansible-playbook", "-i", lab.inventory, "-i", tmp_path / "groups.ini", tmp_path / "own.yml", *arguments
        )

    return run_playbook


def imported(playbook, **variables):
    return {"import_playbook": f"gpulab.rocm.{playbook}", "vars": variables}


def own(*tasks, **more):
    return {"hosts": "gpu", "gather_facts": False, "tasks": list(tasks), **more}


def included(role):
    return {"include_role": {"name": f"gpulab.rocm.rocm_{role}"}}


def left(done):
    return re.findall("^node: Left to do: (.*)", done.output, re.MULTILINE)


def test_a_preview_of_a_host_that_also_lacks_a_package_has_150_lines(run):
    site = imported("site", rocm_hosts="gpu", rocm_sdk_profile="blas", rocm_runtime_users=["student"])
    lines = run([site], "--check", "--diff").ok().output.splitlines()
    assert len(lines) <= 150
    assert {"+libhipblas-dev", '+HSA_OVERRIDE_GFX_VERSION="10.3.0"', "+student"} <= set(lines)
    assert any("Tensile files, from retarget:gfx1030" in line for line in lines)


def test_no_playbook_reaches_or_counts_another_host(lab, run):
    done = run([imported(name, rocm_hosts="gpu") for name in ("doctor", "upgrade", "uninstall")], "--check").ok()
    assert ("mail" in done.output, list(report(lab))) == (False, ["node"])


def test_a_pattern_in_the_inventory_counts_and_the_next_command_keeps_it(lab, run):
    done = run([imported("doctor")], inventory="[all:vars]\nrocm_hosts=gpu\n").ok()
    assert ("mail" in done.output, list(report(lab))) == (False, ["node"])
    assert " -e rocm_hosts=gpu " in re.search("^Next: .*\n(.*)", done.output, re.MULTILINE)[1]


@pytest.mark.parametrize("typed_value", ["", None, "all:!mial", "{{ not_defined }}"], ids=repr)
def test_a_slip_runs_on_no_host(run, typed_value):
    done = run([imported("site", rocm_hosts=typed_value)], "--check")
    assert (done.status != 0, done.tasks) == (True, [])


@pytest.mark.parametrize(
    ("become", "variables", "is_root"), [(True, {}, True), (False, {}, False), (True, {"rocm_become": False}, False)]
)
def test_the_report_follows_the_plays_become(lab, run, become, variables, is_root):
    play = own(
        roles=["gpulab.rocm.rocm_report"], become=become, vars={"rocm_workloads": ["/srv/closed/tool"], **variables}
    )
    run([play], "-e", "ansible_user=student").ok()
    unread = [each["subject"] for each in report(lab)["node"]["rocm"]["findings"] if each["id"] == "probe_failed"]
    assert any(path.startswith("/srv/closed") for path in unread) != is_root


def test_the_driver_alone_tells_of_the_reboot(run):
    done = run([own(included("driver"), vars={"rocm_driver_features_off": ["ulv"]})]).ok()
    [line] = left(done)
    assert line.endswith("; a reboot is due (role gpulab.rocm.rocm_driver, with rocm_driver_reboot: true).")
    run([own(included("driver"))]).ok()


def test_tensile_files_alone_leave_the_override(run):
    play = own(roles=["gpulab.rocm.rocm_tensile"])
    assert [left(run([play], *more).ok()) for more in (["--check"], [])] == [[f"{OVERRIDE}."]] * 2


def test_the_plays_facts_stay_are_fresh_and_are_not_acted_on(lab, run):
    gather = {"gpulab.rocm.rocm_facts": {"workloads": ["/usr/bin/rocminfo"]}}
    defaults = {"group/gpulab.rocm.facts": {"users": ["ada"]}}
    plays = [own(gather, SHOW, module_defaults=defaults), own(included("runtime"), SHOW)]
    assert re.findall(r'seen=(.*)"', run(plays).ok().output) == [
        "ada;/usr/bin/rocminfo;gfx1031",
        "ada;/usr/bin/rocminfo;gfx1030",
    ]
    assert lab.hosts["node"].sh("id -Gn ada").split() == ["ada"]


def test_the_action_group_alone_reaches_a_roles_facts(lab, run):
    run([own(included("report"), module_defaults={"group/gpulab.rocm.facts": {"users": ["ada"]}})]).ok()
    assert [user["name"] for user in report(lab)["node"]["rocm"]["users"]] == ["ada"]


def test_the_recipe_for_single_roles(lab, run):
    done = run(yaml_under("docs/own-plays.md", "Single roles")).ok()
    assert (left(done), report(lab)["node"]["verdict"]) == ([], "ready")


def test_the_recipe_for_choosing_hosts(lab, run):
    done = run(yaml_under("docs/own-plays.md", "Choosing the hosts")).ok()
    assert ("mail" in done.output, {name: host["verdict"] for name, host in report(lab).items()}) == (
        False,
        {"node": "ready"},
    )


def test_the_recipe_for_queries_and_groups(lab, run, tmp_path):
    (tmp_path / "collections").symlink_to(WORK / "collections")
    lab.hosts["node"].sh("cp /usr/bin/rocminfo /usr/bin/llama-bench")
    text = run(yaml_under("docs/own-plays.md", "The facts")).ok().text
    assert '"cards": [ [ "0000:03:00.0", "gfx1031", "override" ] ], "errors": []' in text
    assert "node can take the course" in text


def test_ansible_doc_has_each_roles_examples_and_the_facts_keys(typed, tmp_path):
    roles = [f"gpulab.rocm.{path.name}" for path in (PROJECT / "roles").iterdir()]
    assert typed("ansible-doc", "-t", "role", *roles).ok().output.count("\nEXAMPLES:\n") == len(roles)
    assert "runs_as The target that the runtime reports" in typed("ansible-doc", "gpulab.rocm.rocm_facts").ok().text


def test_make_dist_installs_only_what_building_needs(tmp_path):
    files = "git ls-files -z --cached --others --exclude-standard | tar c --null --files-from=-"
    subprocess.run(f"{files} | tar x -C {tmp_path}", shell=True, cwd=PROJECT, check=True)
    without_ansible = [each for each in os.get_exec_path() if not shutil.which("ansible-galaxy", path=each)]
    environment = {**os.environ, "PATH": os.pathsep.join(without_ansible), "PYTHONPATH": ""}
    subprocess.run(["make", "dist"], cwd=tmp_path, env=environment, check=True)
    installed = {path.name.partition("-")[0] for path in tmp_path.glob(".*/**/site-packages/*.dist-info")}
    assert "ansible_core" in installed
    assert installed & {"pytest", "molecule", "ansible_lint", "mypy", "ruff"} == set()
    assert sorted(path.suffix for path in (tmp_path / "dist").iterdir()) == ["", ".gz"]
