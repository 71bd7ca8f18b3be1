"""What ansible-doc shows keeps in step with the code."""

import re
import typing
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType

import pytest
import yaml
from ansible_collections.gpulab.rocm.plugins.module_utils._model.facts import Facts
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import field_types
from ansible_collections.gpulab.rocm.plugins.modules import rocm_facts
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _variables

from lab.control import PROJECT

DESCRIBED = yaml.safe_load(rocm_facts.RETURN)["ansible_facts"]["contains"]["rocm"]
# A new key is either described in rocm_facts, or listed here.
FOR_THE_ROLES = {
    "rocm": """system references packages managed leftovers record_error sdk_wanted named_sdk places ignored_lines
        tool_faults opencl board containers slurm denials python best_effort breakable connected_as tester_uids
        failed_services awaiting_restart locks slurm_wanted""",
    "findings": "",
    "gpus": "vram_used_bytes runtime_nodes sramecc mes_firmware noretry",
    "installs": """hip_library sibling_fallback headers alterable workload leads discovered steered_by on_path links
        unsearched incomplete_miopen""",
    "driver": """built_in blacklisted_in nomodeset unknown_parameters ttm_module ttm_pages_limit kernels dkms_installed
        secure_boot dkms_key_enrolled dkms_release dkms_certificate dkms_builds_for dkms_failure loaded_by pending_options""",
}


def without_null(hint):
    if typing.get_origin(hint) in (typing.Union, UnionType):
        [hint] = [each for each in typing.get_args(hint) if each is not NoneType]
    return hint


def type_name(hint):
    kind = typing.get_origin(without_null(hint)) or without_null(hint)
    names = {typing.Literal: "str", Sequence: "list", Mapping: "dict"}
    return names.get(kind) or (kind.__name__ if kind in (str, int, bool, float, list) else "dict")


def fields_of(hint):
    hint = without_null(hint)
    return field_types(typing.get_args(hint)[0] if type_name(hint) == "list" else hint)


def level(name):
    """Its keys as they are described, and as they are."""
    if name == "rocm":
        return DESCRIBED["contains"], field_types(Facts)
    return DESCRIBED["contains"][name]["contains"], fields_of(field_types(Facts)[name])


@pytest.mark.parametrize("name", FOR_THE_ROLES)
def test_each_key_is_described_with_its_type(name):
    described, fields = level(name)
    public = {key: type_name(hint) for key, hint in fields.items() if key not in FOR_THE_ROLES[name].split()}
    assert {key: entry["type"] for key, entry in described.items()} == public


@pytest.mark.parametrize("name", FOR_THE_ROLES)
def test_the_inner_keys_that_a_description_names_exist(name):
    described, fields = level(name)
    for key, entry in described.items():
        named = set(re.findall(r"C\(([a-z_]+)\)", entry["description"]))
        if named:
            inner = fields_of(fields[key])
            deeper = fields_of(inner["tensile"]) if "tensile" in inner else {}
            assert named - {*inner, *deeper} == set(), key


def test_each_key_in_the_manuals_first_table_is_described():
    table = (PROJECT / "docs/facts.md").read_text().split("\n| Key | Holds |\n")[1].split("\n\n")[0]
    keys = {key for row in table.splitlines() for key in re.findall(r"`(\w+)", row.split("|")[1])}
    assert len(keys) > 20
    assert keys - set(DESCRIBED["contains"]) == set()


@pytest.mark.parametrize("role", sorted(_variables.ROLES.iterdir()), ids=lambda role: role.name)
def test_a_roles_examples_use_it_with_variables_that_it_accepts(role):
    spec = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    plays = yaml.safe_load(spec["examples"])
    assert f"gpulab.rocm.{role.name}" in [name for play in plays for name in play.get("roles", [])]
    for given in (play.get("vars", {}) for play in plays):
        assert _variables.misspelt(given) == []
        _variables.validate({name: value for name, value in given.items() if name != "rocm_hosts"})
