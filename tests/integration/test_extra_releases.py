"""Two of AMD's releases over a term, with real rocBLAS. The tests share one host, and each goes on from the last."""

import json

import pytest

from integration.conftest import NAME
from integration.mirrors import OUR_FILES, package_names
from integration.real_releases import NEW, OLD, SDK_IMAGE, WITHOUT_AN_SDK, sgemm
from lab.control import report
from lab.hardware import Card
from lab.hosts import Lab, Machine

pytestmark = pytest.mark.everyday


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-extras")
    try:
        lab.down()
        lab.start(Machine("node", SDK_IMAGE, [Card("gfx1031")], WITHOUT_AN_SDK, {"rocm_sdk_source": "amd"}))
        yield lab
    finally:
        lab.down()


@pytest.fixture(scope="module")
def host(lab):
    return lab.hosts["node"]


@pytest.fixture(scope="module")
def play(lab, typed, real_releases):
    def run(playbook, *arguments, **options):
        named = {f"rocm_sdk_{name}": value for name, value in options.items()}
        variables = json.dumps({**real_releases, "rocm_runtime_users": ["student"], "rocm_sdk_hold": True, **named})
        return typed("ansible-playbook", "-i", lab.inventory, f"gpulab.rocm.{playbook}", "-e", variables, *arguments)

    return run


def linked(host):
    return host.sh("readlink -f /opt/rocm").strip()


def recorded(host):
    return json.loads(host.sh("cat /var/lib/gpulab-rocm/state.json")).get("extra_versions")


def results(lab):
    return {each["version"]: each["result"] for each in report(lab)["node"]["smoke"]["releases"]}


def test_check_mode_shows_both_and_changes_nothing(host, play):
    run = play("site", "--check", "--diff", version=OLD, extra_versions=[NEW]).ok()
    assert {f"+rocblas{OLD}", f"+rocblas{NEW}", f"extra releases: {NEW}"} <= set(run.output.splitlines())
    assert host.sh(OUR_FILES) == ""


def test_one_that_the_server_lacks_stops_the_main_one_too(host, play):
    before = package_names(host)
    run = play("site", version=OLD, extra_versions=["7.2.3"], hold=False)
    assert "rocm_sdk_extra_versions: ROCm 7.2.3 from AMD: there is no repository" in run.text
    assert f"these repositories for this system: {OLD}, {NEW}." in run.text
    assert (run.status, package_names(host), host.sh(OUR_FILES)) == (2, before, "")


def test_a_newer_one_is_installed_recorded_held_and_tested_and_leaves_the_link(lab, host, play):
    play("site", version=OLD, extra_versions=[NEW]).ok()
    assert (linked(host), recorded(host), results(lab)) == (f"/opt/rocm-{OLD}", [NEW], {NEW: "launched"})
    assert {f"rocblas{OLD}", f"rocblas{NEW}"} <= set(host.sh("apt-mark showhold").split())


@pytest.mark.parametrize("version", [OLD, NEW])
def test_each_has_tensile_files_and_dispatches_without_the_override(host, version):
    assert host.sh(f"ls /opt/rocm-{version}/lib/rocblas/library/gfx1031")
    assert sgemm(host, f"/opt/rocm-{version}/lib env -u HSA_OVERRIDE_GFX_VERSION")


def test_the_extra_ones_smoke_test_is_linked_with_its_own_rocblas(lab, host):
    command = report(lab)["node"]["smoke"]["releases"][0]["command"]
    program = host.sh(f"ls /var/cache/gpulab-rocm/smoke/*/extra-rocm-{NEW}-*").strip()
    traced = host.sh(command.replace(program, f"LD_TRACE_LOADED_OBJECTS=1 {program}").removeprefix("sudo "))
    assert f"=> /opt/rocm-{NEW}/lib/librocblas.so" in traced


def test_a_second_run_changes_nothing_and_remove_others_spares_it(lab, host, play):
    assert play("site", extra_versions=f"v{NEW}, {NEW}", remove_others=True).ok().changed == 0
    fixes = [each["fix"] for each in report(lab)["node"]["rocm"]["findings"]]
    assert [fix for fix in fixes if "remove" in fix.lower()] == []


def test_an_upgrade_keeps_the_old_one_that_is_listed(lab, host, play):
    play("upgrade", version=NEW, extra_versions=[OLD], remove_others=True).ok()
    assert (linked(host), recorded(host), results(lab)) == (f"/opt/rocm-{NEW}", [OLD, NEW], {OLD: "launched"})


def test_a_broken_one_fails_the_host_by_its_name(lab, host, play):
    # Emptied, since a file that is cut short crashes the runtime only in some runs.
    host.sh(f"truncate -s 0 /opt/rocm-{OLD}/lib/rocblas/library/*gfx1030*co")
    run = play("site", "--tags=rocm_smoke_test")
    assert (run.status, results(lab)) == (2, {OLD: "failed"})
    assert f"The extra release /opt/rocm-{OLD} is `failed`" in run.text


def test_off_the_list_it_stays_and_is_not_tested(lab, host, play):
    run = play("site").ok()
    assert f"ROCm {OLD} is no longer in rocm_sdk_extra_versions, and stays installed." in run.text
    assert (recorded(host), results(lab), f"rocblas{OLD}" in package_names(host)) == (None, {}, True)


def test_uninstall_removes_both(host, play):
    play("uninstall", extra_versions=[OLD], state="absent").ok()
    assert (host.sh("ls -A /opt 2>/dev/null || true"), host.sh(OUR_FILES), host.sh("apt-mark showhold")) == ("", "", "")
