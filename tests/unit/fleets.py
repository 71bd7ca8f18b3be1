"""Report entries for a fleet of any size, from a few described machines."""

from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome, SmokeTest
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet

from unit.machine import FIRST, Machine

KINDS = [
    lambda m: m.gpus("gfx1030").rocm(),
    lambda m: m.gpus("gfx1031").rocm(),
    lambda m: m.gpus("gfx803").trixie(),
    lambda m: m.gpus("gfx1100", "gfx1032").rocm().env(HSA_OVERRIDE_GFX_VERSION_2="10.3.0"),
    lambda m: (
        m.gpus("gfx90c").trixie().file("/etc/modprobe.d/gpulab-rocm.conf", "options amdgpu ppfeaturemask=0xfff73fff")
    ),
    lambda m: m.gpus("gfx1010").rocm("6.2.4").env(HSA_OVERRIDE_GFX_VERSION="10.3.0"),
    None,
]


def made_up_fleet(folder, size):
    facts = [kind and kind(Machine(folder / str(index))).facts() for index, kind in enumerate(KINDS)]
    down = Failure("ssh: connect to host: No route to host", "unreachable")
    return [
        fleet.host_entry(f"node-{index + 1}", Outcome(each, failure=None if each else down))
        for index in range(size)
        for each in [facts[index % len(facts)]]
    ]


def smoke_test(result, reason="sgemm: as it went.", **more):
    """Of the first GPU."""
    stage = {"pci": FIRST, "result": result, "reason": reason, **more}
    return SmokeTest(result, result != "failed", "ada", [stage], [])
