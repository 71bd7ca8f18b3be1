import pytest
import yaml
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.modules.rocm_facts import ARGUMENTS
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import shared
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plays import questions

from lab.control import PROJECT

OWN = shared.facts_options(_variables.validate({"rocm_runtime_users": "student", "rocm_best_effort": True}))


def joined(*calls):
    return questions.joined(OWN, map(questions.of, calls))


def test_lists_are_joined_however_they_are_typed():
    options = joined({"users": "ada,student", "workloads": ["/srv/a"]}, {"users": [1001], "search_homes": "yes"})
    assert options == {**OWN, "users": ["student", "ada", "1001"], "workloads": ["/srv/a"], "search_homes": True}


@pytest.mark.parametrize(
    "call",
    [
        {},
        {name: spec.get("default") for name, spec in ARGUMENTS.items()},
        {"users": ["student"], "gather_subset": ["min"]},
        {"users": ["ada"], "root": "/mnt/image"},
    ],
)
def test_a_call_that_asks_nothing_more_of_the_host_costs_no_second_look(call):
    assert joined(call) == OWN


def test_a_wrong_type_is_named():
    with pytest.raises(Refused, match="wrong type"):
        questions.of({"search_homes": "perhaps"})


def test_the_action_group_is_the_one_that_the_roles_read():
    groups = yaml.safe_load((PROJECT / "meta/runtime.yml").read_text())["action_groups"]
    assert [f"group/gpulab.rocm.{name}" for name in groups if "rocm_facts" in groups[name]] == [questions.DEFAULTS[0]]
