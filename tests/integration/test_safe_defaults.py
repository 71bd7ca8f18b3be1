"""One gfx803 host: what the smoke test's result says and proves, and a home that hangs."""

import json
import re

import pytest

from integration.conftest import NAME
from lab.control import module, play, report, tensile_path
from lab.dispatch import blas
from lab.hardware import Card
from lab.hosts import Lab, Machine

FOR_FUSE = ["--device=/dev/fuse", "--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined"]
RECORD = "/var/lib/gpulab-rocm/state.json"
ROLES = "--tags=rocm_tensile,rocm_smoke_test"


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-defaults")
    try:
        lab.start(Machine("node", "forky-sdk", [Card("gfx803")], podman_options=FOR_FUSE))
        yield lab
    finally:
        lab.down()


def test_passed_is_always_there_and_true_only_after_a_pass(lab):
    def step(name, check_mode=False, **variables):
        role = {"name": "gpulab.rocm.rocm_smoke_test"}
        show = {"debug": {"msg": name + "={{ rocm_smoke_test_result.passed }}"}}
        return [{"import_role": role, "vars": variables, "check_mode": check_mode}, show]

    tasks = [
        *step("real"),
        *step("check", check_mode=True),
        *step("no_gpu", rocm_ignore_gpus="gfx803"),
        *step("absent", rocm_smoke_test_state="absent"),
    ]
    (lab.folder / "own.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    shown = dict(re.findall(r"(\w+)=(True|False)", play(lab, lab.folder / "own.yml").ok().output))
    assert shown == {"real": "True", "check": "False", "no_gpu": "False", "absent": "False"}


def test_site_ends_beside_a_home_that_hangs(lab):
    host = lab.hosts["node"]
    server = "python3 /lab/guest/stalling.py /etc/skel /home/student read"
    host.sh(f"setsid {server} >/tmp/fuse 2>&1 </dev/null & echo $! > /tmp/fuse.pid")
    try:
        host.sh("timeout 20 sh -c 'until grep -q mounted /tmp/fuse; do sleep 0.1; done'")
        variables = {"rocm_runtime_users": "student", "rocm_smoke_test_state": "absent"}
        play(lab, "site.yml", "--tags=rocm_tensile", environment={"ANSIBLE_TASK_TIMEOUT": "120"}, **variables).ok()
    finally:
        host.sh(
            "kill $(cat /tmp/fuse.pid); python3", stdin="import ctypes; ctypes.CDLL(None).umount2(b'/home/student', 2)"
        )
    said = [each["message"] for each in report(lab)["node"]["rocm"]["findings"] if each["id"] == "probe_failed"]
    assert "the mount at /home/student does not answer" in said[0]
    assert blas(host, "sgemm").gemm == ["generic"]


def have_the_gpu_answer(host, verdict):
    """Nothing in the lab executes gfx803's code, so a script stands in for the built test."""
    script = f"#!/bin/sh\nif [ $1 = sgemm ]; then echo verdict {verdict}; else echo verdict correct; fi\n"
    host.sh("cat > $(ls /var/cache/gpulab-rocm/smoke/0/smoke-*)", stdin=script)


@pytest.mark.slow
def test_tuned_kernels_stay_from_a_correct_test_to_a_wrong_one(lab):
    host = lab.hosts["node"]
    module(lab, "smoke_test")
    have_the_gpu_answer(host, "correct")
    play(lab, "site.yml", ROLES, rocm_tensile_tuned="gfx803").ok()
    assert "tuned_kernels_suspect" not in str(report(lab)["node"]["rocm"]["findings"])
    assert (play(lab, "site.yml", ROLES).ok().changed, blas(host, "sgemm").gemm) == (0, ["tuned"])

    record = json.loads(host.sh(f"cat {RECORD}"))
    del record["smoke"]["proven"]  # as 1.2.0 left it, when only the report knew
    host.sh(f"cat > {RECORD}", stdin=json.dumps(record))
    play(lab, "site.yml", "--tags=rocm_tensile").ok()
    assert ("proven" in host.sh(f"cat {RECORD}"), blas(host, "sgemm").gemm) == (True, ["tuned"])

    have_the_gpu_answer(host, "wrong")
    failed = play(lab, "site.yml", ROLES)
    assert (failed.status, "Cause: tuned_kernels_suspect" in failed.text) == (2, True)
    play(lab, "site.yml", "--tags=rocm_tensile").ok()
    assert host.sh(f"ls -d {tensile_path(lab)}/gfx*").endswith("/gfx803\n")
