"""What a person reads fits their machine and their login."""

import os
from pathlib import Path

import pytest
import yaml
from ansible_collections.gpulab.rocm.plugins.module_utils._change import own_files
from ansible_collections.gpulab.rocm.plugins.module_utils._command import arguments, run
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host, Problem
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places import environment
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places.accounts import User

ADA = User("ada", 54321, 54321, [54321], "/home/ada", "/bin/sh")
RENDER = os.getgid() or 993


def test_the_version_is_the_collections(capfd):
    with pytest.raises(SystemExit, match="0"):
        arguments.parse(["--version"])
    version = yaml.safe_load((Path(__file__).resolve().parents[3] / "galaxy.yml").read_text())["version"]
    assert capfd.readouterr().out == f"gpulab-rocm {version}\n"


@pytest.mark.parametrize(("is_listed", "step"), [(True, "Log in again"), (False, "add ada to rocm_runtime_users")])
def test_run_warns_of_a_login_that_lacks_the_group(machine, capfd, is_listed, step):
    run.warn_of_closed_devices(Host(str(machine.gpus("gfx1030").user("ada", is_listed).root)), ADA)
    said = capfd.readouterr().err
    assert "this login lacks the group render and may not open /dev/kfd" in said
    assert step in said


def test_run_is_silent_where_the_login_has_it(machine, capfd):
    run.warn_of_closed_devices(Host(str(machine.gpus("gfx1030").user("ada", True).root)), ADA._replace(groups=[RENDER]))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("own", "is_told"), [("PATH=/bin", False), ("HSA_XNACK=1", False), ("HSA_OVERRIDE_GFX_VERSION=10.3.0", True)]
)
def test_a_containers_closed_first_process_counts_only_if_it_may_have_given_a_variable(machine, own, is_told):
    host = Host(str(machine.env(HSA_XNACK=1).file("/proc/self/environ", f"{own}\0").root))
    host.problems["/proc/1/environ"] = Problem("Permission denied", expected=True)
    environment.of_system(host, True, {})
    assert bool(host.problems) == is_told


@pytest.mark.parametrize(
    ("in_a_container", "group", "is_offered"),
    [(False, "render", False), (False, "input", False), (True, "render", False), (True, "input", True)],
)
def test_group_add_is_for_a_container_whose_devices_have_its_hosts_group(machine, in_a_container, group, is_offered):
    machine.gpus("gfx1030").rocm().user("ada", False).file("/etc/group", f"{group}:x:{RENDER}:\n")
    (finding,) = (machine.file("/.dockerenv") if in_a_container else machine).facts().findings
    assert ("--group-add" in finding.fix) == is_offered


def test_a_diff_gives_a_description_as_a_sentence_and_never_as_content(machine):
    changes = machine.changes()
    own_files.ensure(changes, {"/etc/a": own_files.File("1\n2\n", shown="a script"), "/etc/b": own_files.File("3\n")})
    own_files.ensure(changes, {"/etc/b": None})
    assert [(each["before"], each["after"], each.get("prepared")) for each in changes.diff] == [
        ("", "", "/etc/a: is made (2 lines, not shown): a script\n"),
        ("", "3\n", None),
        ("", "", "/etc/b: is removed\n"),
    ]


@pytest.fixture
def node(machine):
    machine.gpus("gfx1031").rocm().file("/proc/sys/kernel/hostname", "node\n")
    return machine.files("/etc/slurm", {"gres.conf": "", "slurm.conf": "NodeName=node\nNodeName=other\n"})


def of_slurm(facts):
    return [each.id for each in facts.findings if "slurm" in f"{each.id} {each.fix}".lower()]


@pytest.mark.parametrize("typed", [False, "no", " False\r"])
def test_no_advice_is_about_slurm_where_it_is_turned_off(node, typed):
    assert {"slurm_gres_missing", "slurm_prolog_missing"} <= set(of_slurm(node.run({}).facts))
    assert of_slurm(node.run({"rocm_runtime_slurm": typed}).facts) == []


def test_what_breaks_every_job_is_told_all_the_same(node):
    node.append("/etc/slurm/slurm.conf", "TaskProlog=/etc/gpulab-rocm/slurm-task-prolog\n")
    (found,) = (each for each in node.facts(slurm_wanted=False).findings if each.id == "slurm_prolog_missing")
    assert (found.severity, found.fix_by) == ("error", "inventory")
