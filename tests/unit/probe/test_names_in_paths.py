"""A word in a folder's name, or in an argument, says nothing of a program."""

import pytest

from unit.binaries import elf

HIP, CUDA = "libamdhip64.so.6", "libcudart.so.12"


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1030").rocm()


def fixes(machine):
    return " ".join(finding.fix for finding in machine.facts().findings)


@pytest.mark.parametrize("root", ["/srv/conda", "/srv/envs/conda", "/srv/envs/lab/conda"])
def test_a_conda_root_holds_its_environments_wherever_it_lies(host, root):
    host.torch(venv=root).torch("2.5.1+cu124", venv=f"{root}/envs/bad")
    host.file(f"{root}/conda-meta/history").file(f"{root}/envs/bad/conda-meta/history")
    assert host.ask(workloads=[root]).facts().verdict == "blocked"


@pytest.mark.parametrize("path", ["/srv/llama-finetune/train", "/srv/ggml/train", "/srv/whisperer", "/srv/ollama/x"])
def test_a_cuda_program_is_not_ggmls_for_its_path(host, path):
    assert fixes(host.program(path, needed=[CUDA])) == "Install the ROCm build of it, or rebuild it with HIP."


def test_a_program_is_ggmls_for_what_it_loads(host):
    host.file("/srv/libggml.so.0", elf(needed=[CUDA])).file(f"/srv/{CUDA}", elf())
    assert "-DGGML_HIP=ON" in fixes(host.program("/srv/main", needed=["libggml.so.0"], rpath="/srv"))


def test_so_is_a_python_package(host):
    host.wheel("llama_cpp_python", "0.3", {"llama_cpp/lib/libggml-cuda.so": elf(needed=[CUDA])})
    assert "-DGGML_HIP=ON" in fixes(host)


@pytest.mark.parametrize(
    ("command", "is_taken"),
    [
        ("/data/ollama-ui/bin/python app.py", False),
        ("/data/ollama-ui/bin/python backup.py /usr/bin/ollama", False),
        ("/data/ollama-ui/bin/python app.py -m vllm", False),
        ("/data/ollama-ui/bin/python -um vllm.entrypoints.openai.api_server", True),
        ("/data/ollama-ui/bin/vllm serve", True),
    ],
)
def test_a_unit_is_taken_for_what_it_starts(host, command, is_taken):
    host.venv("/data/ollama-ui").torch("2.5.1+cpu", venv="/data/ollama-ui").unit("web", f"ExecStart={command}")
    host.file("/data/ollama-ui/bin/vllm", "#!/data/ollama-ui/bin/python\n")
    assert bool(host.ask(workloads=[]).facts().workloads) == is_taken


def test_a_process_is_a_python_by_its_name_and_not_its_folders(host):
    host.venv().torch().process(7, "/usr/bin/python3.12", VIRTUAL_ENV="/srv/venv")
    host.file("/proc/7/cmdline", "/srv/bin/python-jobs/train\0")
    assert [workload.path for workload in host.ask(workloads=[]).facts().workloads] == ["/srv/venv"]


def test_an_environments_python_version_is_not_its_folders(host):
    venv = "/srv/python3.9-port/venv"
    host.venv(venv).remove(f"{venv}/bin/python").file(f"{venv}/bin/python", elf())
    assert host.facts(environments=[venv]).python.environments[0].interpreter.version == "3.12"


def test_an_add_on_of_cupy_is_no_second_build(host):
    host.wheel("cupy_rocm_7_0", "13.0", {"cupy_backends/cuda/api/runtime.so": elf(["gfx1030"], [HIP])})
    assert host.wheel("cupy_xarray", "0.1").ids() == []


def test_blender_has_ray_tracing_by_its_kernels_and_not_its_folder(host):
    host.file("/srv/kernel_rt_tests/4.2/scripts/addons_core/cycles/lib/kernel_gfx1030.fatbin.zst")
    host.link("/opt/rocm-6.4.0/lib/libamdhip64.so", HIP)
    assert host.program("/srv/kernel_rt_tests/blender", needed=[]).ids() == []
