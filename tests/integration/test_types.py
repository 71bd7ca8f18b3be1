"""mypy, with the project's settings, finds a misspelt key or word."""

import re
import shutil
import subprocess
import sys

import pytest

from lab.podman import PROJECT

pytestmark = pytest.mark.slow
SLIPS = [
    ("plugin_utils/_plans/sdk.py", "restore_link=removing", "restore_lnk=removing"),
    ("plugin_utils/_plans/driver.py", "self.packages.checks()", "self.package.checks()"),
    ("plugin_utils/_plans/runtime.py", '["rocm_runtime_override"]', '["rocm_runtime_overide"]'),
    ("plugin_utils/_plans/smoke_test.py", "facts.record.smoke", "facts.record.smok"),
    ("module_utils/_change/boot/driver_options.py", 'state.boot.get("ttm")', 'state.boots.get("ttm")'),
    ("module_utils/_advice/gpus/routes.py", 'return "override", donor', 'return "overide", donor'),
    ("module_utils/_advice/rules/coverage.py", 'gpu.route == "override"', 'gpu.route == "overide"'),
    ("module_utils/_advice/rules/access.py", '"warning",', '"warn",'),
    ("module_utils/_advice/rules/driver.py", 'Subject("gpu"', 'Subject("card"'),
    ("module_utils/_advice/verdicts.py", 'return "blocked"', 'return "broken"'),
    ("module_utils/_advice/sdk/sdk_conflicts.py", 'layout == "distro"', 'layout == "distribution"'),
    ("module_utils/_advice/smoke.py", 'Stage("built"', 'Stage("build"'),
    ("module_utils/_probe/places/environment.py", 'Scope("user"', 'Scope("usr"'),
]


def test_each_slip_is_found(tmp_path):
    shutil.copytree(PROJECT / "plugins", tmp_path / "plugins")
    for name, right, wrong in SLIPS:
        path = tmp_path / "plugins" / name
        assert right in path.read_text(), name
        path.write_text(path.read_text().replace(right, wrong, 1))
    command = [sys.executable, "-m", "mypy", "--config-file", PROJECT / "pyproject.toml", "plugins"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert set(re.findall(r"^plugins/(\S+?):[0-9]+: error", output, re.MULTILINE)) == {name for name, *_slip in SLIPS}
