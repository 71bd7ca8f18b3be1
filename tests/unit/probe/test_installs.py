import shutil
import zlib

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.sdk import tensile

from unit import binaries
from unit.binaries import SHARD
from unit.machine import COVERED, LIBRARY, MULTIARCH


def summary(machine):
    return [(each.path, each.aliases, each.version, each.layout, each.active) for each in machine.facts().installs]


def test_a_link_is_an_alias_and_a_copy_is_an_install(machine):
    assert summary(machine.rocm("5.5.0")) == [("/opt/rocm-5.5.0", ["/opt/rocm"], "5.5.0", "classic", True)]
    shutil.copytree(machine.path("/opt/rocm-5.5.0"), machine.remove("/opt/rocm").path("/opt/rocm"))
    assert summary(machine) == [
        ("/opt/rocm", [], "5.5.0", "classic", True),
        ("/opt/rocm-5.5.0", [], "5.5.0", "classic", False),
    ]


def test_side_by_side_versions_follow_the_link(machine):
    machine.rocm("6.4.0", link=False, packaged="versioned").rocm("6.2.4")
    assert [(each.version, each.active, each.package) for each in machine.facts().installs] == [
        ("6.2.4", True, None),
        ("6.4.0", False, "rocm-core6.4.0"),
    ]


def test_classic_4(machine):
    machine.file("/opt/rocm-4.5.2/.info/version", "4.5.2-164").file("/opt/rocm-4.5.2/bin/rsmiBindings.py")
    machine.blas(
        "/opt/rocm-4.5.2/rocblas/lib",
        ["gfx900"],
        soname="librocblas.so.0.1",
        library="/opt/rocm-4.5.2/rocblas/lib/library",
    )
    install = machine.link("/opt/rocm-4.5.2/lib/librocblas.so", "../rocblas/lib/librocblas.so.0.1").facts().active
    assert install.rocblas.tensile.path == "/opt/rocm-4.5.2/rocblas/lib/library"
    assert (install.components, install.rocm_smi_bindings) == ({"rocblas": "0.1"}, "/opt/rocm-4.5.2/bin")


def therock(machine, top):
    machine.file(f"{top}/lib/librocblas.so.5", binaries.kpack_library()).file(
        f"{top}/.kpack/blas_lib_gfx1031.kpack", binaries.kpack(["gfx1031"])
    )
    return machine.files(f"{top}/lib/rocblas/library/gfx1031", binaries.tensile_set("gfx1031"))


def test_therock_packages(machine):
    therock(machine, "/opt/rocm/core-10.0").file("/opt/rocm/core-10.0/.info/version", "10.0.0").package(
        "amdrocm-base10.0", "10.0.0-4"
    )
    machine.link("/opt/rocm/core", "core-10.0").link("/opt/rocm/lib", "core-10.0/lib").gpus("gfx1031")
    facts = machine.facts()
    assert summary(machine) == [("/opt/rocm/core-10.0", ["/opt/rocm/core"], "10.0.0", "therock", True)]
    assert (facts.active.rocblas.kernel_targets, facts.active.package) == (["gfx1031"], "amdrocm-base10.0")
    assert (facts.gpus[0].route, facts.verdict) == ("native", "ready")


def test_therock_tarball(machine):
    therock(machine, "/home/ada/sdk").file("/home/ada/sdk/.info/version", "7.14.1").env(ROCM_PATH="/home/ada/sdk/")
    assert summary(machine) == [("/home/ada/sdk", [], "7.14.1", "therock", True)]


def test_therock_wheels(machine):
    site = "/srv/venv/lib/python3.12/site-packages"
    therock(machine, f"{site}/_rocm_sdk_libraries").file(f"{site}/rocm_sdk_core-10.0.0.dist-info/METADATA")
    machine.file(f"{site}/torch/version.py", "hip = '7.15.1'\n").file(
        f"{site}/_rocm_sdk_core/lib/libamdhip64.so.7", binaries.elf()
    )
    machine.file(
        f"{site}/torch/lib/libtorch_hip.so", binaries.elf(["gfx1031"], ["librocblas.so.5", "libamdhip64.so.7"])
    )
    machine.gpus("gfx1031").ask(workloads=["/srv/venv"])
    assert summary(machine) == [(f"{site}/_rocm_sdk_libraries", [], "10.0.0", "therock", False)]
    assert list(machine.facts().workloads[0].runs_on.values()) == [True]


def test_debian_single_master_is_never_decoded(machine):
    install = machine.trixie().facts().active
    assert (install.path, install.version, install.runtime_version, install.package) == (
        "/usr",
        "5.5.1",
        "6.1.2",
        "librocblas0",
    )
    assert {name: each.complete for name, each in install.rocblas.tensile.targets.items()} == dict.fromkeys(
        ["gfx803", *COVERED], True
    )


def test_fedora_and_arch(machine):
    machine.remove("/var/lib/dpkg").system("fedora-43").blas("/usr/lib64").file(
        "/usr/lib64/libamdhip64.so.6.4.43484", binaries.elf()
    )
    assert summary(machine) == [("/usr", [], "6.4", "distro", True)]
    machine.remove("/usr/lib64").system("arch").rocm("7.2.0", "/opt/rocm", link=False).file(
        "/var/lib/pacman/local/rocm-core-7.2.0-1/desc"
    )
    assert summary(machine) == [("/opt/rocm", [], "7.2.0", "distro", True)]


def test_ollama_bundles_its_own(machine):
    folder = "/usr/local/lib/ollama/rocm_v7_2"
    machine.gpus("gfx1030").blas(folder, ["gfx1100"]).file(
        f"{folder}/libggml-hip.so", binaries.elf(["gfx1030"], ["librocblas.so.4"])
    )
    machine.program("/usr/local/bin/ollama", needed=[])
    assert summary(machine) == [(folder, [], "7.2", "bundled", False)]
    assert "workload_tensile_missing" in machine.ids()


def test_folders_left_by_a_removed_release_are_no_install(machine):
    machine.files("/opt/rocm-6.2.0/lib/rocblas/library/gfx1031", binaries.tensile_set("gfx1031"))
    assert summary(machine.files(f"{MULTIARCH}/rocblas/4.4.1/library/gfx1031", binaries.tensile_set("gfx1031"))) == []


def coverage(machine, gfx="gfx1030"):
    return machine.facts().active.rocblas.tensile.targets[gfx]


@pytest.mark.parametrize("name", binaries.tensile_set("gfx1030"))
def test_each_missing_file_is_named(machine, name):
    found = coverage(machine.rocm().remove(f"{LIBRARY}/{name}"))
    assert (found.complete, found.missing) == (False, [name])


def test_a_targets_folder_replaces_the_directory_even_when_empty(machine):
    machine.rocm().path(f"{LIBRARY}/gfx1030").mkdir()
    assert coverage(machine).complete is False
    assert coverage(machine.files(f"{LIBRARY}/gfx1030-xnack-", binaries.tensile_set("gfx1030", tuned=False))).complete


def test_xnack_suffixes_and_generic_sets(machine):
    files = {
        name.replace(".hsaco", "-xnack-.hsaco"): data
        for name, data in binaries.tensile_set("gfx90a", tuned=False).items()
    }
    found = coverage(machine.rocm().files(LIBRARY, files), "gfx90a")
    assert (found.complete, found.tuned) == (True, False)


def test_links_to_a_siblings_files_are_no_cover(machine):
    for name in binaries.tensile_set("gfx1030"):
        if "gfx1030" in name:
            machine.rocm().link(f"{LIBRARY}/{name.replace('gfx1030', 'gfx1031')}", name)
    assert coverage(machine, "gfx1031").missing == ["Kernels.so-000-gfx1031.hsaco (holds gfx1030 code)"]


def test_files_that_no_package_owns_are_foreign(machine):
    machine.rocm(packaged=True).files(LIBRARY, binaries.tensile_set("gfx1031"))
    machine.file("/var/lib/dpkg/info/rocblas.list", f"{LIBRARY}/Kernels.so-000-gfx1030.hsaco\n")
    assert (coverage(machine).origin, coverage(machine, "gfx1031").origin) == ("package", "foreign")


@pytest.mark.parametrize(("value", "targets"), [("/srv/tensile", ["gfx1031"]), ("", [])])
def test_the_libpath_variable_replaces_the_search(machine, value, targets):
    machine.rocm().files("/srv/tensile", binaries.tensile_set("gfx1031")).env(ROCBLAS_TENSILE_LIBPATH=value)
    assert list(machine.facts().active.rocblas.tensile.targets) == targets


def test_hipblaslt_with_compressed_indexes(machine):
    files = binaries.tensile_set("gfx1100")
    files = {
        name + ".zlib" * name.endswith(".dat"): zlib.compress(data) if name.endswith(".dat") else data
        for name, data in files.items()
    }
    machine.rocm().files("/opt/rocm-6.4.0/lib/hipblaslt/library", files)
    assert machine.facts().active.hipblaslt.tensile.targets["gfx1100"].complete


def test_a_windows_sdk(machine):
    top = "/mnt/c/Program Files/AMD/ROCm/6.1"
    machine.files(f"{top}/bin/rocblas/library", binaries.tensile_set("gfx1100")).remove(
        f"{top}/bin/rocblas/library/{SHARD}_gfx1100.co"
    )
    host = Host(str(machine.root))
    assert tensile.probe(host, tensile.directory_under(host, top)).targets["gfx1100"].missing == [f"{SHARD}_gfx1100.co"]
