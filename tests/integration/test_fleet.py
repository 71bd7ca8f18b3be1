"""The playbooks on a fleet where things go wrong, and the collection installed elsewhere."""

import json
import shutil

import pytest

from integration.conftest import NAME
from lab import conda
from lab.control import ansible, facts, module, play, report
from lab.hardware import Card
from lab.hosts import Host, Lab, Machine, free_port
from lab.podman import PROJECT, WORK
from unit import binaries
from unit.machine import Machine as Tree

FREE = {"ANSIBLE_STRATEGY": "free"}


@pytest.fixture(scope="module")
def fleet():
    lab = Lab(f"{NAME}-fleet")
    try:
        lab.add(Host("gone", free_port()))
        lab.start(Machine("wrong", "trixie-sdk", [Card("gfx1010")], variables={"rocm_runtime_override": "10.3.0"}))
        lab.start(Machine("good", "trixie-sdk", [Card("gfx1030")]))
        lab.start(Machine("login", "trixie"))
        yield lab
    finally:
        lab.down()


@pytest.fixture
def states(fleet):
    shutil.rmtree(fleet.folder / "report", ignore_errors=True)
    return lambda: {name: host["status"] for name, host in report(fleet).items()}


@pytest.mark.parametrize(
    ("variables", "environment"),
    [
        ({}, {}),
        ({"rocm_serial": 1, "rocm_max_failures": 1}, {}),
        pytest.param({"rocm_max_failures": 0}, FREE, marks=pytest.mark.slow),
    ],
    ids=["plain", "serial", "free"],
)
def test_one_bad_host_stops_neither_its_batch_nor_a_rollout_that_allows_it(fleet, states, variables, environment):
    run = play(fleet, "site.yml", environment=environment, **variables)
    assert (run.status, run.output.count("TOP FINDING")) == (2, 1)
    assert states() == {"gone": "unreachable", "wrong": "failed", "good": "ok", "login": "ok"}
    assert report(fleet)["good"]["smoke"]["result"] == "launched"
    for name in ("wrong", "login"):
        assert fleet.hosts[name].sh("find /etc /var -name '*gpulab*'") == ""


@pytest.mark.parametrize(
    ("limit", "variables", "expected"),
    [
        ("all", {"rocm_serial": 1}, {"gone": "unreachable", "wrong": "failed", "good": "left", "login": "left"}),
        ("gone,login", {"rocm_serial": 1, "rocm_max_failures": 0}, {"gone": "unreachable", "login": "ok"}),
        ("!gone", {"rocm_serial": 2}, {"wrong": "failed", "good": "ok", "login": "ok"}),
        ("!gone", {"rocm_serial": 2, "rocm_max_failures": 0}, {"wrong": "failed", "good": "ok", "login": "left"}),
    ],
)
def test_a_failure_stops_the_later_batches(fleet, states, limit, variables, expected):
    play(fleet, "gpulab.rocm.uninstall", "--limit=good", "--tags=rocm_runtime").ok()
    run = play(fleet, "site.yml", "--tags=rocm_runtime", "--limit", limit, **variables)
    assert (run.status, states()) == (2, expected)
    assert (fleet.hosts["good"].ssh("test -e /usr/local/bin/gpulab-rocm").returncode == 0) == (
        expected.get("good") == "ok"
    )


def test_uninstall_goes_on_after_a_host_that_is_down_and_stops_after_one_that_fails(fleet):
    def is_set_up():
        return fleet.hosts["good"].ssh("test -e /usr/local/bin/gpulab-rocm").returncode == 0

    uninstall = ("gpulab.rocm.uninstall", "--tags=rocm_runtime", "-e", "rocm_serial=1")
    play(fleet, "site.yml", "--tags=rocm_runtime", "--limit=good").ok()
    fleet.hosts["wrong"].sh("mkdir /var/lib/gpulab-rocm; echo torn > /var/lib/gpulab-rocm/state.json")
    run = play(fleet, *uninstall)
    fleet.hosts["wrong"].sh("rm -r /var/lib/gpulab-rocm")
    assert (run.status, "It was left as it is" in run.text, is_set_up()) == (2, True, True)
    assert (play(fleet, *uninstall).status, is_set_up()) == (2, False)


def test_a_partial_look_puts_no_empty_list_into_the_fact_cache(fleet, tmp_path):
    cache = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path)}
    on_one = ("ansible", "good", "-i", fleet.inventory)
    ansible(*on_one, "-m", "gpulab.rocm.rocm_facts", "-a", "gather_subset=min", **cache).ok()
    ansible(*on_one, "-m", "assert", "-a", '{"that": "ansible_facts.rocm.installs is none"}', **cache).ok()


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ("gone,wrong", {"gone": "unreachable", "wrong": "failed"}),
        ("gone", {"gone": "unreachable"}),
        ("login", {"login": "ok"}),
    ],
)
def test_the_report_is_written_under_limit_and_when_all_fail(fleet, states, limit, expected):
    play(fleet, "site.yml", "--limit", limit)
    assert states() == expected


@pytest.mark.parametrize(
    ("variables", "why"),
    [
        ({"rocm_runtime_services": "olama"}, "no systemd unit olama.service"),
        ({"rocm_sdk_local_packages": "/gone.deb"}, "no /gone.deb on the controller"),
        ({"rocm_tensile_packs": [{"gfx": "gfx906", "src": "gone.zip"}]}, "no gone.zip on the controller"),
        ({"rocm_tensile_packs": [{"gfx": "gfx906", "src": "http://127.0.0.1:9/p", "checksum": "1"}]}, "is not sha256"),
    ],
)
def test_what_a_later_role_would_refuse_stops_the_first(fleet, variables, why):
    run = play(fleet, "site.yml", "--limit=good", rocm_driver_features_off="ulv", **variables)
    assert (run.status, run.changed, why in run.text) == (2, 0, True)


def test_a_host_lost_halfway(lab, start):
    host = start("trixie-sdk", "gfx1030")
    host.sh(
        "printf '#!/bin/sh\\nrm /etc/ssh/lab_keys; pkill sshd-session' > /usr/local/sbin/gpasswd; chmod +x /usr/local/sbin/gpasswd"
    )
    assert play(lab, "site.yml", rocm_runtime_users="student", rocm_serial=1).status == 2
    assert report(lab)["node"]["status"] == "unreachable"


def test_consent_reboots_no_host_that_shares_the_controllers_kernel(lab, start):
    start("trixie", "gfx90c")
    run = play(lab, "site.yml", "--tags=rocm_driver", rocm_driver_reboot=True).ok()
    assert "was not rebooted" in run.text
    assert "(reboot required)" in run.text


@pytest.mark.slow
def test_tags_and_a_fact_cache(fleet, tmp_path):
    cache, host = (
        {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path)},
        fleet.hosts["good"],
    )
    play(fleet, "gpulab.rocm.uninstall", "--limit=good", environment=cache).ok()
    play(fleet, "site.yml", "--limit=good", "--tags=rocm_runtime", environment=cache).ok()
    assert host.sh("printenv GPU_TARGETS; ls /var/cache | grep -c gpulab || true").split() == ["gfx1030", "0"]
    fleet.swap_cards(host, [Card("gfx1100")])
    play(fleet, "site.yml", "--limit=good", "--tags=rocm_runtime", environment=cache).ok()
    fleet.swap_cards(host, [Card("gfx1030")])
    assert host.sh("printenv GPU_TARGETS").strip() == "gfx1100"


def test_doctor_needs_no_root_changes_nothing_and_can_fail(fleet):
    arguments, host = ("gpulab.rocm.doctor", "--limit=good,login"), fleet.hosts["good"]
    host.sh("touch /tmp/before")
    run = play(
        fleet,
        *arguments,
        ansible_user="student",
        rocm_report_fail_no="error",
        rocm_report_query="hosts[?rocm.verdict=='blocked'].name",
    ).ok()
    assert '[ "good" ]' in run.text
    assert "The nearest is rocm_report_fail_on" in run.text
    assert (run.changed, host.sh("find /etc /opt /usr /var/lib /var/cache -newer /tmp/before")) == (0, "")
    assert play(fleet, *arguments, ansible_user="student", rocm_report_fail_on="error").status == 2
    play(fleet, *arguments, rocm_report_fail_on="warning").ok()


def test_groups_for_later_plays_and_text_that_stays_text(fleet, tmp_path):
    fleet.hosts["wrong"].sh("echo 'HSA_OVERRIDE_GFX_VERSION={{ 6 * 7 }}' > /etc/environment")
    later = {
        "hosts": "rocm_gfx1010:&rocm_verdict_blocked",
        "gather_facts": False,
        "tasks": [{"debug": {"msg": "{{ inventory_hostname }} has {{ ansible_facts.rocm.environment[0].value }}"}}],
    }
    (tmp_path / "p.yml").write_text(json.dumps([{"import_playbook": "gpulab.rocm.doctor"}, later]))
    run = play(fleet, tmp_path / "p.yml", "--limit=good,wrong")
    fleet.hosts["wrong"].sh(": > /etc/environment")
    assert "wrong has {{ 6 * 7 }}" in run.ok().text
    assert "{{ 6 * 7 }}" in report(fleet)["wrong"]["rocm"]["findings"][0]["message"]


def test_as_an_entry_of_facts_modules(fleet, tmp_path):
    (tmp_path / "p.yml").write_text(
        json.dumps(
            [
                {
                    "hosts": "good",
                    "gather_timeout": 120,  # the lab shares its cores
                    "tasks": [
                        {
                            "assert": {
                                "that": "ansible_facts.rocm.gpus[0].gfx == 'gfx1030' and ansible_facts.kernel is string"
                            }
                        }
                    ],
                }
            ]
        )
    )
    play(fleet, tmp_path / "p.yml", environment={"ANSIBLE_FACTS_MODULES": "smart,gpulab.rocm.rocm_facts"}).ok()


def test_on_python_3_8(lab, tmp_path, monkeypatch):
    """Only ansible-core 2.19 supports such a host, and .venv may hold a later one."""
    monkeypatch.setenv("LAB_ANSIBLE_BIN", str(WORK / "oldest/bin"))
    lab.add(Host("here", 0, {"ansible_connection": "local", "ansible_python_interpreter": str(conda.python("3.8"))}))
    library = binaries.elf(sections={".hip_fatbin": binaries.compressed(binaries.bundle(["gfx1030"]))})
    Tree(tmp_path).gpus("gfx1031").rocm().file("/opt/rocm-6.4.0/lib/librocblas.so.4", library)
    assert facts(lab, root=str(tmp_path))["installs"][0]["rocblas"]["kernel_targets"] == ["gfx1030"]
    added = module(lab, "tensile_library", "--check", path=f"{tmp_path}/opt/rocm-6.4.0/lib/rocblas/library", gfx="1031")
    assert (added["changed"], added["covers"]) == (True, "gemm")
    assert module(lab, "ppfeaturemask", "--check", value=1)["value"] == "0x00000001"
    assert module(lab, "runtime_environment", "--check", wanted={"variables": {"GPU_TARGETS": "gfx803"}})["changed"]
    assert module(lab, "smoke_test", "--check")["result"] == "skipped"
    assert facts(lab, root=str(tmp_path))["gpus"][0]["route"] == "override"


@pytest.mark.parametrize("way", ["tarball", pytest.param("git", marks=pytest.mark.slow)])
def test_installed_outside_the_checkout(fleet, tmp_path, way):
    source = f"git+file://{PROJECT}"
    if way == "tarball":
        ansible("ansible-galaxy", "collection", "build", "--output-path", tmp_path).ok()
        (source,) = tmp_path.glob("*.tar.gz")
    # Ansible also finds collections on PYTHONPATH, where the checkout is.
    elsewhere = {"cwd": tmp_path, "ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed"), "PYTHONPATH": ""}
    ansible("ansible-galaxy", "collection", "install", "--no-deps", source, **elsewhere).ok()
    assert (tmp_path / "installed/ansible_collections/gpulab/rocm/MANIFEST.json").is_file()
    assert (
        "launched"
        in ansible("ansible-playbook", "-i", fleet.inventory, "--limit=good", "gpulab.rocm.site", **elsewhere)
        .ok()
        .output
    )
    assert (
        '"gfx": "gfx1030"'
        in ansible("ansible", "all", "-i", fleet.inventory, "--limit=good", "-m", "gpulab.rocm.rocm_facts", **elsewhere)
        .ok()
        .output
    )
