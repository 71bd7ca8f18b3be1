"""Each way to build for the card, with real hipcc and CMake on Debian 13 and forky."""

import shlex

import pytest

from integration.hip_builds import TARGETS, WAYS, V, builds_and_runs, runs, started
from lab.control import role
from lab.hardware import Card

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["forky-cmake", "trixie-cmake"])
def lab(request):
    yield from started("builds", request.param)


@pytest.fixture(scope="module")
def host(lab):
    """Debian 13 needs no override, so it is named."""
    role(lab, "rocm_runtime", rocm_runtime_override="10.3.0").ok()
    return lab.hosts["node"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("way", WAYS)
def test_in_an_ssh_command(host, way, target):
    assert builds_and_runs(host, way, target, "ssh")


def test_in_a_login_shell(host):
    assert builds_and_runs(host, "hipcc", "native", "shell")


def test_c_files_build_without_a_warning(host):
    assert host.sh("hipcc -Werror -c /srv/src/plain.c 2>&1", "student") == ""


def test_code_for_another_gpu_alone_fails_aloud_and_builds_without_the_flags(host):
    build = "hipcc --offload-arch=gfx90a -c /srv/src/instinct.cpp"
    assert "when compiling for gfx1030" in host.ssh(build, "student").stderr
    host.sh(f"HIPCC_COMPILE_FLAGS_APPEND= {build}", "student")


def test_the_recipe_under_an_override_of_ones_own(lab, host):
    role(lab, "rocm_runtime", rocm_runtime_override="never").ok()
    host.sh(f"echo export {V}=10.3.0 >> .bashrc", "student")
    recipe = WAYS["package with hipcc"][0].format('-DGPU_TARGETS="$GPU_TARGETS"')
    assert runs(host, f"bash -lic {shlex.quote(recipe)}")


@pytest.mark.parametrize("target", ["", "native", "gfx90c:xnack-"])
def test_a_card_whose_target_has_features(lab, host, target):
    """A compiler refuses one target both with and without them."""
    lab.swap_cards(host, [Card("gfx90c")])
    host.sh(f"sed -i /{V}/d .bashrc", "student")
    role(lab, "rocm_runtime", rocm_runtime_override="9.0.0").ok()
    assert builds_and_runs(host, "hipcc", target, "ssh")
