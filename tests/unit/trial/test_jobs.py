"""The jobs themselves: their checking, and whole runs in a real Python with stand-ins for the frameworks."""

import ast
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._model.trials import Run
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import frameworks, subjects
from ansible_collections.gpulab.rocm.plugins.module_utils._trial.jobs import problems
from ansible_collections.gpulab.rocm.plugins.module_utils._trial.jobs.checking import POISON, Output, compare
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _command_archive

from integration import standins

STOOD_IN = ("torch", "jax", "tensorflow")
SMALL = problems.Problem((problems.Array((3,), [3, 1, 2]),), problems.Array((3,), [1, 2, 3]), tolerance=0.25)
VLLM_OPS = """
from torch import gpu
def rms_norm(out, input, weight, epsilon):
    gpu.launch("normalize", out.size, out.data, input.data, weight.data, epsilon)
"""


@pytest.mark.parametrize(
    ("values", "was_poisoned", "word"),
    [
        ([1, 2, 3], True, "correct"),
        ([1, 2.2, 3], False, "correct"),
        ([1, 2.3, 3], True, "wrong"),
        ([1, math.nan, 3], True, "wrong"),
        ([1, 2], True, "wrong"),
        ([], False, "wrong"),
        ([POISON] * 3, True, "untouched"),
        ([1, 2, POISON], True, "wrong"),
        ([3, 1, 2], True, "untouched"),
        ([0, 0, 0], False, "untouched"),
        ([0, 0, 0], True, "wrong"),
        ([1, 2, 0], False, "wrong"),
    ],
)
def test_an_output_is_correct_untouched_or_wrong(values, was_poisoned, word):
    assert compare(Output(values, was_poisoned), SMALL, "GPU 0").word == word


@pytest.mark.sweep
@pytest.mark.parametrize("step", problems.PROBLEMS)
def test_no_answer_is_near_what_unwritten_memory_holds(step):
    problem = problems.PROBLEMS[step]()
    assert len(problem.answer.values) == math.prod(problem.answer.shape)
    assert min(problem.answer.values) > problem.tolerance


def test_the_jobs_run_on_python_3_7_and_import_only_each_other():
    for path in Path(problems.__file__).parent.glob("*.py"):
        tree = ast.parse(path.read_text(), feature_version=(3, 7))
        assert [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level > 1] == []


@pytest.mark.sweep
@pytest.mark.parametrize(
    "load",
    [
        "sys.path.insert(0, archive)",
        "sys.path.append(archive); from gpulab_rocm.module_utils._archive import _Importer; sys.path.pop();"
        "sys.meta_path.insert(0, _Importer(open(archive, 'rb').read()))",
    ],
    ids=["as the command", "as a module"],
)
def test_the_sources_are_read_from_the_archive(tmp_path, load):
    (tmp_path / "archive").write_bytes(_command_archive.sources())
    script = (
        f"import sys; archive = sys.argv[1]; {load}\nfrom gpulab_rocm.module_utils._trial.frameworks import command"
    )
    script += "\nprint(command('python', 'vllm', 'rms_norm'))"
    printed = subprocess.check_output([sys.executable, "-ISc", script, tmp_path / "archive"], text=True)
    assert ast.literal_eval(printed) == frameworks.command("python", "vllm", "rms_norm")


class Environment:
    def __init__(self, folder):
        self.site, self.cwd = folder / "site", folder / "cwd"
        self.cwd.mkdir()
        self.add({"torch/version.py": "__version__ = '1.13.1'", **standins.NUMPY})
        for name in STOOD_IN:
            self.add(standins.package(name, Path(__file__).with_name("cpu_gpu.py")))

    def add(self, files):
        for name, text in files.items():
            (self.site / name).parent.mkdir(parents=True, exist_ok=True)
            (self.site / name).write_text(text)

    def trial(self, framework, gpus="works", **variables):
        def run(command):
            done = subprocess.run(
                command,
                env={"PYTHONPATH": str(self.site), "STANDIN_GPUS": gpus, **variables},
                cwd=self.cwd,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                check=False,
            )
            return Run("unknown", done.returncode, output=done.stdout)

        return frameworks.try_framework(sys.executable, framework, run)


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


def outcomes(trial):
    return [step.stage.diagnosis or step.stage.result for step in trial.steps[:3]]


@pytest.mark.sweep
class TestInAProcess:
    @pytest.mark.parametrize("framework", STOOD_IN)
    @pytest.mark.parametrize(
        ("gpus", "outcome"),
        [("works", "correct"), ("idle", "untouched"), ("off_by_one", "wrong_result"), ("full", "busy")],
    )
    def test_each_step_tells_what_the_gpu_did(self, environment, framework, gpus, outcome):
        assert outcomes(environment.trial(framework, gpus)) == [outcome] * 3

    @pytest.mark.parametrize("framework", STOOD_IN)
    def test_no_gpu_is_said_once(self, environment, framework):
        assert outcomes(environment.trial(framework, gpus="")) == ["no_device", "skipped", "skipped"]

    @pytest.mark.parametrize("framework", STOOD_IN)
    def test_every_gpu_is_tried_and_the_worst_is_named(self, environment, framework):
        reason = environment.trial(framework, "idle off_by_one works").summary.reason
        assert reason.startswith("product: 1 of 12288 values on GPU 1 differ from the CPU's: value 6144 is ")

    def test_a_crash_in_the_sort_leaves_the_other_results(self, environment):
        assert outcomes(environment.trial("torch", "crashes_in_sort")) == ["correct", "correct", "segfault"]

    def test_an_error_is_one_line_of_the_reason_and_whole_in_the_output(self, environment):
        step = environment.trial("torch", "unserved").steps[0]
        assert step.stage[:2] == ("failed", "GPU 0: RuntimeError: HIP error: invalid device function")
        assert "Compile with TORCH_USE_HIP_DSA" in step.run.output

    def test_a_failed_import_is_said_once(self, environment):
        environment.add({"jax/__init__.py": "raise OSError('libamdhip64.so.7: cannot open shared object file')"})
        trial = environment.trial("jax")
        assert outcomes(trial) == ["call_failed", "skipped", "skipped"]
        assert "jax cannot be imported: OSError: libamdhip64.so.7" in trial.summary.reason

    def test_what_is_not_installed_is_skipped_and_said(self, environment):
        (environment.site / "triton").mkdir()
        assert [step.stage[:2] for step in environment.trial("torch").steps[3:]] == [
            ("skipped", "torch 1.13.1 has no scaled_dot_product_attention."),
            ("skipped", "Triton is not installed."),
        ]

    def test_a_triton_that_is_broken_fails(self, environment):
        environment.add({"triton/__init__.py": "import libtriton"})
        assert environment.trial("torch").summary.reason.startswith("triton: GPU 0: ModuleNotFoundError")

    def test_work_that_tensorflow_moved_to_the_cpu_is_no_device(self, environment):
        source = (environment.site / "tensorflow/__init__.py").read_text()
        environment.add({"tensorflow/__init__.py": source.replace("device:GPU:", "device:CPU:")})
        assert outcomes(environment.trial("tensorflow")) == ["no_device"] * 3

    @pytest.mark.parametrize(("gpus", "result"), [("works", "correct"), ("idle", "launched"), ("off_by_one", "failed")])
    def test_vllm_is_tried_by_a_kernel_of_its_own(self, environment, gpus, result):
        environment.add({"vllm/__init__.py": "__version__ = '0.11.0'", "vllm/_custom_ops.py": VLLM_OPS})
        trial = environment.trial("vllm", gpus)
        assert [step.stage.result for step in trial.steps] == [result, "skipped", "skipped", "skipped"]

    @pytest.mark.parametrize(
        ("framework", "name", "callers", "ours"),
        [
            ("jax", "XLA_PYTHON_CLIENT_PREALLOCATE", "true", "false"),
            ("tensorflow", "TF_FORCE_GPU_ALLOW_GROWTH", "false", "true"),
            ("onnxruntime", "ORT_DISABLE_TELEMETRY", "0", "1"),
            ("vllm", "VLLM_NO_USAGE_STATS", "0", "1"),
        ],
    )
    def test_preallocation_and_telemetry_are_off_before_the_import(self, environment, framework, name, callers, ours):
        environment.add({f"{framework}/__init__.py": f"import os; raise ValueError(os.environ[{name!r}])"})
        assert environment.trial(framework, **{name: callers}).summary.reason.endswith(f"ValueError: {ours}")

    def test_no_module_comes_from_the_current_folder(self, environment, machine, monkeypatch):
        for name in ("__future__", "json", "linecache", "types", "random", "jax"):
            (environment.cwd / f"{name}.py").write_text("raise SystemExit('taken from the current folder')")
        monkeypatch.chdir(environment.cwd)
        subject = subjects.Environment(Host(str(machine.root)), sys.executable, ["jax"], None, print)
        [trial] = subject.attempt({"PYTHONPATH": str(environment.site), "STANDIN_GPUS": "works"}).frameworks
        assert ["verdict correct" in step.run.output for step in trial.steps] == [True] * 3

    def test_nothing_is_written(self, environment, tmp_path):
        before = list(os.walk(tmp_path))
        assert environment.trial("torch", HOME=str(tmp_path), TMPDIR=str(tmp_path)).summary.result == "correct"
        assert list(os.walk(tmp_path)) == before
