"""After site.yml."""

import csv

import pytest

from lab.dispatch import blas


@pytest.mark.parametrize(
    ("name", "user", "kernel"),
    [("rx6700xt", "student", "tuned"), ("laptop", "root", "tuned"), ("rx480", "root", "generic")],
)
def test_a_new_login_shell_dispatches_sgemm_and_saxpy(lab, name, user, kernel):
    found = blas(lab.hosts[name], "sgemm saxpy", user, prefix="env -i KFDSIM_LOG=- bash -lc '\"$@\"' -")
    assert found.status == 0, found.output
    assert found.gemm == [kernel]
    assert found.saxpy


def test_the_added_files_serve_without_the_override(lab):
    found = blas(lab.hosts["rx6700xt"], "sgemm", prefix="env -u HSA_OVERRIDE_GFX_VERSION")
    assert found.gemm == ["tuned"]
    assert {each.mach for each in found.dispatches} == {0x37}


def test_only_the_laptop_gets_a_mask_and_needs_a_reboot(inspect, lab, report):
    assert "options amdgpu ppfeaturemask=0xfff73fff\n" in inspect("laptop").check_output("cat /etc/modprobe.d/*") + "\n"
    masks = {name: host["rocm"]["driver"]["ppfeaturemask"]["configured"] for name, host in report.items()}
    assert masks == {"laptop": "0xfff73fff", "rx6700xt": None, "rx480": None}
    with (lab.folder / "report/report.csv").open(encoding="utf-8-sig") as table:
        assert [row["host"] for row in csv.DictReader(table) if row["reboot_required"]] == ["laptop"]


@pytest.mark.parametrize(("name", "result"), [("rx6700xt", "correct"), ("laptop", "launched"), ("rx480", "launched")])
def test_every_stage_is_correct_where_code_is_executed_and_launched_elsewhere(report, name, result):
    stages = report[name]["smoke"]["gpus"][0]["stages"]
    assert {stage: each["result"] for stage, each in stages.items()} == dict.fromkeys(
        ("kernel", "sgemm", "saxpy"), result
    )


def test_the_rx6700xt_meets_the_default_requirement(lab):
    assert "rocm_smoke_test_require" not in lab.hosts["rx6700xt"].variables


def test_the_findings_have_cleared(report):
    found = {name: [each["id"] for each in host["rocm"]["findings"]] for name, host in report.items()}
    assert found == {"rx6700xt": [], "rx480": [], "laptop": ["ppfeaturemask_pending", "installs_multiple"]}


def test_the_leftover_and_its_link_are_one_inactive_install(report):
    installs = [(each["path"], each["aliases"], each["active"]) for each in report["laptop"]["rocm"]["installs"]]
    assert installs == [("/opt/rocm-5.5.0", ["/opt/rocm"], False), ("/usr", [], True)]
