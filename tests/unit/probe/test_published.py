"""What was not gathered is null."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._model.facts import SUBSETS
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.module_utils._model.published import published


@pytest.mark.parametrize("subset", ["min", *SUBSETS, *(f"!{name}" for name in SUBSETS)])
def test_a_partial_look_never_says_that_there_is_none(machine, subset):
    machine.gpus("gfx1030").rocm().env(GPU_TARGETS="gfx1030").user("ada", True).program("/srv/p", ["gfx1030"])
    whole, partial = (plain(published(machine.ask(subsets=[each]).facts())) for each in ("all", subset))
    assert [key for key in whole if whole[key] and partial[key] == [] and key != "findings"] == []
    assert [key for key, value in whole["gpus"][0].items() if value and partial["gpus"][0][key] is False] == []


def test_what_was_gathered_and_is_not_there_is_empty(machine):
    assert plain(published(machine.gpus("gfx1030").ask(subsets=["installs"]).facts()))["installs"] == []
