"""Imports point one way, and types are loose only at the edges."""

import ast
import re
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PLUGINS = Path(__file__).resolve().parents[3] / "plugins"
ROOT = "ansible_collections.gpulab.rocm.plugins"
# Each may import those before it. A folder's own files rank by the folder's name, and its rooms by theirs.
HOST_LAYERS = """
    _formats _formats.binary _formats.syntax _formats.text _formats.kernel_log _formats.package_logs
    _model.health _model.history _model
    _probe.fs _probe.places _probe.asked _probe.loaders _probe.machine _probe.sdk _probe.programs _probe.cluster
    _probe.health _probe.history _probe
    _advice.gpus _advice.boot _advice.sdk _advice.programs _advice.python _advice.environment _advice.rules
    _advice.rules.health _advice.rules.areas _advice.errors _advice.history _advice
    _history _inspection _watching
    _change _change.boot _change.sdk _change.tensile _change.python _change.runtime _change.killed_runs
    _capture.kinds _capture
    _trial.jobs _trial.witness _trial
    _command _command.modules _command.captures _command.main
    _archive
"""
WITH_ANSIBLE = "_module _changing_module _repository_module"
LAYERS = [
    *(f"module_utils.{name}" for name in (HOST_LAYERS + WITH_ANSIBLE).split()),
    *("modules", "plugin_utils", "action", "lookup", "doc_fragments"),
]
MOST_FILES = 20


def imports(source, package):
    """The full name of all that is imported, however and wherever it is spelt."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def rank(name):
    return LAYERS.index(max((layer for layer in LAYERS if f"{name}.".startswith(f"{ROOT}.{layer}.")), key=len))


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
        "from ... import _change",
        "from ..._advice.rules import rule",
        "from ....module_utils._change import files",
        "from ..sdk import installs",
        "from .. import host_facts",
        f"import {ROOT}.plugin_utils._facts",
        "def later():\n    from ..._module import finish",
    ],
)
def test_each_way_to_import_upwards_is_seen(line):
    assert upward_imports(line, f"{ROOT}.module_utils._probe.fs.host")


def folders():
    below = (path for top in ("module_utils", "plugin_utils") for path in (PLUGINS / top).rglob("*"))
    return Counter(path.parent for path in below if path.is_file() and path.suffix != ".pyc")


def test_no_folder_is_crowded():
    assert {folder.name: count for folder, count in folders().items() if count > MOST_FILES} == {}


def test_each_folder_for_hosts_has_its_rank():
    with_python = {".".join(folder.relative_to(PLUGINS).parts) for folder in folders() if any(folder.glob("*.py"))}
    assert {name for name in with_python if name.startswith("module_utils.")} - set(LAYERS) == set()


def test_the_types_do_no_input_or_output():
    allowed = ("__future__", "dataclasses", "functools", "json", "re", "typing", ROOT.partition(".")[0])
    for name, source in sources():
        if "._model." in name:
            assert [
                each for each in imports(source, name.rpartition(".")[0]) if each.partition(".")[0] not in allowed
            ] == []


@pytest.mark.sweep
def test_only_the_entry_points_import_ansible():
    prefixes = (*(f"{ROOT}.module_utils.{name}" for name in HOST_LAYERS.split()), f"{ROOT}.plugin_utils._plans.")
    for name, source in sources():
        if name.startswith(prefixes) and not name.endswith("_module"):
            assert not [each for each in imports(source, name.rpartition(".")[0]) if each.startswith("ansible.")], name


def test_a_host_is_inspected_with_the_standard_library_alone(machine):
    script = (
        "from module_utils._inspection import Asked, Host, inspect\n"
        f"print(inspect(Host({str(machine.gpus('gfx1031').rocm().root)!r}), Asked()).gpus[0].route)"
    )
    done = subprocess.run([sys.executable, "-SEc", script], cwd=PLUGINS, capture_output=True, text=True, check=False)
    assert (done.stdout, done.stderr) == ("override\n", "")


def test_any_is_left_only_where_data_enters_or_leaves():
    decoders = r"module_utils\._formats\.binary\.(reads|compression|msgpack|tensile)|module_utils\._model\.(managed|plain|state)"
    with_ansible = (
        r"(action|lookup)\.\w+|modules\.rocm_facts|"
        r"plugin_utils\._(action|calling|facts|host_run|ledger|module_action|outcome|packs|secrets|sending|variables|plans\.(run|roles)|windows\.actions)"
    )
    loose = [
        name.removeprefix(f"{ROOT}.") for name, source in sources() if re.search(r"import .*\bAny\b|\bAny[],]", source)
    ]
    assert [name for name in loose if not re.fullmatch(f"{decoders}|{with_ansible}", name)] == []
