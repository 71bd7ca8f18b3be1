"""`gpulab-rocm try` as a student, on each release of HIP. The simulated driver's count of dispatches is the judge."""

import json
import subprocess
import sys

import pytest

from integration.conftest import NAME
from lab.dispatch import LLAMA_BENCH, WRITE_MODEL, read_dispatches
from lab.hardware import Card, pci_address
from lab.hosts import Lab, Machine
from lab.podman import PROJECT

V = "HSA_OVERRIDE_GFX_VERSION"
BUILD = """
usermod -aG render student; useradd -m -p '*' outsider
cat > /srv/work.hip <<'END'
#include <hip/hip_runtime.h>
#include <string>
#include <unistd.h>
__global__ void own() {}
int main(int, char **arguments) {
    std::string task = arguments[1];
    void *memory;
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t ready;
    if (task == "second") hipSetDevice(1);
    hipMalloc(&memory, 1024);
    hipMemset(memory, 0, 1024);
    if (task == "graph") {
        hipStreamCreate(&stream);
        hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal);
        own<<<1, 1, 0, stream>>>();
        hipMemsetAsync(memory, 0, 8, stream);
        hipStreamEndCapture(stream, &graph);
        hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0);
        for (int round = 0; round < 3; round++) hipGraphLaunch(ready, stream);
    } else if (task != "fill") {
        own<<<1, 1>>>();
    }
    return hipGetLastError() || hipDeviceSynchronize() || (task == "serve" && pause());
}
END
cat > /srv/hide-shm <<'END'
#!/usr/bin/python3
import ctypes
raise SystemExit(ctypes.CDLL(None).mount(b"none", b"/dev/shm", b"tmpfs", 0, None))
END
chmod +x /srv/hide-shm
hipcc -w --offload-arch=gfx1030 /srv/work.hip -o /srv/work
"""
IMAGES = {"5": "trixie-sdk", "6": "forky-llama", "7": "experimental-sdk"}
HIPS = [pytest.param("5", marks=pytest.mark.slow), "6", pytest.param("7", marks=pytest.mark.slow)]


class Student:
    def __init__(self, lab, host):
        self.lab, self.host = lab, host

    def has(self, *cards):
        self.lab.swap_cards(self.host, [Card(each) for each in cards])
        return self

    def tries(self, words, variables="", user="student"):
        """The answer, and the program's own kernels that reached the GPU."""
        log = f"/tmp/dispatches-{user}"
        done = self.host.ssh(
            f"ulimit -c 0; : > {log}; KFDSIM_LOG={log} {variables} gpulab-rocm try --json {words}", user
        )
        assert done.stdout, done.stderr
        dispatches = read_dispatches(self.host.sh(f"cat {log}; ! ls -d /dev/shm/gpulab-rocm-* 2>/dev/null"))
        return json.loads(done.stdout), [each for each in dispatches if not each.kernel.startswith("__amd_rocclr_")]


@pytest.fixture(scope="module")
def student_on(tmp_path_factory):
    command = tmp_path_factory.mktemp("command") / "gpulab-rocm"
    subprocess.run([sys.executable, "-m", "tools.command", command], cwd=PROJECT, check=True)
    lab, mount = Lab(f"{NAME}-try"), f"--volume={command}:/usr/local/bin/gpulab-rocm:ro"

    def on(hip):
        if f"hip{hip}" not in lab.hosts:
            setup = BUILD + (WRITE_MODEL if hip == "6" else "")
            options = [mount, "--shm-size=1g", "--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined"]
            lab.start(Machine(f"hip{hip}", IMAGES[hip], [Card("gfx1030")], setup, podman_options=options))
        return Student(lab, lab.hosts[f"hip{hip}"])

    lab.down()
    yield on
    lab.down()


def first_cause(answer):
    return answer["result"], answer["causes"][0]["id"]


@pytest.mark.parametrize("hip", HIPS)
def test_a_grandchilds_kernels_count_with_each_replay_and_without_hips_own(student_on, hip):
    student = student_on(hip).has("gfx1030")
    answer, dispatches = student.tries("sh -c 'sh -c \"/srv/work graph; true\" >/dev/null 2>&1; true'")
    assert (answer["result"], answer["kernels"], len(dispatches)) == ("used_gpu", 3, 3)
    assert (answer["targets"], answer["counted_in_full"]) == (["gfx1030"], True)
    answer, dispatches = student.tries("/srv/work fill")
    assert (first_cause(answer), dispatches) == (("no_gpu_work", "gpu_not_chosen"), [])


@pytest.mark.parametrize("hip", HIPS)
def test_it_names_the_card_among_two_and_a_server_counts(student_on, hip):
    student = student_on(hip).has("gfx1031", "gfx1032")
    answer, [dispatch] = student.tries("/srv/work second", f"{V}=10.3.0")
    assert (answer["gpus"], answer["targets"], dispatch.device) == ([pci_address(1)], ["gfx1030"], "gfx1032")
    until_it_has_worked = "/srv/work serve & until grep -q own $KFDSIM_LOG; do sleep 0.1; done; kill -TERM $PPID; wait"
    answer, [dispatch] = student.tries(f"env ROCR_VISIBLE_DEVICES=1 sh -c '{until_it_has_worked}'", f"{V}=10.3.0")
    assert (answer["result"], answer["gpus"], dispatch.device) == ("used_gpu", [pci_address(1)], "gfx1032")
    assert student.host.ssh("grep -qx work /proc/[0-9]*/comm").returncode != 0


@pytest.mark.parametrize("hip", HIPS)
def test_a_silent_failure_is_explained_from_hips_log(student_on, hip):
    student = student_on(hip).has("gfx1100")
    answer, dispatches = student.tries("/srv/work once")
    assert (first_cause(answer), dispatches) == (("failed", "workload_no_code"), [])


def test_what_the_log_cannot_show_is_unknown(student_on):
    student = student_on("6").has("gfx1030")
    unlogged, dispatches = student.tries("env -u AMD_LOG_LEVEL /srv/work once")
    assert (unlogged["result"], len(dispatches)) == ("unknown", 1)
    assert student.tries("rocminfo")[0]["result"] == "unknown"
    sandboxed = "unshare --mount sh -c '/srv/hide-shm && sleep 0.5 && /srv/work once'"
    assert first_cause(student.tries(sandboxed, user="root")[0]) == ("unknown", "unseen_sandbox")


def test_a_child_may_change_its_account_and_an_unsafe_override_is_named(student_on):
    student = student_on("6").has("gfx1100")
    as_student = "setpriv --reuid=student --regid=student --init-groups env KFDSIM_LOG=/dev/null /srv/work once"
    answer, _dispatches = student.tries(as_student, f"{V}=10.3.0", "root")
    assert (answer["result"], answer["kernels"]) == ("used_gpu", 1)
    assert "different instruction sets" in answer["warnings"][0]


def test_llama_cpp_where_it_works_crashes_and_falls_back(student_on):
    student = student_on("6").has("gfx1031")
    answer, dispatches = student.tries(LLAMA_BENCH, f"{V}=10.3.0")
    assert (answer["result"], answer["kernels"], answer["targets"]) == ("used_gpu", len(dispatches), ["gfx1030"])
    assert (answer["causes"], answer["warnings"]) == ([], [])

    answer, dispatches = student.tries(LLAMA_BENCH)
    assert (answer["result"], answer["status"], answer["kernels"]) == ("failed", 134, len(dispatches))
    assert answer["causes"][0]["id"] in ("workload_no_code", "tensile_missing")

    for user, variables, cause in (
        ("outsider", f"{V}=10.3.0", "device_access_denied"),
        ("student", f"{V}=10.3.0 HIP_VISIBLE_DEVICES=5", "devices_hidden"),
        ("student", f"{V}=10.3", "override_invalid"),
    ):
        answer, dispatches = student.tries(LLAMA_BENCH, variables, user)
        assert (first_cause(answer), answer["status"], dispatches) == (("no_gpu_work", cause), 0, [])


def test_the_search_cures_llama_cpp_with_no_override(student_on):
    student = student_on("6").has("gfx1031")
    answer, _dispatches = student.tries(f"--search {LLAMA_BENCH}")
    assert (answer["first_result"], answer["cure"]) == ("failed", {"set": {V: "10.3.0"}, "unset": []})


def test_a_search_in_a_job_keeps_to_its_gpu_though_the_other_would_work(student_on):
    student = student_on("6").has("gfx1030", "gfx1100")
    answer, dispatches = student.tries("--search /srv/work once", "SLURM_JOB_ID=7 ROCR_VISIBLE_DEVICES=1")
    assert (answer["cure"], dispatches) == (None, [])
    answer, dispatches = student.tries("--search /srv/work once", "ROCR_VISIBLE_DEVICES=1")
    assert (bool(answer["cure"]), {each.device for each in dispatches}) == (True, {"gfx1030"})
