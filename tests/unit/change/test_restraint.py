"""Root grants, runs and restarts no more than it was asked to."""

import grp
import os

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.runtime import acl, cdi, environment, group_access
from ansible_collections.gpulab.rocm.plugins.module_utils._change.runtime.environment import Wanted
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused

from unit.stand_ins import calls, tool

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="root runs only programs that no other account owns")

GROUPS = {"root": 0, "video": 44, "render": 993}


@pytest.fixture
def host(machine, monkeypatch):
    """ada is in video already, and in render from the time that gpasswd adds her."""
    members = {"root": [], "video": ["ada"], "render": ["ada"]}
    monkeypatch.setattr(grp, "getgrnam", lambda name: grp.struct_group((name, "x", GROUPS[name], members[name])))
    machine.file("/etc/passwd", "ada:x:54321:54321::/home/ada:/bin/bash\n").file("/etc/group", "video:x:44:ada\n")
    return tool(machine, "gpasswd")


def test_nobody_is_put_in_roots_group(host):
    environment.ensure(host.changes(), Wanted({}, users=["ada"], groups=["root", "render"]), True)
    assert calls(host) == ["gpasswd --add ada render"]


def test_an_account_leaves_only_the_groups_that_we_put_it_in(host):
    environment.ensure(host.changes(), Wanted({}, users=["ada"], groups=["video", "render"]), True)
    environment.ensure(host.changes(), Wanted({}), False)
    assert [call for call in calls(host) if "--delete" in call] == ["gpasswd --delete ada render"]


@pytest.mark.parametrize("consent", [False, True])
def test_a_service_is_restarted_only_with_consent(machine, consent):
    tool(machine, "systemctl").file("/run/systemd/system/other.service").unit("ollama")
    environment.ensure(machine.changes(), Wanted({"A": "1"}, services=["ollama"], restart_services=consent), True)
    assert ("systemctl try-restart -- ollama.service" in calls(machine)) == consent


@pytest.mark.parametrize("value", ["$(id)", "`id`", "$HOME", 'a"b', "a\\", "a\nB=1"])
def test_a_value_that_a_login_shell_would_interpret_is_refused(machine, value):
    with pytest.raises(Refused, match="cannot be written"):
        environment.ensure(machine.changes(), Wanted({"A": value}), True)


@needs_root
@pytest.mark.parametrize(("mode", "expected"), [(0o755, ["podman --version"]), (0o777, [])])
def test_an_engine_that_anyone_can_alter_is_not_asked_for_its_version(machine, mode, expected):
    tool(machine, "podman").path("/usr/sbin/podman").chmod(mode)
    cdi.provide(machine.changes(), [])
    assert calls(machine) == expected


def test_admitting_a_group_opens_a_device_to_no_one_else(machine):
    device = machine.file("/dev/kfd", mode=0o660).path("/dev/kfd")
    acl.admit(device, [4242])
    assert device.stat().st_mode & 0o777 == 0o660


@needs_root
def test_a_group_gets_back_the_access_that_the_admin_had_given_it(machine):
    device, read_only = machine.gpus("gfx1030").file("/etc/group", "class:x:4242:\n").path("/dev/kfd"), 4
    acl.restore(device, 4242, read_only)
    for groups in (["class"], []):
        changes = machine.changes()
        group_access.ensure(changes, group_access.decide(changes, groups, exclusive=True))
    assert acl.given_to(device, 4242) == read_only
