"""Imports point one way, and types are loose only at the edges."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PLUGINS = Path(__file__).resolve().parents[3] / "plugins"
ROOT = "ansible_collections.gpulab.rocm.plugins"
# Each may import those before it.
LAYERS = [
    "module_utils._compile_once",
    "module_utils._formats",
    "module_utils._probe",
    "module_utils._advice",
    "module_utils._inspection",
    "module_utils._change",
    "module_utils._command",
    "module_utils._module",
    "module_utils._changing_module",
    "module_utils._repository_module",
    "module_utils._index_module",
    "modules",
    "plugin_utils",
    "action",
    "lookup",
    "doc_fragments",
]


def imports(source, package):
    """The full name of all that is imported, however and wherever it is spelt."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def rank(name):
    (found,) = (index for index, layer in enumerate(LAYERS) if f"{name}.".startswith(f"{ROOT}.{layer}."))
    return found


def upward_imports(source, name):
    found = imports(source, name.rpartition(".")[0])
    return [each for each in found if each.startswith(ROOT) and rank(each) > rank(name)]


def sources():
    for path in PLUGINS.rglob("*.py"):
        yield ".".join([ROOT, *path.relative_to(PLUGINS).with_suffix("").parts]), path.read_text()


def test_imports_point_one_way():
    assert [(name, each) for name, source in sources() for each in upward_imports(source, name)] == []


@pytest.mark.parametrize(
    "line",
    [
        "from .. import _change",
        "from .._advice.rules import rule",
        "from ...module_utils._change import files",
        f"import {ROOT}.plugin_utils._facts",
        "def later():\n    from .._module import finish",
    ],
)
def test_each_way_to_import_upwards_is_seen(line):
    assert upward_imports(line, f"{ROOT}.module_utils._probe.host")


def test_only_the_entry_points_import_ansible():
    needs_none = ("module_utils._formats", "module_utils._probe", "module_utils._advice", "module_utils._inspection")
    prefixes = tuple(
        f"{ROOT}.{name}"
        for name in (*needs_none, "module_utils._change.", "module_utils._command", "plugin_utils._plans.")
    )
    for name, source in sources():
        if name.startswith(prefixes):
            assert not [each for each in imports(source, name.rpartition(".")[0]) if each.startswith("ansible.")], name


def test_a_host_is_inspected_with_the_standard_library_alone(machine):
    script = (
        "from module_utils._inspection import Host, Request, inspect\n"
        f"print(inspect(Host({str(machine.gpus('gfx1031').rocm().root)!r}), Request()).gpus[0].route)"
    )
    done = subprocess.run([sys.executable, "-SEc", script], cwd=PLUGINS, capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("override\n", "")


def test_any_is_left_only_where_data_enters_or_leaves():
    decoders = (
        r"module_utils\._formats\.(binary|compression|msgpack|tensile)|module_utils\._probe\.(managed|records|state)"
    )
    with_ansible = (
        r"(action|lookup)\.\w+|modules\.rocm_facts|"
        r"plugin_utils\._(action|facts|host_run|ledger|outcome|packs|secrets|sending|variables|plans\.(run|roles)|windows\.actions)"
    )
    loose = [
        name.removeprefix(f"{ROOT}.") for name, source in sources() if re.search(r"import .*\bAny\b|\bAny[],]", source)
    ]
    assert [name for name in loose if not re.fullmatch(f"{decoders}|{with_ansible}", name)] == []
