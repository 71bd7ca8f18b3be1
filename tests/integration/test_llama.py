"""Debian's llama.cpp is the judge, both of site.yml and of what binary_info predicts."""

import pytest

from lab.control import facts, finding_ids, module, play, role
from lab.dispatch import LLAMA_BENCH, WRITE_MODEL, attempt, llama
from lab.hardware import Card

ABORTED = 134


def predicted(lab, **options):
    [answer] = module(lab, "binary_info", path="/usr/bin/llama-bench", **options)["runs_on"].values()
    return answer


@pytest.mark.parametrize("gfx", ["gfx1031", pytest.param("gfx90c", marks=pytest.mark.slow)])
def test_it_aborts_before_site_yml_and_dispatches_after(lab, start, gfx):
    host = start("forky-llama", gfx, setup=WRITE_MODEL)
    assert (llama(host).status, predicted(lab)) == (ABORTED, False)
    play(lab, "site.yml").ok()
    after = llama(host)
    assert (after.status, predicted(lab)) == (0, True), after.output
    assert ({each.device for each in after.dispatches}, bool(after.gemm)) == ({gfx}, True)


@pytest.mark.slow
def test_it_runs_as_it_is_on_older_cards_and_falls_back_to_the_cpu_without_access(lab, start):
    host = start("forky-llama", "gfx1010", setup=WRITE_MODEL)
    for gfx in ("gfx1010", "gfx803"):
        lab.swap_cards(host, [Card(gfx)])
        found = llama(host)
        assert (found.status, predicted(lab)) == (0, True), found.output
        assert ({each.device for each in found.dispatches}, bool(found.gemm)) == ({gfx}, True)
    denied = llama(host, "student")
    assert (denied.status, denied.dispatches, predicted(lab, users=["student"])) == (0, [], False)


V = "HSA_OVERRIDE_GFX_VERSION"
PLACES = f"""
{WRITE_MODEL}
useradd --system llm; useradd -m -p '*' -G render ada; useradd -m -p '*' -G render bo
echo 'export {V}=10.3' >> /home/bo/.profile
mkdir -p /etc/systemd/system/llm.service.d
printf '[Service]\\nUser=llm\\nExecStart=/usr/bin/{LLAMA_BENCH}\\n' > /etc/systemd/system/llm.service
printf '#!/bin/sh\\nexport {V}=10.3.0\\nexec llama-bench "$@"\\n' > /srv/with
printf '#!/bin/sh\\nexec env -u {V} llama-bench "$@"\\n' > /srv/without
mkdir -p /srv/conda/conda-meta /srv/conda/bin /srv/conda/etc/conda/activate.d; cp /usr/bin/llama-bench /srv/conda/bin
mkdir /srv/conda/lib; ln -s /usr/lib/x86_64-linux-gnu /srv/conda/lib
echo 'export {V}=10.3.0' > /srv/conda/etc/conda/activate.d/gpu.sh
chmod +x /srv/with /srv/without
"""
OPTIONS = LLAMA_BENCH.partition(" ")[2]
COMMANDS = {
    "/usr/bin/llama-bench": LLAMA_BENCH,
    "/srv/with": f"/srv/with {OPTIONS}",
    "/srv/without": f"/srv/without {OPTIONS}",
    "/srv/conda": f". /srv/conda/etc/conda/activate.d/gpu.sh; /srv/conda/bin/{LLAMA_BENCH}",
}


@pytest.mark.slow
def test_logins_wrappers_an_environment_and_a_unit(lab, start):
    host = start("forky-llama", "gfx1031", setup=PLACES)

    def running(unit_groups="llm", unit_variables="", **options):
        """Where a program is said to run, once llama.cpp has agreed with every answer."""
        as_the_unit = f"setpriv --reuid=llm --regid=llm --groups={unit_groups} env -i KFDSIM_LOG=- {unit_variables}"
        said = {
            (workload["path"], answer["place"]): answer["runs"]
            for workload in facts(lab, **options)["workloads"]
            for program in workload["programs"]
            for answer in program["answers"]
        }
        for (path, place), runs in said.items():
            kind, name = place.split(":")
            if kind == "user":
                real = attempt(host, f"bash -lc '{COMMANDS[path]}'", name)
            else:
                real = llama(host, prefix=as_the_unit)
            assert runs == (real.status == 0 and bool(real.gemm)), (path, place, real.output)
        return sorted(key for key in said if said[key])

    wrapped = running(workloads=["/srv/with", "/srv/conda"], users=["ada"])
    assert wrapped == [("/srv/conda", "user:ada"), ("/srv/with", "user:ada")]

    role(lab, "rocm_runtime", rocm_runtime_override="10.3.0").ok()
    login, service = (("/usr/bin/llama-bench", place) for place in ("user:ada", "service:llm.service"))
    assert running(workloads=["/usr/bin/llama-bench", "/srv/without"], users=["ada", "bo", "student"]) == [login]
    assert (facts(lab)["verdict"], "device_access_denied" in finding_ids(lab)) == ("blocked", True)

    unit = {"services": ["llm"], "workloads": ["/usr/bin/llama-bench"], "users": ["llm", "ada"]}
    host.sh("printf '[Service]\\nSupplementaryGroups=render\\n' > /etc/systemd/system/llm.service.d/a.conf")
    assert running("render", **unit) == [login]
    host.sh("rm /etc/systemd/system/llm.service.d/a.conf")
    role(lab, "rocm_runtime", rocm_runtime_override="10.3.0", rocm_runtime_services="llm").ok()
    assert (running("render", f"{V}=10.3.0", **unit), finding_ids(lab, **unit)) == ([service, login], [])


BUILD_FOR_THE_SILICON = """
printf '#include <hip/hip_runtime.h>\\n__global__ void own() {}\\n' > /tmp/own.hip
echo 'int main() { own<<<1, 1>>>(); return hipGetLastError() || hipDeviceSynchronize(); }' >> /tmp/own.hip
hipcc --offload-arch=gfx1031 /tmp/own.hip -o /srv/own
useradd --system llm; mkdir -p /etc/systemd/system
printf '[Service]\\nUser=llm\\nExecStart=/srv/own\\n' > /etc/systemd/system/own.service
printf '[Service]\\nUser=llm\\nExecStart=/usr/bin/llama-server\\n' > /etc/systemd/system/llm.service
"""


@pytest.mark.slow
def test_a_student_runs_both_it_and_a_program_for_the_real_target_through_the_command(lab, start):
    host = start("forky-llama", "gfx1031", setup=WRITE_MODEL + BUILD_FOR_THE_SILICON)
    play(
        lab,
        "site.yml",
        "--tags=rocm_tensile,rocm_runtime",
        rocm_runtime_users="student",
        rocm_runtime_services="own,llm",
    ).ok()
    assert attempt(host, "/srv/own", "student").status == 0
    play(lab, "site.yml", "--tags=rocm_runtime", rocm_runtime_services="own,llm", rocm_runtime_override="10.3.0").ok()
    run = "/usr/local/bin/gpulab-rocm run"
    for prefix in (run, f"env -i KFDSIM_LOG=- {run}", f"{V}=11.0.0 {run}"):
        found = llama(host, "student", prefix)
        assert (found.status, bool(found.gemm), {each.mach for each in found.dispatches}) == (0, True, {0x36})

    broken, told = attempt(host, "/srv/own", "student"), host.ssh("gpulab-rocm doctor /srv/own", "student")
    assert (broken.status != 0, told.returncode, "gpulab-rocm run /srv/own" in told.stdout) == (True, 2, True)
    for command in ("gpulab-rocm run /srv/own", 'eval "$(gpulab-rocm env --for /srv/own)"; /srv/own'):
        found = attempt(host, command, "student")
        assert (found.status, [each.mach for each in found.dispatches]) == (0, [0x37])
    assert (
        host.ssh("gpulab-rocm doctor", "student").returncode,
        host.ssh("gpulab-rocm refresh", "student").returncode,
    ) == (0, 77)

    drop_ins = [host.sh(f"cat /etc/systemd/system/{name}.service.d/gpulab-rocm.conf") for name in ("own", "llm")]
    assert ([V in each for each in drop_ins], finding_ids(lab, services=["own", "llm"])) == ([False, True], [])
