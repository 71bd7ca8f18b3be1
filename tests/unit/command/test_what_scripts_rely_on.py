"""doctor's exit status, and the GPU numbers that a job is given."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._command import doctor, env
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host

ROCR = "ROCR_VISIBLE_DEVICES"


@pytest.mark.parametrize(
    ("cards", "variables", "status", "last_line"),
    [
        (["gfx1030"], {}, 0, "Ready"),
        (["gfx1030"], {"ROCM_PATH": "/gone"}, 1, "Degraded"),
        (["gfx1030"], {"HSA_OVERRIDE_GFX_VERSION": "11.0.0"}, 2, "Blocked"),
        ([], {}, 3, "No AMD GPU"),
    ],
    ids=["ready", "degraded", "blocked", "no GPU"],
)
def test_doctors_exit_status_tells_its_verdict(machine, capsys, cards, variables, status, last_line):
    host = Host(str(machine.gpus(*cards).rocm(targets=["gfx1030"]).root))
    assert doctor.main(host, variables, [], as_json=False) == status
    assert capsys.readouterr().out.splitlines()[-1].startswith(last_line)


@pytest.mark.parametrize(
    ("detection", "renumbered"),
    [("", [f"export {ROCR}=1"]), ("AutoDetect=off", [f"export {ROCR}=1"]), ("AutoDetect=rsmi", [])],
)
def test_a_jobs_gpu_is_renumbered_unless_slurm_detects_the_gpus_itself(machine, capsys, detection, renumbered):
    machine.gpus("gfx1030", "gfx1030").rocm(targets=["gfx1030"])
    machine.file("/etc/slurm/gres.conf", f"{detection}\nName=gpu File=/dev/dri/renderD129\n")
    env.main(Host(str(machine.root)), {"SLURM_STEP_GPUS": "0", ROCR: "0"}, None, "slurm")
    assert [line for line in capsys.readouterr().out.splitlines() if ROCR in line] == renumbered
