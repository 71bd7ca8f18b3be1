"""What the host, the command and the containers each work out is the same."""

import json

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._command import run
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host

from unit.machine import COVERED

V = "HSA_OVERRIDE_GFX_VERSION"


@pytest.mark.parametrize(
    ("gfx", "override", "expected"),
    [("gfx1031", "auto", {V: "10.3.0"}), ("gfx1031", "never", {}), ("gfx1101", "11.0.0", {V: "11.0.0"})],
)
def test_the_facts_give_a_container_what_its_cdi_device_does(machine, gfx, override, expected):
    machine.gpus(gfx).rocm().file("/usr/bin/podman").serve(rocm_runtime_override=override)
    device = json.loads(machine.path("/etc/cdi/gpulab-rocm.json").read_text())["devices"][0]["containerEdits"]
    assert dict(line.split("=") for line in device.get("env", [])) == expected
    assert machine.facts().gpus[0].container.environment == expected


@pytest.mark.parametrize("cards", [("gfx1012", "gfx1032"), ("gfx1032", "gfx1012")])
def test_run_takes_the_card_that_the_host_chose_of_two_with_equal_memory(machine, cards):
    machine.gpus(*cards).rocm("6.2.4").program("/srv/app", COVERED)
    for node, card in enumerate(cards, 1):
        properties = machine.path(f"/sys/class/kfd/kfd/topology/nodes/{node}/properties")
        kept = [line for line in properties.read_text().splitlines() if not line.startswith("simd_count")]
        properties.write_text("\n".join([*kept, f"simd_count {44 if card == 'gfx1012' else 64}", ""]))
    of_the_host = machine.plan("runtime")["arguments"]["variables"]
    of_run = run.suited(Host(str(machine.root)), {}, None, ["/srv/app"])
    assert of_run == {name: of_the_host[name] for name in (V, "ROCR_VISIBLE_DEVICES")}
    assert of_run[V] == "10.3.0"
