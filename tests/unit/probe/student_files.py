"""What a student can write to hold up or bloat the facts, for the tests and the benchmark."""

from collections.abc import Callable
from typing import NamedTuple

import msgpack

from unit import binaries
from unit.formats.parsers import master_of

HOME = "/home/ada"
APP, VENV = f"{HOME}/app", f"{HOME}/venv"
TORCH = f"{VENV}/lib/python3.12/site-packages/torch"
HIP = "libamdhip64.so.6"
CASES = {}


class Case(NamedTuple):
    write: Callable[[object, int], object]
    count: int  # of whatever it repeats


def case(name, count):
    def register(write):
        CASES[name] = Case(write, count)
        return write

    return register


def lab_host(machine):
    """It is ready, until a case is written."""
    return machine.gpus("gfx1030").rocm().user("ada", True).file(f"{HOME}/.bashrc")


def numbered(pattern, count, between=":"):
    return between.join(pattern.format(index) for index in range(count))


def bashrc(machine, text):
    return machine.file(f"{HOME}/.bashrc", text).program(APP, ["gfx1030"])


def launcher(machine, text):
    machine.program(APP, ["gfx1030"]).file(f"{HOME}/start", f"#!/bin/sh\n{text}\n")
    return machine.ask(workloads=[f"{HOME}/start"])


def running(machine, **variables):
    return machine.file(APP, binaries.elf(["gfx1030"], [HIP])).process(7, APP, **variables)


def wildcards(machine, count):
    """A pattern with two to the power of `count` matches."""
    machine.file(f"{HOME}/two/a/x").file(f"{HOME}/two/b/x")
    return f"{HOME}/two" + "/*/.." * count


@case("LD_PRELOAD times LD_LIBRARY_PATH", 1000)
def preload_times_path(machine, count):
    bashrc(machine, f"export LD_PRELOAD={numbered('l{}', count)} LD_LIBRARY_PATH={numbered('/d{}', count)}")


@case("the same in a process", 1000)
def preload_times_path_in_a_process(machine, count):
    running(machine, LD_PRELOAD=numbered("l{}", count), LD_LIBRARY_PATH=numbered("/d{}", count))


@case("a chain of links times NEEDED", 800)
def chain_of_links(machine, count):
    machine.file(f"{HOME}/a/x").link(f"{HOME}/l39", "gone")
    for index in range(39):
        machine.link(f"{HOME}/l{index}", "a/../" * count + f"l{index + 1}")
    machine.program(APP, ["gfx1030"], numbered("n{}", count // 16).split(":"), rpath=f"{HOME}/l0")


@case("NEEDED times RPATH", 1000)
def needed_times_rpath(machine, count):
    machine.program(APP, ["gfx1030"], numbered("l{}", count).split(":"), rpath=numbered("/d{}", count))


@case("NEEDED times RPATH, all of them there", 800)
def needed_times_real_rpath(machine, count):
    for index in range(count):
        machine.file(f"{HOME}/d{index}/l{index}", binaries.elf())
    needed = [HIP, *numbered("l{}", count).split(":")]
    machine.program(APP, ["gfx1030"], needed, rpath=numbered("$ORIGIN/d{}", count))


@case("programs times a chain of libraries", 1600)
def programs_times_libraries(machine, count):
    for index in range(count):
        machine.file(f"{APP}/p{index}", binaries.elf(["gfx1030"], [HIP, "l0.so"]))
        machine.file(f"{APP}/l{index}.so", binaries.elf(needed=[f"l{(index + 1) % count}.so"]))
    machine.ask(workloads=[APP])


@case("programs that each lack many libraries", 800)
def many_faults(machine, count):
    for index in range(count):
        machine.file(f"{APP}/p{index}", binaries.elf(["gfx1030"], numbered("l{}" + "x" * 200, 30).split(":")))
    machine.ask(workloads=[APP])


@case("programs that look for ggml's back ends", 2000)
def many_programs(machine, count):
    machine.file(f"{APP}/libggml.so", binaries.elf()).ask(workloads=[APP])
    machine.files(APP, {f"p{index}": binaries.elf(["gfx1030"], [HIP, "libggml.so"]) for index in range(count)})


@case("long variables in .bashrc", 60_000)
def long_variables(machine, count):
    bashrc(machine, f"V={'x' * count}\n" + numbered("export HSA_OVERRIDE_GFX_VERSION_{}=$V", 12, "\n"))


@case("a long variable in environment.d", 1_500_000)
def long_in_environment_d(machine, count):
    bashrc(machine, "").file(f"{HOME}/.config/environment.d/a.conf", f"HIP_VISIBLE_DEVICES={'9' * count}")


@case("a long variable in config.fish", 1_500_000)
def long_in_fish(machine, count):
    bashrc(machine, "").file("/etc/passwd", f"ada:x:54321:54321::{HOME}:/bin/fish\n")
    machine.file(f"{HOME}/.config/fish/config.fish", f"set -x HIP_VISIBLE_DEVICES {'9' * count}")


@case("a long variable in a process", 1_500_000)
def long_in_a_process(machine, count):
    running(machine, HSA_OVERRIDE_GFX_VERSION="x" * count)


@case("many variables in a process", 8000)
def many_in_a_process(machine, count):
    running(machine, **{f"HSA_OVERRIDE_GFX_VERSION_{index}": "10.3.0" for index in range(count)})


@case("many variables in a unit's EnvironmentFile", 8000)
def many_in_a_unit(machine, count):
    machine.file(f"{HOME}/env", numbered("HSA_OVERRIDE_GFX_VERSION_{}=x", count, "\n")).program(APP, ["gfx1030"])
    machine.unit("app", f"ExecStart={APP}", f"EnvironmentFile={HOME}/env")


@case("many variables in a launcher", 8000)
def many_in_a_launcher(machine, count):
    launcher(machine, numbered("export HSA_OVERRIDE_GFX_VERSION_{}=x", count, "\n") + f"\nexec {APP}")


@case("a long variable in a container", 1_500_000)
def long_in_a_container(machine, count):
    config = '{"Name": "/a", "State": {"Running": true}, "Config": {"Image": "b", "Env": ["HSA_XNACK=%s"]}}'
    files = {"config.v2.json": config % ("x" * count), "hostconfig.json": '{"Privileged": true}'}
    machine.file("/usr/bin/dockerd").files("/var/lib/docker/containers/a", files)


@case("many paths to ROCm", 16_000)
def many_references(machine, count):
    lines = (f"export LD_LIBRARY_PATH={numbered(f'/rocm{line}-{{}}', count // 32)}" for line in range(32))
    machine.file(f"{HOME}/.bashrc", "\n".join(lines))


@case("many sourced files", 40_000)
def many_sourced(machine, count):
    bashrc(machine, numbered(". ~/f{}", count, "\n"))


@case("a launcher's commands times its PATH", 1000)
def commands_times_path(machine, count):
    launcher(machine, f"PATH={numbered('/d{}', count)}\n" + numbered("c{}", count, "\n"))


@case("a launcher that goes ever deeper", 100_000)
def ever_deeper(machine, count):
    launcher(machine, "cd aaaaaaaa\n" * count + "./app")


@case("wildcards in `conda activate`", 24)
def wildcards_in_conda(machine, count):
    launcher(machine, f"conda activate '{wildcards(machine, count)}'\nexec python")


@case("wildcards in VIRTUAL_ENV", 24)
def wildcards_in_a_process(machine, count):
    machine.python("3.12").process(7, "/usr/bin/python3.12", VIRTUAL_ENV=wildcards(machine, count))
    machine.file("/proc/7/cmdline", "python\0")


@case("wildcards in a path to kpack archives", 24)
def wildcards_in_kpack(machine, count):
    reference = msgpack.packb({"kpack_search_paths": [wildcards(machine, count)]})
    machine.file(APP, binaries.elf(sections={".rocm_kpack_ref": reference})).ask(workloads=[APP])


@case("a conda root that lists itself", 8)
def loop_of_environments(machine, count):
    machine.file(f"{VENV}/conda-meta/history").torch(venv=VENV)
    for index in range(count):
        machine.link(f"{VENV}/envs/e{index}", "..")


@case("links times conda environments in a home", 800)
def links_times_environments(machine, count):
    for index in range(count):
        machine.file(f"{HOME}/conda/envs/e{index}/x").link(f"{HOME}/l{index}", "conda")
    machine.ask(search_homes=True)


@case("code for many targets", 8000)
def many_targets(machine, count):
    bundles = b"".join(binaries.bundle([f"gfx{index:0100}"]) for index in range(count))
    machine.file(APP, binaries.elf(sections={".hip_fatbin": bundles})).ask(workloads=[APP])


@case("many names of HIP in a program", 40_000)
def many_names(machine, count):
    names = numbered("libamdhip64.so.{}\0", count, "").encode()
    machine.file(APP, binaries.elf(sections={".rodata": names})).ask(workloads=[APP])


@case("a long version in torch/version.py", 1_500_000)
def long_version(machine, count):
    machine.venv(VENV).torch(venv=VENV).file(f"{TORCH}/version.py", f"__version__ = '{'1' * count}'\nhip = '6.2'\n")


@case("blanks in torch/version.py", 1_500_000)
def blanks_in_version(machine, count):
    machine.venv(VENV).torch(venv=VENV).append(f"{TORCH}/version.py", "a" + " \n" * (count // 2))


@case("blanks in CMakeLists.txt", 1_500_000)
def blanks_in_cmake(machine, count):
    text = "find_package " * (count // 26) + "\n" * (count // 2)
    machine.program(f"{APP}/run", ["gfx1030"]).file(f"{APP}/CMakeLists.txt", text).ask(workloads=[APP])


@case("long names in a Tensile master", 1_500_000)
def long_shard_name(machine, count):
    machine.venv(VENV).torch(venv=VENV)
    machine.file(f"{TORCH}/lib/rocblas/library/TensileLibrary_lazy_gfx1030.dat", master_of(["x" * count]))


@case("Flatpak's overrides times its programs", 400)
def flatpak_overrides(machine, count):
    folder = f"{HOME}/.local/share/flatpak/app/a.b/current/active/files"
    machine.files(folder, {f"p{index}": binaries.elf(["gfx1030"], [HIP]) for index in range(count // 4)})
    machine.file(f"{HOME}/.local/share/flatpak/overrides/global", "devices=a;b\n" * 800 * count).ask(workloads=[folder])


@case("many shards in a Tensile master", 40_000)
def many_shards(machine, count):
    master = master_of(f"{binaries.SHARD}_{index}" for index in range(count))
    machine.venv(VENV).torch(venv=VENV).file(f"{TORCH}/lib/rocblas/library/TensileLibrary_lazy_gfx1030.dat", master)


@case("many damaged libraries", 1000)
def many_damaged(machine, count):
    machine.program(f"{APP}/run", ["gfx1030"]).ask(workloads=[APP])
    machine.files(APP, {f"{index:0200}.so": binaries.elf()[:100] for index in range(count)})


@case("links that multiply a pattern's matches", 320)
def links_in_a_pattern(machine, count):
    machine.file(f"{APP}/blender", binaries.elf()).ask(workloads=[f"{APP}/blender"])
    for name in ("scripts", "cycles", "lib", *numbered("4.{0}:addons{0}:kernel_{0}", count).split(":")):
        machine.link(f"{APP}/{name}", ".")


@case("blanks in pyvenv.cfg", 500_000)
def blanks_in_pyvenv(machine, count):
    machine.venv(VENV).torch(venv=VENV).file(f"{VENV}/pyvenv.cfg", f"home = /{' ' * count}x")
