"""What a host plans for an environment that other hosts use too."""

import json

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.python import python_sharing
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._model.python import Receipt

from unit.controller.test_python_plan import SITE, plan, receipt

pytestmark = pytest.mark.sweep
AMDS = {"torch": "2.14.0+rocm10.1.0", "torchvision": "0.29.0a0+rocm10.1.0", "torchaudio": "2.11.0.3+rocm10.1.0"}
ABSENT = {"rocm_python_state": "absent"}


@pytest.fixture
def m(machine):
    """The host `two`, and AMD's build for a gfx1030."""
    machine.file("/proc/sys/kernel/hostname", "two\n").rocm().venv().torch(AMDS["torch"], ["gfx1030"])
    for name, version in {**AMDS, "rocm_sdk_device_gfx1030": "10.1.0", "amd_torch_device_gfx1030": "2.14.0"}.items():
        machine.wheel(name, version)
    return machine


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fields", [{"hosts": {"one": ["gfx1030"]}}, {"created": True}], ids=["listed", "earlier"])
def test_another_card_is_added_and_nothing_is_removed(m, fields, replace):
    (made,) = plan(receipt(m.gpus("gfx1100"), **fields), variables={"rocm_python_replace": replace})["environments"]
    assert made["remove"] == []
    assert made["installs"][0]["pins"][0] == f"torch[device-gfx1030,device-gfx1100]=={AMDS['torch']}"


@pytest.mark.parametrize("replace", [False, True])
def test_a_build_that_another_host_needs_is_not_given_up(m, replace):
    receipt(m.gpus("gfx906").torch(AMDS["torch"], ["gfx1151"]), hosts={"one": ["gfx1151"]})
    with pytest.raises(Refused, match=r"also has gfx1151, which other hosts .* a path of its own"):
        plan(m, variables={"rocm_python_replace": replace})


def test_a_build_that_serves_nobody_is_replaced_by_one_for_all(m):
    receipt(m.gpus("gfx1100").torch("2.14.0"), hosts={"one": ["gfx1151"]})
    (made,) = plan(m, variables={"rocm_python_replace": True})["environments"]
    assert "device-gfx1100,device-gfx1151" in made["installs"][0]["pins"][0]


def test_a_findings_command_keeps_the_other_hosts_card(m):
    receipt(m.gpus("gfx1100").torch("2.14.0"), hosts={"one": ["gfx1151"]})
    assert "device-gfx1100,device-gfx1151" in " ".join(finding.fix or "" for finding in m.facts().findings)


@pytest.mark.parametrize(
    ("fields", "disk", "lists_itself"),
    [
        ({"created": True}, "ext4", True),
        ({"hosts": {"one": []}}, "ext4", True),
        ({}, "nfs4", True),
        ({}, "ext4", False),
        ({"hosts": {"two": ["gfx1030"]}}, "nfs4", False),
    ],
)
def test_a_host_that_finds_it_working_lists_itself_where_it_may_be_shared(m, fields, disk, lists_itself):
    kinds = {"/": "ext4", "/srv": disk, "/srv/v": "nfs"}
    m.file("/proc/self/mountinfo", "".join(f"2 1 0:3 / {at} rw - {kind} a rw\n" for at, kind in kinds.items()))
    made = plan(receipt(m.gpus("gfx1030"), **fields))["environments"]
    assert [(each["host"], each["installs"], each["remove"]) for each in made] == [("two", [], [])] * lists_itself


def test_a_host_without_a_gpu_is_not_listed(m):
    variables = {"rocm_tensile_targets": "gfx1030"}
    assert plan(receipt(m.gpus(), created=True), variables=variables)["environments"] == []


def test_a_host_takes_itself_out_of_one_that_the_role_did_not_make(m):
    assert len(plan(receipt(m, hosts={"two": []}), variables=ABSENT)["environments"]) == 1
    assert plan(receipt(m, hosts={"one": []}), variables=ABSENT)["environments"] == []


def test_a_venv_that_another_host_has_begun_is_waited_for(machine):
    machine.gpus("gfx1030").rocm().python("3.12").file("/srv/venv/.gpulab-rocm.lock").path(SITE).mkdir(parents=True)
    assert json.dumps(plan(machine)["environments"]).count('"seen": "missing"') == 1


@pytest.mark.parametrize(
    ("hosts", "stays"), [({"one": ["gfx1031"]}, True), ({"one": ["gfx1030"], "two": ["gfx1031"]}, False)]
)
@pytest.mark.parametrize("declared", [[{"path": "/srv/venv"}], []])
def test_uninstall_leaves_the_tensile_files_that_another_host_needs(m, hosts, stays, declared):
    m.ask(workloads=[], discover=False)
    receipt(m.gpus("gfx1031"), hosts=hosts).record(tensile={f"{SITE}/torch/lib/rocblas/library/gfx1031": {}})
    planned = m.plan("tensile", rocm_tensile_state="absent", rocm_python_environments=declared)
    assert (bool(planned["folders"]), bool(planned["notes"])) == (not stays, stays)


@pytest.mark.parametrize(
    ("asked", "holders"),
    [
        ({"one": [], "two": ["a job of its own"]}, []),
        ({"one": ["train (pid 7) of ada"]}, ["train (pid 7) of ada on one"]),
        ({"one": [], "unlisted": ["Slurm job 3"]}, ["Slurm job 3 on unlisted"]),
        ({}, ["whatever runs on one, which shares it and is not in this batch"]),
    ],
)
def test_another_host_counts_as_idle_only_if_it_said_so(asked, holders):
    assert python_sharing.holders_elsewhere(Receipt(hosts={"one": [], "two": []}), "two", asked) == holders


@pytest.mark.parametrize(("hosts", "shared"), [({"one": []}, ["/srv/venv"]), ({"two": ["gfx1030"]}, [])])
def test_a_host_is_asked_whether_it_is_busy_only_for_an_environment_that_may_be_shared(m, hosts, shared):
    assert plan(receipt(m.gpus("gfx1030"), hosts=hosts))["shared"] == shared
