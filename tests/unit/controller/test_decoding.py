"""One decoder checks the record, the facts and the report."""

import re

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import FormatError
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _facts


@pytest.fixture
def stored(machine):
    return plain(machine.gpus("gfx1031").rocm().facts())


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("devices", "/dev/kfd", "container.devices is not a list"),
        ("devices", {"/dev/kfd": 1}, "container.devices is not a list"),
        ("group_ids", ["44"], "group_ids is not a number"),
        ("environment", {"A": 1}, "environment.A is not text"),
        ("environment", [], "environment is not a mapping"),
    ],
)
def test_a_value_of_another_type_is_refused_by_its_name(stored, key, value, message):
    stored["gpus"][0]["container"][key] = value
    with pytest.raises(FormatError, match=re.escape(message)):
        _facts.revive(stored)


def test_another_releases_facts_may_have_more_keys_and_lack_those_that_can_be_unknown(stored):
    stored["gpus"][0]["of_a_later_release"] = 1
    del stored["gpus"][0]["sramecc"]
    assert _facts.revive(stored).gpus[0].sramecc is None
