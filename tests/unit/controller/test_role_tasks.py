"""The roles' tasks and variables agree with their plans."""

import importlib
import re
import typing
from pathlib import Path

import ansible.modules
import pytest
import yaml
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.sdk.repository_files import Repository
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import (
    driver,
    roles,
    smoke_test,
    tensile,
)

PROJECT = Path(__file__).resolve().parents[3]
MODULES_OF = {
    "ansible.builtin": Path(ansible.modules.__file__).parent,
    "community.general": PROJECT / ".lab/collections/ansible_collections/community/general/plugins/modules",
}
OPTIONS = {
    "gpulab.rocm.sdk_repository": Repository,
    "gpulab.rocm.ppfeaturemask": driver.Mask,
    "gpulab.rocm.ttm_limit": driver.TtmLimit,
    "gpulab.rocm.tensile_library": tensile.Folder,
    "gpulab.rocm.smoke_test": smoke_test.SmokeTest,
}


def flat(tasks):
    for task in tasks:
        yield task
        yield from flat([*task.get("block", []), *task.get("tasks", [])])


def arguments_of(module):
    """Of each task that calls it."""
    tasks = (task for path in PROJECT.glob("roles/*/tasks/*.yml") for task in flat(yaml.safe_load(path.read_text())))
    return [task[module] for task in tasks if module in task]


def documented_options(module):
    """community.general is there once `make lint` has fetched it."""
    collection, _dot, name = module.rpartition(".")
    folder = MODULES_OF[collection]
    if not folder.exists():
        pytest.skip(f"{collection} is not installed")
    page = re.search(r"""DOCUMENTATION = r?(\"{3}|'{3})(.*?)\1""", (folder / f"{name}.py").read_text(), re.DOTALL)
    return yaml.load(page[2], yaml.CSafeLoader)["options"]


@pytest.mark.parametrize("step", arguments_of("gpulab.rocm.step"), ids=lambda step: step["module"])
def test_a_step_suits_the_module_that_it_names(step):
    """Neither --syntax-check nor ansible-lint looks inside a step."""
    options = documented_options(step["module"])
    assert step["arguments"].keys() - options.keys() == set()
    for name, value in step["arguments"].items():
        assert value in options[name].get("choices", [value])
    assert [name for name, spec in options.items() if spec.get("required") and name not in step["arguments"]] == []


@pytest.mark.parametrize("module", OPTIONS)
def test_a_task_passes_each_option_of_its_plan_under_its_own_name(module):
    """`default(omit)` would hide a misspelt one."""
    arguments = max(arguments_of(module), key=len)
    passed = [
        name
        for name, text in arguments.items()
        if re.fullmatch(rf"{{{{ [\w.]+\.{name}( \| default\(omit\))? }}}}", text)
    ]
    assert sorted(passed) == sorted(OPTIONS[module]._fields)


@pytest.mark.parametrize("role", [*roles.ROLES, "report"])
def test_a_plan_declares_only_variables_that_exist_with_all_their_choices(role):
    for name, hint in typing.get_type_hints(importlib.import_module(f"{roles.__package__}.{role}").Variables).items():
        assert set(_variables.specs()[name].get("choices", [])) <= set(typing.get_args(hint)), name


@pytest.mark.parametrize("role", sorted((PROJECT / "roles").iterdir()), ids=lambda role: role.name)
def test_a_role_reads_no_other_roles_results(role):
    text = "".join(path.read_text() for path in role.glob("tasks/*.yml"))
    handed_over = {
        "__rocm_share_facts",
        "__rocm_packages",
        "__rocm_packages_fetched",
        "__rocm_followers",
        "__rocm_previews",
    }
    assert set(re.findall(r"\b__rocm_\w+", text)) - handed_over <= set(
        re.findall(r"(?:register: |loop_var: |^ +)(__rocm_\w+)", text, re.M)
    )


def test_site_runs_the_roles_in_the_order_of_their_plans():
    named = re.findall(r"name: gpulab\.rocm\.rocm_(\w+)", (PROJECT / "playbooks/site.yml").read_text())
    assert named == list(roles.ROLES)
