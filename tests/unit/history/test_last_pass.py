"""The host's record of its last whole pass, and the changes that the facts and a failed smoke test list."""

import json
import os
import time
from pathlib import Path
from unittest import mock

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils import _history
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.history import suspects
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.history.hiding import HIDDEN
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.smoke import Stage
from ansible_collections.gpulab.rocm.plugins.module_utils._command import doctor
from ansible_collections.gpulab.rocm.plugins.module_utils._formats import times
from ansible_collections.gpulab.rocm.plugins.module_utils._model.history.snapshots import Listing
from ansible_collections.gpulab.rocm.plugins.module_utils._model.managed import PASSED_FILE
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import smoke_build, smoke_programs

from unit.history.hosts import BLAS, FIRMWARE, booted_into, differing, lab_host, upgraded, with_option
from unit.machine import FIRST, KERNEL
from unit.recorded import login, smoke_tested

sweep = pytest.mark.sweep
APP, THESIS = "/srv/app", "/home/ada/thesis"


@pytest.fixture
def host(machine):
    return lab_host(machine)


@pytest.fixture
def passed(host):
    smoke_tested(host, 9000)
    return host


def changes(machine):
    return differing(plain(machine.facts().recent_changes))


def record(machine):
    return machine.path(PASSED_FILE).read_text() if machine.path(PASSED_FILE).exists() else None


def with_program(machine, path, result="used_gpu", listings=None, **request):
    """A smoke test whose GPU passes. The program is judged, and only its run is made up."""

    def try_one(*_arguments):
        own, who = login(machine)
        judged = listings or _history.of_programs(own, doctor.examine(own, who, [path]))
        return smoke_programs.Tried(Stage(result, ""), listings=judged)

    with mock.patch.object(smoke_programs, "try_one", try_one):
        return smoke_tested(machine, 9000, programs=[{"command": path}], **request)


@sweep
def test_a_pass_is_kept_for_every_account_and_is_no_change(host):
    first, second = smoke_tested(host, 9000), smoke_tested(host, 9000)
    facts = host.facts()
    assert (facts.last_passed, facts.recent_changes) == (second["last_passed"], [])
    assert (json.loads(record(host))["schema"], host.path(PASSED_FILE).stat().st_mode & 0o777) == (1, 0o644)
    assert (first["changed"], second["trials_changed"], second["suspects"]) == (False, False, [])


CHANGES = {
    "kernel": (lambda m: booted_into(m, "6.14.0-2"), ("kernel", KERNEL, "6.14.0-2"), f"{KERNEL} is still installed"),
    "kernel, removed": (
        lambda m: booted_into(m, "6.14.0-2").remove(f"/boot/vmlinuz-{KERNEL}"),
        ("kernel", KERNEL, "6.14.0-2"),
        f"sudo apt-get install --allow-downgrades linux-image-{KERNEL}",
    ),
    "firmware's package": (
        lambda m: upgraded(m, "linux-firmware", "20251125"),
        ("package linux-firmware", "20240318", "20251125"),
        "and reboot: sudo apt-get install --allow-downgrades linux-firmware=20240318",
    ),
    "loaded firmware": (
        lambda m: m.file(FIRMWARE, "0x00000083\n"),
        (f"firmware mec of {FIRST}", "0x00000074", "0x00000083"),
        "earlier package of amdgpu's firmware",
    ),
    "driver": (lambda m: m.dkms(), ("driver amdgpu", "the kernel's own", "DKMS 6.10.5"), "rocm_driver_source: inbox"),
    "option": (
        lambda m: with_option(m, "runpm", 0, 0),
        ("option amdgpu.runpm", None, "0"),
        "Remove it in /etc/modprobe.d/mine.conf",
    ),
    "package": (
        lambda m: upgraded(m, "rocblas", "6.4.0.60400-48"),
        ("package rocblas", BLAS, "6.4.0.60400-48"),
        f"--allow-downgrades 'rocblas={BLAS}'",
    ),
    "release": (
        lambda m: m.rocm("6.4.1"),
        ("ROCm", "/opt/rocm-6.4.0", "/opt/rocm-6.4.1"),
        'still installed: set rocm_sdk_version: "6.4.0"',
    ),
    "variable": (lambda m: m.env(HSA_XNACK="1"), ("variable HSA_XNACK", None, "1"), "Remove it in /etc/environment"),
    "own variable": (
        lambda m: m.file("/home/ada/.bashrc", "export HSA_ENABLE_SDMA=0\n"),
        ("variable HSA_ENABLE_SDMA of user:ada", None, "0"),
        "Remove it in /home/ada/.bashrc",
    ),
}


@sweep
@pytest.mark.parametrize("name", CHANGES)
def test_each_kind_of_change_is_in_the_facts_and_ends_a_failed_test_with_its_way_back(passed, name):
    change, expected, way_back = CHANGES[name]
    assert changes(change(passed)) == [expected]
    result = smoke_tested(passed, "error")
    assert differing(result["recent_changes"]) == [expected]
    assert way_back in result["msg"].splitlines()[-1]
    assert "Suspects" in result["msg"].splitlines()[1]


@sweep
@pytest.mark.parametrize(
    "change",
    [
        lambda m: upgraded(m, "vim", "9.1"),
        lambda m: m.kernel("6.14.0-2").package("linux-image-6.14.0-2", "6.14.0-2.2"),
        lambda m: m.env(EDITOR="vim", GPU_TARGETS="gfx1030"),
        lambda m: m.remove("/var/lib/dpkg/status"),
        lambda m: m.remove(FIRMWARE),
        lambda m: m.file(FIRMWARE, "0x00000000\n"),
        lambda m: m.ask(subsets=["gpus"]),
        lambda m: m.ask(subsets=["driver"], users=[]),
        lambda m: m.program(APP, ["gfx1030"]),
        lambda m: m.file("/etc/environment", "#" * (20 << 20)),
    ],
)
def test_what_has_no_bearing_or_was_not_read_is_no_change(host, change):
    smoke_tested(host.env(HSA_XNACK="0").file("/home/ada/.bashrc", "export HSA_ENABLE_SDMA=0\n"), 9000)
    assert changes(change(host)) == []


@sweep
def test_what_was_not_read_at_the_pass_is_no_change(host):
    status = host.path("/var/lib/dpkg/status").read_text()
    smoke_tested(host.remove("/var/lib/dpkg/status").remove(FIRMWARE), 9000)
    assert changes(host.file("/var/lib/dpkg/status", status).file(FIRMWARE, "0x00000083")) == []


@sweep
def test_changes_raise_no_finding_and_the_next_pass_clears_them(passed):
    assert upgraded(passed, "linux-firmware", "20250101").ids() == []
    assert smoke_tested(passed, 9000)["trials_changed"]
    assert changes(passed) == []


@sweep
def test_a_failure_says_so_if_nothing_has_changed(passed):
    result = smoke_tested(passed, "error")
    assert result["msg"].endswith(
        f"Nothing that we record has changed since the smoke test last passed, at {result['last_passed']}."
    )


@sweep
def test_a_failure_of_rocblas_points_at_rocblas_and_one_of_every_stage_at_the_kernel(passed):
    booted_into(upgraded(upgraded(passed, "rocblas-dev", "7"), "rocblas", "7"), "6.14.0-2")
    in_blas, everywhere = smoke_tested(passed, "error"), smoke_tested(passed, "error", others="error")
    assert [each["what"] for each in in_blas["recent_changes"]] == ["package rocblas", "package rocblas-dev", "kernel"]
    assert everywhere["recent_changes"][0]["what"] == "kernel"


@sweep
def test_a_change_has_the_time_of_its_file_unless_that_is_older_than_the_pass(passed):
    edited = time.time() + 5
    os.utime(passed.env(HSA_XNACK="1").path("/etc/environment"), (edited, edited))
    assert passed.facts().recent_changes[0].when == times.written(edited)
    os.utime(passed.path("/etc/environment"), (1e9, 1e9))
    assert passed.facts().recent_changes[0].when is None


@sweep
def test_an_account_that_asks_about_itself_sees_only_what_differs_from_the_tested_login(host):
    smoke_tested(host.env(HSA_XNACK="0").file("/home/ada/.bashrc", "export HSA_ENABLE_SDMA=0\n"), 9000)
    own, who = login(host, HSA_XNACK="1", HSA_ENABLE_SDMA="0")
    found = doctor.examine(own, who, [], with_trials=True).recent_changes
    assert differing(plain(found)) == [("variable HSA_XNACK", "0", "1")]


NOT_WHOLE = {
    "failed": lambda m: smoke_tested(m, 9000, "error"),
    "busy": lambda m: smoke_tested(m, 9000, "busy"),
    "one GPU": lambda m: smoke_tested(m, 9000, gpus=[FIRST]),
    "check mode": lambda m: smoke_tested(m, 9000, 9000, check_mode=True),
    "below what is required": lambda m: smoke_tested(m, 9000, "untouched"),
}


@pytest.mark.parametrize("name", [pytest.param(name, marks=() if name == "failed" else sweep) for name in NOT_WHOLE])
def test_only_a_whole_pass_replaces_the_record(machine, name):
    machine.gpus("gfx1030", "gfx1030").user("ada", in_device_group=True).rocm()
    smoke_tested(machine, 9000, 9000)
    before = record(machine)
    NOT_WHOLE[name](machine.env(HSA_XNACK="0"))
    assert before
    assert record(machine) == before


@sweep
def test_a_test_that_was_only_built_is_no_pass(host):
    assert smoke_tested(host.file("/.dockerenv").remove("/dev/kfd"), require="built")["passed"]
    assert record(host) is None


@sweep
@pytest.mark.parametrize("result", ["failed", "no_gpu_work", "unknown"])
def test_a_program_that_does_not_pass_keeps_the_record_though_the_gpus_pass(host, result):
    with_program(host.program(APP, ["gfx1030"]), APP)
    before = record(host)
    with_program(upgraded(host, "rocblas", "7"), APP, result)
    assert (APP in before, record(host)) == (True, before)


@sweep
def test_a_task_that_tests_fewer_programs_keeps_the_record_and_the_role_does_not(host):
    with_program(host.program(APP, ["gfx1030"]), APP)
    smoke_tested(host, 9000, asker="task")
    assert APP in record(host)
    smoke_tested(host, 9000)
    assert APP not in record(host)


@sweep
def test_a_rebuilt_program_is_a_change(host):
    with_program(host.program(APP, ["gfx1030"]), APP)
    os.utime(host.program(APP, ["gfx1100"]).path(APP), (1e9, 1e9))
    found = with_program(host, APP, "failed")["recent_changes"]
    assert [each["what"] for each in found] == [f"file of {APP}", f"targets of {APP}"]


@sweep
def test_an_environment_in_a_home_is_compared_though_the_record_does_not_name_it(host):
    with_program(host.venv(THESIS).torch("2.5.1+rocm6.2", venv=THESIS), THESIS)
    assert ("thesis" in record(host), changes(host)) == (False, [])
    expected = (f"Python package torch of {THESIS}", "2.5.1+rocm6.2", "2.6.0+rocm6.2")
    assert changes(host.torch("2.6.0+rocm6.2", venv=THESIS)) == [expected]
    assert with_program(host, THESIS, "failed")["msg"].endswith(
        f"{THESIS}/bin/python -m pip install --extra-index-url https://download.pytorch.org/whl/rocm6.2/ torch==2.5.1+rocm6.2"
    )


@sweep
def test_a_damaged_file_does_not_hide_the_upgrade_that_brought_it(host):
    with_program(host.venv().wheel("numpy", "1.26.4").torch("2.5.1+rocm6.2"), "/srv/venv")
    site = "/srv/venv/lib/python3.12/site-packages"
    host.rocm("6.4.1").torch("2.6.0+rocm6.2").remove(f"{site}/numpy-1.26.4.dist-info")
    for path in (f"{site}/torch/lib/libtorch_hip.so", "/opt/rocm-6.4.1/lib/librocblas.so.4"):
        host.file(path, host.path(path).read_bytes()[:70])
    assert [what for what, _before, _after in changes(host)] == ["ROCm", "Python package torch of /srv/venv"]


def test_the_record_holds_no_secret(host):
    host.record(choices={"extra_variables": {"HF_TOKEN": "s3cr3t"}})
    own = "export ROCBLAS_TENSILE_LIBPATH=/home/ada/s3cr3t\nexport LLAMA_ARG_DEVICE=https://ada:s3cr3t@host\n"
    smoke_tested(host.file("/home/ada/.bashrc", own), 9000)
    assert ("s3cr3t" in record(host), changes(host)) == (False, [])


@sweep
def test_a_secret_that_has_changed_is_named_and_not_shown(host):
    smoke_tested(host.record(choices={"extra_variables": {"HF_TOKEN": "s3cr3t"}}), 9000)
    result = smoke_tested(host.record(choices={"extra_variables": {"HF_TOKEN": "s3cr3t2"}}), "error")
    assert differing(result["recent_changes"]) == [("variable HF_TOKEN", HIDDEN, HIDDEN)]
    assert "has another value. To go back: Give it its earlier value in rocm_runtime_variables" in result["msg"]


@sweep
@pytest.mark.parametrize("listing", [Listing("python", APP, {"torch": "9" * (2 << 20)}), Listing("kernel", "", {})])
def test_an_account_can_neither_fill_the_record_nor_speak_for_the_host(host, listing):
    with_program(host.program(APP, ["gfx1030"]), APP, listings=[listing])
    assert changes(booted_into(host, "6.14.0-2")) == [("kernel", KERNEL, "6.14.0-2")]


@sweep
@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        '{"schema": 2, "time": "2026-01-01T00:00:00Z", "listings": []}',
        '{"schema": 1, "time": "", "listings": []}',
    ],
)
def test_a_damaged_or_later_record_is_passed_over_and_replaced(host, text):
    facts = host.file(PASSED_FILE, text).facts()
    assert (facts.last_passed, facts.findings) == (None, [])
    assert smoke_tested(host, 9000)["last_passed"] == host.facts().last_passed


@sweep
def test_uninstall_removes_the_record(passed):
    smoke_build.remove(passed.changes(check_mode=True))
    assert record(passed)
    smoke_build.remove(passed.changes())
    assert not passed.path("/var/lib/gpulab-rocm").exists()


@sweep
@pytest.mark.parametrize("sample", sorted(Path(__file__).parents[1].glob("stored/*/passed.json")), ids=str)
def test_what_a_release_stored_stays_readable(host, sample):
    upgraded(host.file(PASSED_FILE, sample.read_text()), "rocblas", "7")
    assert ("package rocblas", BLAS, "7") in changes(host)


@sweep
def test_with_no_record_the_changes_come_from_the_package_log(host):
    assert (host.facts().recent_changes, "is not known" in smoke_tested(host, "error")["msg"]) == (None, True)
    day = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 2 * 86400))
    logged = ["upgrade rocblas:amd64 1 2", "upgrade vim:amd64 1 2", "install linux-image-6.14.0-2:amd64 <none> 6.14"]
    host.file("/var/log/dpkg.log", "".join(f"{day} 12:00:00 {line}\n" for line in logged))
    assert (host.facts().last_passed, changes(host)) == (None, [("package rocblas", "1", "2")])
    assert "No pass is on record" in smoke_tested(host, "error")["msg"]


@sweep
def test_the_facts_alone_give_the_suspects_and_do_not_say_whether_the_kernel_is_installed(passed):
    last = suspects.of_facts(booted_into(passed, "6.14.0-2").run({}).facts).lines()[-1]
    assert last.endswith(f"If {KERNEL} is still installed, reboot, and choose it in the boot menu.")


@sweep
def test_a_package_has_the_time_that_its_log_gives(passed):
    later = time.time() + 60  # the clock of files is coarser than that of the pass, and may be a little behind
    stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(later))
    upgraded(passed, "rocblas", "7").file("/var/log/dpkg.log", f"{stamp} upgrade rocblas:amd64 {BLAS} 7\n")
    os.utime(passed.path("/var/log/dpkg.log"), (later, later))
    assert passed.facts().recent_changes[0].when == f"{stamp.replace(' ', 'T')}Z"


@sweep
def test_an_upgrade_of_the_distributions_rocblas_is_one_change(machine):
    smoke_tested(machine.gpus("gfx1030").user("ada", in_device_group=True).trixie().file("/usr/bin/hipcc"), 9000)
    assert changes(upgraded(machine, "librocblas0", "5.7.0-1")) == [("package librocblas0", "5.5.1+dfsg-7", "5.7.0-1")]
