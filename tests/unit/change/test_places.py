"""The command, its hooks, Slurm's files, the CDI spec and the groups' access, as changes to a host."""

import json
import os
import subprocess
import sys

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.runtime import acl, environment, runtime
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused

from unit.machine import STATE

pytestmark = pytest.mark.sweep

V = "HSA_OVERRIDE_GFX_VERSION"
COMMAND, SPEC, RULES = (
    "/usr/local/bin/gpulab-rocm",
    "/etc/cdi/gpulab-rocm.json",
    "/etc/udev/rules.d/99-gpulab-rocm.rules",
)
PROLOG, APT = "/etc/gpulab-rocm/slurm-task-prolog", "/etc/apt/apt.conf.d/90gpulab-rocm"
MANAGERS = dict.fromkeys(["apt-get", "dnf5", "zypper", "pacman", "podman"], "")


@pytest.fixture
def host(machine):
    machine.gpus("gfx1031").rocm().files("/usr/bin", MANAGERS).file("/usr/lib/python3.9/site-packages/dnf/__init__.py")
    machine.file("/etc/profile.d/other.sh").file("/etc/group", "class:x:4242:\ndomain users:x:4343:\n")
    return machine.file("/usr/sbin/slurmd").file("/etc/slurm/slurm.conf")


def admitted(machine, path="/dev/kfd"):
    return [gid for gid in (4242, 4343, 4444) if acl.given_to(machine.path(path), gid) == acl.READ_WRITE]


def test_all_of_it_is_true_in_check_mode_idempotent_and_removable(host):
    before = host.snapshot()
    planned = host.serve(check_mode=True, rocm_runtime_groups="class").served
    assert (host.snapshot(), admitted(host)) == (before, [])
    assert planned == host.serve(rocm_runtime_groups="class").served
    new = {f"/{path}" for path, content in host.snapshot().items() if content and path not in before}
    recorded = {each for each in host.facts().record.placed if not each.endswith("/")}
    assert (len(recorded), new - recorded) == (11, {STATE, "/etc/environment", "/etc/profile.d/gpulab-rocm.sh"})
    assert not host.serve(rocm_runtime_groups="class").served["changed"]

    served = host.snapshot()
    planned = host.serve(check_mode=True, rocm_runtime_state="absent").served
    assert (host.snapshot(), planned) == (served, host.serve(rocm_runtime_state="absent").served)
    assert (host.snapshot(), os.listxattr(host.path("/dev/kfd"))) == (before, [])


@pytest.mark.parametrize(
    "drift",
    [
        lambda m: m.file(COMMAND, "#!/bin/sh\n"),
        lambda m: m.path(COMMAND).chmod(0o4755),
        lambda m: m.path(PROLOG).chmod(0o644),
        lambda m: m.link(COMMAND, "/usr/bin/pacman"),
        lambda m: m.remove(APT),
    ],
)
def test_drift_is_repaired(host, drift):
    def state():
        modes = [host.path(each).lstat().st_mode for each in (COMMAND, PROLOG)]
        return (
            modes,
            host.path(APT).exists(),
            host.path("/usr/bin/pacman").read_text(),
            host.path(COMMAND).read_bytes()[:30],
        )

    host.serve()
    before = state()
    drift(host)
    assert (host.serve().served["changed"], state(), host.serve().served["changed"]) == (True, before, False)


def test_the_code_is_asked_for_before_any_change_and_checked(host):
    before, places = host.snapshot(), runtime.Places(command=True, command_source="0" * 64)
    assert runtime.ensure(host.changes(), environment.Wanted({"A": "1"}), places, True)["command_needed"]
    with pytest.raises(Refused, match="not what the controller sent"):
        runtime.ensure(host.changes(), environment.Wanted({"A": "1"}), places._replace(command_archive=__file__), True)
    assert host.snapshot() == before


def test_root_is_not_made_to_run_a_command_that_others_can_replace(host):
    host.serve().path("/usr/local/bin").chmod(0o777)
    assert host.serve().served["changed"]
    assert (host.path(COMMAND).exists(), host.path(APT).exists()) == (True, False)


@pytest.mark.parametrize(
    ("variables", "why"),
    [
        ({"rocm_runtime_slurm": "atuo"}, "not auto, true or false"),
        ({"rocm_runtime_cdi": [1]}, "not auto, true or false"),
        ({"rocm_runtime_slurm": True, "rocm_runtime_command": False}, "needs rocm_runtime_command"),
        ({"rocm_runtime_groups": "clas"}, "no group"),
        ({"rocm_runtime_groups": "9999999999"}, "not the number of a group"),
    ],
)
def test_bad_input_changes_nothing(host, variables, why):
    before = host.snapshot()
    with pytest.raises(Refused, match=why):
        host.serve(**variables)
    assert host.snapshot() == before


@pytest.mark.parametrize("typed", [False, "no", " False ", "off", 0])
def test_each_place_can_be_turned_off_again(host, typed):
    host.serve().serve(rocm_runtime_slurm=typed, rocm_runtime_cdi=typed, rocm_runtime_command=False)
    assert (host.facts().record.placed, host.path("/etc/gpulab-rocm").exists()) == ((), False)


def test_a_slurm_node_without_a_gpu_gets_the_prolog_alone_which_stays_while_it_is_named(host):
    assert host.gpus().serve().serve().facts().record.placed == [
        "/etc/gpulab-rocm/",
        "/etc/gpulab-rocm/slurm-gres.conf",
        PROLOG,
    ]
    host.file("/etc/slurm/slurm.conf", f"TaskProlog={PROLOG}").serve(rocm_runtime_state="absent")
    assert os.listdir(host.path("/etc/gpulab-rocm")) == ["slurm-task-prolog"]
    assert host.file("/etc/slurm/slurm.conf").serve(rocm_runtime_state="absent").facts().managed == {}


def spec(machine, **variables):
    return json.loads(machine.serve(**variables).path(SPEC).read_text())


@pytest.mark.parametrize(
    ("engines", "version"),
    [
        ({"podman": "podman version 4.3.1"}, "0.5.0"),
        ({"podman": "podman version 5.4.2"}, "0.7.0"),
        ({"podman": "podman version 5.4.2", "dockerd": "Docker version 25.0.3, build f4"}, "0.5.0"),
        ({"podman": "podman version 5.4.2", "dockerd": "Docker version 20.10.24+dfsg1, build 5d"}, "0.7.0"),
        ({"podman": "broken"}, "0.5.0"),
    ],
)
def test_the_spec_is_one_that_every_engine_reads(host, engines, version):
    for name, says in engines.items():
        host.file(f"/usr/bin/{name}", f"#!/bin/sh\necho {says}\n", 0o755)
    found = spec(host.user("ada", True))
    assert (found["cdiVersion"], "additionalGids" in str(found)) == (version, version == "0.7.0")


def test_the_spec_suits_the_docker_of_a_snap_too(host):
    host.file("/usr/bin/podman", "#!/bin/sh\necho podman version 5.4.2\n", 0o755)
    host.file("/snap/bin/docker", "#!/bin/sh\necho Docker version 25.0.3\n", 0o755)
    assert spec(host.user("ada", True))["cdiVersion"] == "0.5.0"


def variables_by_device(found):
    return {each["name"]: each["containerEdits"].get("env") for each in found["devices"]}


def test_each_cdi_device_has_the_variables_for_its_own_gpus(host):
    found = spec(host.gpus("gfx1036", "gfx1100", "gfx1031"))
    with_variables = {"0": None, "1": [f"{V}=10.3.0"], "all": [f"{V}_2=10.3.0"]}
    assert variables_by_device(found) == {**with_variables, **{f"{name}-plain": None for name in with_variables}}
    assert found["devices"][1]["containerEdits"]["deviceNodes"] == [
        {"path": "/dev/kfd"},
        {"path": "/dev/dri/renderD130"},
    ]
    assert spec(host.gpus()) == found


@pytest.mark.parametrize(("gfx", "expected"), [("gfx1031", [f"{V}=10.3.0"]), ("gfx1201", None)])
def test_a_host_with_containers_and_no_rocm_goes_by_what_images_usually_lack(machine, gfx, expected):
    found = spec(machine.gpus(gfx).file("/usr/bin/podman"), rocm_sdk_source="none")
    in_the_facts = machine.facts(sdk_wanted=False).gpus[0].container.environment
    assert variables_by_device(found)["0"] == expected == ([f"{V}={each}" for each in in_the_facts.values()] or None)


def go_together(found, *names):
    """An engine cannot mount one thing inside another that is a file."""
    edits = [each["containerEdits"] for each in found["devices"] if each["name"] in names]
    paths = [mount["containerPath"] for each in edits for mount in each.get("mounts", [])]
    return not any(inner.startswith(f"{outer}/") for inner in paths for outer in paths)


def test_cdi_devices_do_not_go_together_where_one_override_would_reach_an_unlike_gpu(host):
    found = spec(host.gpus("gfx1100", "gfx1031", "gfx1032", "gfx1012"))
    refused = ["0 1", "1 3", "0 3", "0-plain 1", "1 all", "3 all-plain", "0 1 2"]
    allowed = ["0", "1", "3", "all", "1 2", "1 2-plain", "0 all", "0-plain 1-plain 3-plain"]
    assert [names for names in (*refused, *allowed) if go_together(found, *names.split())] == allowed


def test_a_container_gets_the_override_that_debians_own_runtime_does_without(machine):
    found = variables_by_device(spec(machine.gpus("gfx1100", "gfx1031").trixie().file("/usr/bin/podman")))
    assert [found[name] for name in ("0", "1", "all")] == [None, [f"{V}=10.3.0"], [f"{V}_2=10.3.0"]]
    assert machine.facts().gpus[1].container.environment == {V: "10.3.0"}
    assert variables_by_device(spec(machine, rocm_runtime_override="never"))["1"] is None


def test_a_dropped_group_keeps_its_access_unless_the_lists_are_exclusive(host):
    acl.admit(host.path("/dev/kfd"), [4343, 4444])
    host.serve(rocm_runtime_groups=["class", "domain users"]).serve()
    assert (admitted(host, "/dev/dri/renderD128"), "$devnode 4242 4343" in host.path(RULES).read_text()) == (
        [4242, 4343],
        True,
    )
    host.serve(rocm_runtime_exclusive=True)
    assert (admitted(host), admitted(host, "/dev/dri/renderD128"), host.path(RULES).exists()) == (
        [4343, 4444],
        [],
        False,
    )


def test_a_group_whose_directory_is_down_stays_and_one_with_a_new_number_loses_the_old(host):
    host.serve(rocm_runtime_groups="class").file("/etc/group").ask(groups=["class"])
    assert not host.serve(rocm_runtime_groups="class", rocm_runtime_exclusive=True).served["changed"]
    assert admitted(host.file("/etc/group", "class:x:4444:\n").serve(rocm_runtime_groups="class")) == [4444]


def test_no_one_else_gains_access_through_the_mask(host):
    acl.admit(host.user("ada", True).append("/etc/group", "class:x:4242:\n").path("/dev/kfd"), [4444])
    host.path("/dev/kfd").chmod(0o600)
    facts = host.serve(rocm_runtime_groups="class").facts()
    assert (admitted(host), facts.users[0].denied, facts.devices[0].mode) == ([4242], ["/dev/kfd"], "0600")
    assert host.serve(rocm_runtime_state="absent").path("/dev/kfd").stat().st_mode & 0o777 == 0o600


def test_the_script_that_udev_runs_stands_alone(host):
    script = host.serve(rocm_runtime_groups="class").gpus("gfx1031").path("/etc/gpulab-rocm/admit.py")
    subprocess.run([sys.executable, "-IS", script, host.path("/dev/kfd"), "4242", "4343"], check=True)
    assert admitted(host) == [4242, 4343]


@pytest.mark.parametrize(
    ("nodes", "prolog", "has_override"),
    [("node[1-3]", "", False), ("node[1-3]", f"TaskProlog={PROLOG}", True), ("node1", "", True)],
)
def test_no_login_gets_an_override_that_its_jobs_would_take_to_other_cards(machine, nodes, prolog, has_override):
    machine.gpus("gfx1031").rocm().file("/usr/sbin/slurmd").file("/proc/sys/kernel/hostname", "node1").file(PROLOG)
    machine.file("/etc/slurm/slurm.conf", f"NodeName=DEFAULT CPUs=2\nNodeName={nodes}\n{prolog}\n")
    planned = machine.plan("runtime")["arguments"]
    assert ("HSA_OVERRIDE_GFX_VERSION" in planned["variables"]) == has_override
    assert planned["choices"]["override"] == "auto", "the prolog is to give jobs theirs"
