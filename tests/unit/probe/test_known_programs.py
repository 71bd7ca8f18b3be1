"""A known program is one row."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._model import known_programs
from ansible_collections.gpulab.rocm.plugins.module_utils._model.known_programs import KNOWN

from unit.binaries import elf

pytestmark = pytest.mark.sweep
PLUGINS = Path(__file__).resolve().parents[3] / "plugins"
HIP = "libamdhip64.so.6"
# What each is told, if it is built for no GPU.
TOLD = {
    "Ollama": "Unpack Ollama's ROCm archive, of the same version, so that it lies in /usr/local/lib/ollama.",
    "whisper.cpp": "-DGGML_HIP=ON",
    "llama.cpp": "-DGGML_HIP=ON",
    "stable-diffusion.cpp": "rebuild it with HIP",
    "LocalAI": "rebuild it with HIP",
    "vLLM": "rebuild it with HIP",
    "Blender": "Install HIP",
}
# The row goes in before anything reads the table, as it would in the source.
WITH_ONE_MORE_ROW = """
import json, sys
from module_utils._model import known_programs
known_programs.KNOWN += (
    known_programs.KnownProgram(
        "Foldit", ("foldd",), "Unpack Foldit's HIP pack into {folder}.", folders=("/apps/*/bin",),
        own_folder="lib/foldit", hip_back_ends=("hip.so",), cpu_switch="FOLD_ON", cpu_values=("cpu",),
    ),
)
from module_utils._inspection import Asked, Host, inspect
facts = inspect(Host(sys.argv[1]), Asked(users=[]))
answers = [[each.known_as, str(answer.place), answer.cause] for each in facts.programs for answer in each.answers]
print(json.dumps([answers, [finding.fix for finding in facts.findings]]))
"""


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1030").rocm()


@pytest.mark.parametrize(("known", "file"), [(known, file) for known in KNOWN for file in known.files])
def test_each_is_found_unlisted_and_given_its_remedy(host, known, file):
    program = elf() + b"GGML_ASSERT" * (file in known.shared_names)
    facts = host.remove("/opt/rocm-6.4.0/lib/libamdhip64.so.6").file(f"{known.folders[0]}/{file}", program).facts()
    assert [program.known_as for program in facts.programs] == [known.name]
    assert TOLD[known.name] in " ".join(each.fix for each in facts.findings if each.subject_kind == "workload")


def test_other_software_of_the_same_name_is_left_alone(host):
    assert host.file("/usr/local/bin/llama", elf()).facts().programs == []


def with_one_more_row(machine):
    command = [sys.executable, "-SEc", WITH_ONE_MORE_ROW, str(machine.root)]
    return json.loads(subprocess.run(command, cwd=PLUGINS, capture_output=True, check=True).stdout)


def test_a_new_row_is_found_judged_and_given_its_remedy(host):
    assert host.file("/apps/fold/bin/foldd", elf()).facts().programs == []
    remedy = "Unpack Foldit's HIP pack into /apps/fold/lib/foldit."
    assert with_one_more_row(host) == [[["Foldit", "system", "library"]], [remedy]]

    host.file("/apps/fold/lib/foldit/hip.so", elf(["gfx1030"], [HIP]))
    assert with_one_more_row(host) == [[["Foldit", "system", None]], []]

    host.unit("fold", "ExecStart=/apps/fold/bin/foldd", "Environment=FOLD_ON=cpu")
    fix = "Remove it from /etc/systemd/system/fold.service."
    assert with_one_more_row(host) == [[["Foldit", "service:fold.service", "switched_off"]], [fix]]


@pytest.mark.parametrize(
    ("image", "variables", "is_replaced"),
    [
        ("ollama/ollama", {}, True),
        ("docker.io/ollama/ollama:0.9.0@sha256:00", {}, True),
        ("rocm.lab/ollama/ollama:latest", {}, True),
        ("ollama/ollama:0.9.0-rocm", {}, False),
        ("ollama/ollama", {"OLLAMA_VULKAN": "1"}, False),
        ("ollama/ollama:0.30.4", {}, False),
        ("ollama/ollama:0.30.4", {"OLLAMA_VULKAN": "0"}, True),
        ("ollama/ollama-webui", {}, False),
        ("my-ollama/ollama", {}, False),
    ],
)
def test_an_image_without_rocm_is_told_by_its_repository_and_tag(image, variables, is_replaced):
    assert known_programs.rocm_image_for(image, variables) == ("ollama/ollama:rocm" if is_replaced else None)


def test_no_probe_names_ollama():
    sources = (PLUGINS / "module_utils/_probe").rglob("*.py")
    assert [path.name for path in sources if re.search("ollama", path.read_text(), re.IGNORECASE)] == []
