"""Findings from the last smoke test of each card."""

from __future__ import annotations

from ...._model.facts import Facts
from ...._model.findings import Subject, by_inventory, by_site
from ...._model.managed import RUN_SITE
from ..rule import Raised, rule

SLOWING_CAUSES = "Look at its temperature, fan, power limit and link with `gpulab-rocm status`"
_ACCEPT = "rocm_smoke_test_accept_speed: true"


@rule(needs=["tested_gpus"])
def gpu_slower_than_before(facts: Facts) -> Raised:
    """The smoke test measured less than half of a GPU's usual speed. Only a note where the kernels differ, or that speed was seen once."""
    for gpu in facts.tested_gpus:
        test = gpu.last_test
        if not (test and test.has_slowed):
            continue
        subject = Subject("gpu", gpu.pci)
        seen = f"{gpu.pci} ({gpu.kind}) multiplied at {test.gflops:.0f} GFLOP/s, and before at {test.usual_gflops:.0f}"
        accept = f"set `{_ACCEPT}` for one run of {RUN_SITE} on this host."
        if test.kernels != test.usual_kernels:
            message = f"{seen}. It had {test.usual_kernels} then, and has {test.kernels} now."
            yield "info", subject, message, by_inventory(f"To make this its usual speed, {accept}")
            continue
        fix = by_site(f"{SLOWING_CAUSES}; the next smoke test measures it again. If it is meant to be slower, {accept}")
        if test.is_confirmed:
            yield "warning", subject, f"{seen}, with the same kernels.", fix
        else:
            yield "info", subject, f"{seen}, though only once.", fix


@rule(needs=["tested_gpus"])
def smoke_test_skipped(facts: Facts) -> Raised:
    """The last smoke test did not run on a GPU, or not all of it. The message says why."""
    for gpu in facts.tested_gpus:
        if gpu.last_test and gpu.last_test.result == "skipped":
            message = f"The last smoke test of {gpu.pci} ({gpu.kind}) was skipped. {gpu.last_test.reason}"
            fix = by_site(f"To test it, run {RUN_SITE} once that no longer holds.")
            yield "info", Subject("gpu", gpu.pci), message, fix


@rule(needs=["tested_gpus"])
def last_smoke_test_failed(facts: Facts) -> Raised:
    """A GPU failed its last smoke test. It stands in for `trial_failed` in `status`, and where the test failed before it ran."""
    with_a_trial = {trial.key for trial in facts.trials if trial.passed is False}
    for gpu in facts.tested_gpus:
        if gpu.last_test and gpu.last_test.has_failed and gpu.pci not in with_a_trial:
            cause = f" ({gpu.last_test.reason})" if gpu.last_test.reason else ""
            message = f"{gpu.pci} ({gpu.kind}) failed its last smoke test{cause}, at {gpu.last_test.time}."
            fix = by_site(f"Run {RUN_SITE}: its smoke test names the cause, and clears this once it passes.")
            yield "warning", Subject("gpu", gpu.pci), message, fix
