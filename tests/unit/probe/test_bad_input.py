import json
import os
import resource
import struct
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain

from unit import binaries, engines
from unit.machine import LIBRARY, in_a_child

pytestmark = pytest.mark.sweep
ROCBLAS = "/opt/rocm-6.4.0/lib/librocblas.so.4"


def lying_elf():
    data = bytearray(binaries.elf(["gfx1030"]))
    struct.pack_into("<Q", data, 40, 1 << 62)
    return bytes(data)


HAZARDS = {
    "link loop": lambda m: m.link("/opt/rocm-a", "rocm-b").link("/opt/rocm-b", "rocm-a"),
    "file loop": lambda m: m.link("/etc/environment", "environment"),
    "fifo": lambda m: os.mkfifo(m.path("/etc/environment")),
    "fifo as a program": lambda m: (os.mkfifo(m.path("/etc/app")), m.ask(workloads=["/etc/app"])),
    "huge file": lambda m: m.file("/etc/profile.d/big.sh", "#" * (5 << 20)),
    "truncated library": lambda m: m.file(ROCBLAS, binaries.elf(["gfx1030"])[:200]),
    "lying header": lambda m: m.file(ROCBLAS, lying_elf()),
    "bomb": lambda m: m.file(ROCBLAS, binaries.elf(sections={".hip_fatbin": binaries.compressed(bytes(200 << 20))})),
    "deep folders": lambda m: (
        m.program("/srv/app/run", ["gfx1030"]).file("/srv/app" + "/d" * 60 + "/f").ask(workloads=["/srv/app"])
    ),
    "damaged record": lambda m: m.file("/var/lib/gpulab-rocm/state.json", "[" * 100000),
    "record of the wrong shape": lambda m: m.file("/var/lib/gpulab-rocm/state.json", '{"schema": 1, "runtime": 3}'),
    "missing program": lambda m: m.ask(workloads=["/srv/none"]),
}


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazard_costs_one_finding_and_no_other_fact(machine, name):
    HAZARDS[name](machine.gpus("gfx1030").rocm())
    facts = machine.facts()
    assert [each.id for each in facts.findings if each.id != "link_dangling"] == ["probe_failed"]
    assert (facts.gpus[0].route, facts.active.version, facts.verdict) == ("native", "6.4.0", "degraded")


def test_what_cannot_be_read_is_unknown_and_not_absent(machine):
    machine.gpus("gfx1030").rocm().path(LIBRARY).chmod(0)
    child = os.fork()
    if not child:
        try:
            if os.getuid() == 0:
                os.chroot(machine.root)
                machine.root = machine.root.parents[-1]
                os.setuid(65534)
            facts = machine.facts()
            ids = {each.id for each in facts.findings}
            os._exit(
                0
                if facts.active.rocblas.tensile.targets is None
                and facts.gpus[0].route is None
                and ids == {"probe_failed"}
                else 1
            )
        finally:
            os._exit(2)
    status = os.waitpid(child, 0)[1]
    machine.path(LIBRARY).chmod(0o755)
    assert status == 0


def test_links_cannot_leave_the_root(machine, tmp_path):
    (tmp_path / "outside").write_text("HSA_OVERRIDE_GFX_VERSION=1.1.1\n")
    machine.link("/etc/environment", str(tmp_path / "outside")).link("/etc/profile", "../../../outside")
    assert machine.facts().environment == []


def test_only_gpu_variables_reach_the_facts(machine):
    machine.env(HF_TOKEN="secret", HIP_API_KEY="secret", LD_LIBRARY_PATH="/secret", HSA_XNACK="1")
    facts = machine.file("/etc/systemd/system/a.service", "[Service]\nEnvironment=PASSWORD=secret\n").facts()
    assert [each.name for each in facts.environment] == ["HSA_XNACK"]
    assert "secret" not in json.dumps(plain(facts))


def test_names_that_are_not_utf8_still_make_json(machine):
    os.makedirs(os.fsencode(machine.path("/opt")))
    os.symlink(b"gone", os.fsencode(machine.path("/opt")) + b"/rocm-\xff")
    assert "rocm-\ufffd" in json.dumps(plain(machine.facts()), ensure_ascii=False).encode().decode()


@pytest.mark.parametrize("half", ["\ud800", "\udc00", "\udfff"], ids=ascii)
@pytest.mark.parametrize("engine", [engines.docker, engines.podman])
def test_half_a_character_in_an_accounts_json_still_makes_json(machine, engine, half):
    engine(machine.gpus("gfx1030").user("ada", True), f"nvidia/cuda{half}")
    assert "cuda\ufffd" in json.dumps(plain(machine.facts()), ensure_ascii=False).encode().decode()


def test_a_partial_look_gives_no_verdict(machine):
    facts = machine.gpus("gfx1031").rocm().ask(subsets=["driver"]).facts()
    assert (facts.subsets, facts.installs, facts.gpus[0].route, facts.verdict) == (["gpus", "driver"], [], None, None)
    with pytest.raises(Refused, match="drivers is not known"):
        machine.ask(subsets=["drivers"]).facts()


@pytest.mark.parametrize(
    "text",
    [
        "A=0123456789abcdef\n" + "A=$A$A\n" * 12 + "B=" + "$A" * 40_000,
        "A=0123456789abcdef\n" + "A=$A$A\n" * 12 + "HSA_XNACK=$A\n" + "export HSA_XNACK\n" * 40_000,
        "export HSA_XNACK=1\n" * 40_000,
    ],
    ids=["one word", "one value, often", "many settings"],
)
def test_a_shell_file_has_a_total_budget(machine, text):
    def gather():
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (256 << 20),) * 2)
        facts = machine.facts()
        assert ([each.id for each in facts.findings], len(facts.environment) <= 256) == (["probe_failed"], True)

    machine.gpus("gfx1030").rocm().user("ada", True).file("/home/ada/.bashrc", text)
    assert os.waitpid(in_a_child(gather), 0)[1] == 0


def test_a_system_file_that_expands_without_end_costs_one_finding(machine):
    path = "/etc/default/grub"
    findings = machine.gpus("gfx1030").rocm().file(path, "A=x\n" + 'A="$A$A"\n' * 5000).facts().findings
    assert [(each.id, each.subject) for each in findings] == [("probe_failed", path)]
