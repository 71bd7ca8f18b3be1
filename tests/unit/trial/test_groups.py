"""A host that lists only groups: the account that Ansible connects as stays out, and each group's access is tried."""

import os

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.session import Session
from ansible_collections.gpulab.rocm.plugins.module_utils._model.policy import Policy
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.places.accounts import User
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import smoke_groups, smoke_test
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import shared

CLASS = 4242
ANSIBLE = User("ansible", 54321, 54321, [54321], "/home/ansible", "/bin/sh")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can take on another id")


@pytest.mark.parametrize(
    ("variables", "judged"),
    [
        ({}, None),
        ({"rocm_runtime_groups": "class"}, []),
        ({"rocm_runtime_groups": ["class"], "rocm_runtime_users": ["ada"]}, ["ada"]),
    ],
)
def test_the_connecting_account_is_judged_and_admitted_only_where_no_one_is_listed(variables, judged):
    assert shared.facts_options(_variables.validate(variables)).get("users") == judged


@pytest.fixture
def host(machine, monkeypatch):
    """pytest's folders are closed to others, so the devices are reached from the tree's own top."""
    machine.gpus("gfx1030").rocm().file("/etc/group", f"class:x:{CLASS}:\n").ask(groups=["class"])
    monkeypatch.chdir(machine.root)
    monkeypatch.setattr(Host, "local", lambda _host, path: f".{path}")
    return machine


def admit_the_class(machine):
    for device in ("/dev/kfd", "/dev/dri/renderD128"):
        os.chown(machine.path(device), -1, CLASS)
    return machine


def tried(machine, check_mode=False):
    facts = machine.facts()
    return smoke_groups.try_one(Host(str(machine.root)), facts, facts.groups[0], 60, check_mode)


@as_root
def test_a_group_that_has_the_devices_opens_them(host):
    assert tried(admit_the_class(host)).result == "correct"


@as_root
def test_roots_own_rights_do_not_open_them_for_it(host):
    stage = tried(host)
    assert (stage.result, stage.finding.id) == ("failed", "device_access_denied")


@as_root
def test_it_finds_what_the_devices_modes_do_not_show(host):
    admit_the_class(host).path("/dev/dri").chmod(0o700)
    assert tried(host).reason.endswith("cannot open /dev/dri/renderD128 (EACCES).")


def test_check_mode_opens_nothing(host):
    assert tried(host, check_mode=True).result == "skipped"


@as_root
@pytest.mark.parametrize(("groups", "lent"), [([], "class"), ([CLASS], None)])
def test_a_group_is_lent_only_to_an_account_that_needs_it(host, groups, lent):
    group = smoke_groups.to_lend(Host(str(host.root)), admit_the_class(host).facts(), ANSIBLE._replace(groups=groups))
    assert (group and group.name) == lent


@as_root
@pytest.mark.parametrize(("named", "lent"), [(None, [CLASS]), ("ansible", [])])
def test_an_account_that_is_named_is_lent_nothing_since_it_would_run_the_groups_files(host, monkeypatch, named, lent):
    monkeypatch.setattr(Session, "_login_environment", lambda _session, _host: {})
    facts, wanted = admit_the_class(host).facts(), smoke_test.WantedTest("", Policy(), user=named)
    monkeypatch.setattr(smoke_test._Test, "_build", lambda _test: None)
    test = smoke_test._Test(host.changes(check_mode=True), wanted, facts, ANSIBLE)
    assert test.session.user.groups == [*ANSIBLE.groups, *lent]
    assert test._session_of(ANSIBLE).user == ANSIBLE
