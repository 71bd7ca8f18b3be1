"""Real Slurm and our reader get the same generated files. We agree, or say that we do not know."""

import json
import os
from collections import Counter
from random import Random

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.environment import jobs

from integration import slurm_files
from integration.test_cluster import NESTING
from unit.machine import Machine

pytestmark = pytest.mark.places

SEED, CASES = int(os.environ.get("LAB_SEED", "1")), 300
FLAGS = {"ENV_RSMI": "ROCR_VISIBLE_DEVICES", "ENV_NVML": "CUDA_VISIBLE_DEVICES"}


@pytest.fixture
def by_slurm(start):
    """It takes only character devices."""
    links = "".join(f"ln -s /dev/null /dev/dri/renderD{minor}\n" for minor in slurm_files.MINORS)
    host = start("forky-cluster", podman_options=NESTING, setup=f"mkdir -p /dev/dri\n{links}")
    return lambda cases: json.loads(
        host.sh("unshare --net python3 /lab/guest/slurm_readers.py", stdin=json.dumps(cases))
    )


@pytest.fixture
def by_us(tmp_path):
    machine = Machine(tmp_path / "host").gpus(*["gfx1030"] * len(slurm_files.MINORS)).ask(subsets=["installs"])
    machine.file("/proc/sys/kernel/hostname", "node").file("/etc/slurm/gres.conf")
    return lambda files: machine.remove("/etc/slurm").files("/etc/slurm", files).facts()


def disagreements(slurm, real):
    """Each as ours and theirs."""
    if slurm.refused or real is None:
        pairs = {"refused": (bool(slurm.refused), real is None)}
    else:
        gpus = jobs.handed_out(slurm.gres, slurm.declared)
        devices = [path for gpu in gpus for path in gpu.files] if slurm.gres.variables else real["devices"]
        method = slurm.gres.autodetect
        pairs = {
            "count": (len(gpus), real["count"]),
            "devices": (devices, real["devices"]),
            "fenced": (slurm.fences_devices, real["fenced"]),
            "autodetect": (method, real["autodetect"] if method != "amdgpu" else method),
        }
        if real["devices"] and method == "off":
            pairs["variables"] = set(slurm.gres.variables), {FLAGS[flag] for flag in real["flags"] if flag in FLAGS}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def outcome(facts, real):
    slurm = facts.slurm
    is_known = None not in (slurm.gres, slurm.declared, slurm.fences_devices)
    if not slurm.refused and not is_known:
        says_so = any(each.id == "probe_failed" and "/etc/slurm/" in each.message for each in facts.findings)
        return "not known" if says_so else "silent"
    return disagreements(slurm, real) or ("read" if real else "refused")


def test_we_agree_or_say_that_we_do_not_know(by_slurm, by_us):
    random = Random(SEED)
    cases = [slurm_files.generate(random) for _case in range(CASES)]
    outcomes = [outcome(by_us(files), real) for files, real in zip(cases, by_slurm(cases), strict=True)]
    wrong = [each for each in zip(outcomes, cases, strict=True) if each[0] not in ("read", "refused", "not known")]
    assert wrong == [], json.dumps(wrong, indent=1, default=sorted)
    counts = Counter(outcomes)
    print(counts)  # for -s
    assert counts["not known"] < CASES / 3, counts
    assert counts["read"] > CASES / 3, counts
    assert counts["refused"] > CASES / 10, counts


@pytest.mark.parametrize("node", [node for node, _lists in slurm_files.NAMES])
def test_slurm_takes_our_lines_under_any_name_for_the_node(by_slurm, by_us, node):
    main = "\n".join([*slurm_files.CLUSTER, node])
    facts = by_us({"slurm.conf": main, "gres.conf": ""})
    files = {
        "slurm.conf": f"{main} {jobs.node_settings(facts)}\n",
        "gres.conf": "\n".join(jobs.gres_lines(facts)),
        "cgroup.conf": "CgroupPlugin=disabled",
    }
    assert by_slurm([files])[0]["devices"] == [f"/dev/dri/renderD{minor}" for minor in slurm_files.MINORS]
