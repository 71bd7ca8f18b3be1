"""The choice of an SDK, against the stand-ins' own lists of what is published."""

import re
from dataclasses import replace

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.sdk import available_releases, releases, repositories
from ansible_collections.gpulab.rocm.plugins.module_utils._formats import gfx
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import sdk

from lab.guest import published

pytestmark = pytest.mark.sweep

MIRROR = "http://127.0.0.1"
HELD = published.repositories()
LISTED = {name for each in (*releases.AMD, *releases.DISTRIBUTIONS) for name in each.systems.split()}
SYSTEMS = sorted({*LISTED, "rocky-9.9", "almalinux-10.3", "ubuntu-27.04", "fedora-45"})
KERNEL = "/proc/sys/kernel/osrelease"


def plan(machine, **variables):
    return machine.plan("sdk", **{f"rocm_{name}": value for name, value in variables.items()})


def titles(machine, **variables):
    return [each["title"] for each in plan(machine, **variables)["packages"]["candidates"]]


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.sweep
def test_every_target_gets_packages_that_exist_or_a_way_out(machine, system):
    name = "opensuse-20261201" if system == "tumbleweed" else system
    run = machine.gpus("gfx1030").system(name).run({"rocm_sdk_mirror": MIRROR})
    for target in gfx.TARGETS:
        facts = replace(run.facts, gpus=[replace(run.facts.gpus[0], gfx=target)])
        try:
            made = sdk.plan(facts, run.variables)
        except Refused as error:
            assert re.search(r"Install .*\(rocm_sdk_(source|local_packages)", str(error)), target
            continue
        assert made.packages.candidates, target
        for each in made.packages.candidates:
            source = each.repository
            held = (
                HELD[source.url.removeprefix(f"{MIRROR}/"), source.suite] if source else published.DISTRIBUTIONS[system]
            )
            assert set(each.installing) <= set(held), (target, each.title)


def test_the_table_names_the_targets_that_therock_publishes():
    for release in (each for each in releases.AMD if each.is_therock):
        assert sorted(filter(release.covers, gfx.TARGETS)) == sorted(published.THEROCK_TARGETS)


@pytest.mark.parametrize("system", published.ROCBLAS_TARGETS)
def test_the_table_names_the_targets_of_a_distributions_rocblas(system):
    (release,) = (each for each in releases.DISTRIBUTIONS if system in each.systems.split())
    assert set(release.targets.split()) == set(published.ROCBLAS_TARGETS[system].split())


@pytest.mark.parametrize("target", ["gfx1150", "gfx1152", "gfx1153"])
def test_fedora_43s_own_rocm_is_advised_for_ryzen_ai(machine, target):
    facts = machine.system("fedora-43").facts()
    assert "rocm_sdk_source: distro" in available_releases.suggestion(facts, target)


@pytest.mark.parametrize(
    ("system", "driver", "folder"),
    [
        ("rocky-8.10", "6.1.2", "rhel/8.10"),
        ("rocky-8.10", "6.4.1", "el/8.10"),
        ("rocky-8.10", "30.10.1", "el/8.10"),
        ("rocky-8.10", "30.10.2", "el/8"),
        ("almalinux-8.10", "30.30.2", "el/8"),
        ("rocky-9.6", "30.10.2", "el/9.6"),
        ("rocky-9.7", "30.30.2", "el/9.7"),
        ("rocky-10.1", "30.30.2", "el/10"),
        ("centos-10", "30.30.2", "el/10"),
        ("sles-15.7", "30.30.2", "sle/15.7"),
    ],
)
def test_the_drivers_folder_is_the_one_in_amds_guide(machine, system, driver, folder):
    found = repositories.for_driver(driver, machine.system(system).facts().system, repositories.Mirror(MIRROR))
    assert found.url == f"{MIRROR}/amdgpu/{driver}/{folder}/main/x86_64"


def test_centos_stream_9_has_no_folder_of_the_driver(machine):
    with pytest.raises(Refused, match="CentOS Stream is none of them"):
        machine.gpus("gfx1100").system("centos-9").kernel().plan("driver", rocm_driver_source="dkms")


@pytest.mark.parametrize(
    ("target", "system", "first"),
    [
        ("gfx90c", "ubuntu-22.04", "rocm-hip-runtime6.3.3"),
        ("gfx90c", "ubuntu-24.04", "rocm-hip-runtime6.3.3"),  # llama.cpp does not build with Ubuntu's 5.5
        ("gfx906", "debian-13", "rocminfo"),
        ("gfx906", "rocky-9.9", "rocm-hip-runtime6.3.3"),
        ("gfx1031", "rocky-9.9", "amdrocm10.2-gfx1031"),
        ("gfx1031", "almalinux-10.3", "amdrocm10.2-gfx1031"),
        ("gfx906", "centos-9", "rocm-hip-runtime6.3.3"),
        ("gfx1031", "centos-9", "amdrocm10.2-gfx1031"),
        ("gfx1010", "debian-13", "amdrocm7.14-gfx1010"),
        ("gfx1012", "ubuntu-26.04", "amdrocm7.14-gfx1012"),
        ("gfx1013", "ubuntu-22.04", "amdrocm10.2-gfx1010"),
    ],
)
def test_what_auto_takes(machine, target, system, first):
    assert plan(machine.gpus(target).system(system))["packages"]["install"][0] == first


def test_rdna1_gets_10_0_only_on_an_old_kernel_or_by_name(machine):
    found = titles(machine.gpus("gfx1010").system("debian-12"))
    assert found == [f"ROCm {version} from AMD" for version in ("7.14.0", "10.2.0", "10.1.0")]
    assert "fail every launch" in plan(machine, sdk_version="10.0")["warnings"][0]
    assert titles(machine.file(KERNEL, "6.8.0-45"))[0] == "ROCm 10.2.0 from AMD"
    assert titles(machine.kernel("6.14.0-1"))[0] == "ROCm 7.14.0 from AMD"  # it is the next to boot


def test_auto_never_falls_back_to_a_release_that_does_not_serve_the_card(machine):
    assert titles(machine.gpus("gfx906").system("debian-13")) == ["ROCm 5.5.1 from the distribution"]


def test_a_card_that_nothing_serves_is_warned_of(machine):
    (warning,) = plan(machine.gpus("gfx906").system("almalinux-10.3"))["warnings"]
    assert ("not known to support gfx906" in warning, "rocm_tensile_packs" in warning) == (True, True)


def test_a_named_therock_release_that_lacks_the_card(machine):
    with pytest.raises(Refused, match=r'no package for gfx906; it offers gfx908.*rocm_sdk_version: "6.3.3"'):
        plan(machine.gpus("gfx906"), sdk_version="10.1")
    asked = plan(machine, sdk_version="10.1", sdk_allow_unsupported=True)
    assert asked["packages"]["install"][0] == "amdrocm10.1-gfx906"


def test_someone_elses_build_of_therock_is_kept(machine):
    assert not plan(machine.gpus("gfx906").therock("10.1", ["gfx906"], "0-gfx906+20261101"))["work"]


def test_a_therock_that_lacks_the_card_does_not_get_every_target(machine):
    assert not plan(machine.gpus("gfx906").therock("10.1", ["gfx1030"]))["work"]


@pytest.mark.parametrize(
    ("system", "version", "url", "first"),
    [
        ("ubuntu-24.04", "7.2.5", "rocm/apt/7.2.5", "rocm-hip-runtime7.2.5"),
        ("rocky-9.9", "7.2.4", "rocm/el9/7.2.4/main", "rocm-hip-runtime7.2.4"),
        ("debian-13", "7.14.1", "rocm/packages-multi-arch/debian13", "amdrocm7.14-gfx1030"),
        ("rocky-9.10", "10.3", "rocm/core/packages/rhel9/x86_64", "amdrocm10.3-gfx1030"),
    ],
)
def test_a_later_release_than_the_table_knows_is_asked_for(machine, system, version, url, first):
    packages = plan(machine.gpus("gfx1030").system(system), sdk_version=version, sdk_mirror=MIRROR)["packages"]
    assert (packages["repository"]["url"], packages["install"][0]) == (f"{MIRROR}/{url}", first)


@pytest.mark.parametrize(("system", "is_needed"), [("fedora-44", True), ("rocky-9.9", False)])
def test_dnf5_gets_the_plugin_that_runs_the_hook(machine, system, is_needed):
    assert (
        "libdnf5-plugin-actions" in plan(machine.gpus("gfx1100").system(system))["packages"]["install"]
    ) == is_needed


@pytest.mark.parametrize("system", ["ubuntu-27.04", "fedora-45", "arch"])
def test_a_distribution_whose_version_is_not_known(machine, system):
    made = plan(machine.gpus("gfx803").system(system))
    (asked,) = made["packages"]["candidates"]
    assert ("ROCm 0" in str(made), "not known" in made["notes"][0]) == (False, True)
    assert [(each["since"], each["before"]) for each in asked["limits"]] == [("0", "7")]


def test_a_named_version_is_held_against_the_distributions_index(machine):
    (asked,) = plan(machine.gpus("gfx1030").system("forky"), sdk_version="7.2")["packages"]["candidates"]
    assert (asked["version_of"], asked["limits"][0]["since"], asked["limits"][0]["before"]) == (
        "librocblas-dev",
        "7.2",
        "7.3",
    )


@pytest.mark.parametrize(
    ("prepare", "variables", "targets"),
    [
        (lambda m: m.gpus("gfx1031"), {}, ["gfx1031"]),
        (lambda m: m.gpus("gfx1031"), {"runtime_override": "10.3.0"}, ["gfx1030", "gfx1031"]),
        (lambda m: m.gpus("gfx1031").env(HSA_OVERRIDE_GFX_VERSION="10.3.0"), {}, ["gfx1030", "gfx1031"]),
        (lambda m: m.gpus("gfx1031").env(HSA_OVERRIDE_GFX_VERSION="11.0.0"), {}, ["gfx1031"]),
        (lambda m: m.gpus("gfx1031").therock("10.1", ["gfx1031"]), {"runtime_override": "gfx1030"}, ["gfx1030"]),
    ],
)
def test_an_override_brings_the_siblings_package(machine, prepare, variables, targets):
    names = plan(prepare(machine), **variables)["packages"]["install"]
    assert [name.rpartition("-")[2] for name in names if "dev" not in name] == targets


@pytest.mark.parametrize(
    ("system", "advice"),
    [
        ("ubuntu-24.04", 'rocm_sdk_version: "6.3.3"'),
        ("debian-13", "rocm_sdk_source: distro"),
        ("almalinux-10.3", "a rocBLAS built for gfx906"),
    ],
)
def test_the_fix_names_a_release_that_has_the_card_on_this_system(machine, system, advice):
    finding = machine.gpus("gfx906").system(system).rocm("6.4.1", targets=["gfx1030"]).facts().findings[0]
    assert (finding.id, advice in finding.fix, "rocm_tensile_packs" in finding.fix) == ("tensile_missing", True, True)


def test_following_that_fix_plans_the_release(machine):
    machine.gpus("gfx906").rocm("6.4.1", targets=["gfx1030"], packaged="versioned")
    assert plan(machine, sdk_source="amd", sdk_version="6.3.3")["link"] == "/opt/rocm-6.3.3"


@pytest.mark.parametrize("name", ["core", "lib", "bin"])
def test_a_lost_link_of_therock_is_planned(machine, name):
    assert plan(machine.gpus("gfx1030").therock("10.1", ["gfx1030"]))["link"] is None
    assert plan(machine.remove(f"/opt/rocm/{name}"))["link"] == "/opt/rocm/core-10.1"


@pytest.mark.parametrize(
    ("sdk_version", "in_use", "first"),
    [
        (None, None, "31.70"),
        (None, "31.60", "31.60"),
        ("10.1.0", "31.70", "31.70"),
        ("10.1.0", "31.50", "31.60"),
        ("7.14.1", None, "31.40"),
    ],
)
def test_the_drivers_repository_moves_only_for_a_newer_sdk(machine, sdk_version, in_use, first):
    machine.gpus("gfx1100").kernel()
    if sdk_version:
        machine.rocm(sdk_version)
    if in_use:
        machine.file("/etc/apt/sources.list.d/gpulab-rocm-amdgpu.sources", f"URIs: {MIRROR}/amdgpu/{in_use}/ubuntu\n")
    url = machine.plan("driver", rocm_driver_source="dkms")["packages"]["repository"]["url"]
    assert url.endswith(f"/amdgpu/{first}/ubuntu")
