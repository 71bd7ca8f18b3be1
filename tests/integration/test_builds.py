"""Real hipcc, CMake, pam_env and HIP: what ran before the override, and what is built under it, runs in a plain login."""

import os
import shlex

import pytest

from lab.control import play, report, role
from lab.dispatch import attempt, blas
from lab.hardware import Card
from lab.hosts import Lab, Machine

V = "HSA_OVERRIDE_GFX_VERSION"
SOURCES = """
mkdir -p /srv/src/language /srv/src/package; cd /srv/src
cat > k.cpp <<'END'
#include <hip/hip_runtime.h>
__global__ void own() {
#ifdef FOR_GFX90A
    asm volatile("v_accvgpr_write_b32 a0, 0");
#endif
}
int main() { own<<<1, 1>>>(); return hipGetLastError() || hipDeviceSynchronize(); }
END
echo 'int plain(void) { return 0; }' > plain.c
cat > language/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(k HIP)
set_source_files_properties(../k.cpp PROPERTIES LANGUAGE HIP)
add_executable(k ../k.cpp)
END
cat > package/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(k CXX)
find_package(hip REQUIRED)
add_executable(k ../k.cpp)
target_link_libraries(k hip::device)
END
useradd -m -s /bin/bash -p '*' -G render ada; chmod 700 /home/ada; usermod -aG render student
echo HIPCC_COMPILE_FLAGS_APPEND=-DTHEIRS >> /etc/environment
"""
CLANG = "$(ls /usr/bin/clang++-* | tail -1)"
CMAKE = "cmake --build . && ./k"
# Each way to build, and its option that names a target.
WAYS = {
    "hipcc": ("hipcc {} -c /srv/src/k.cpp && hipcc k.o -o k && ./k", "--offload-arch="),
    "hipcc -fgpu-rdc": (
        "hipcc {0} -fgpu-rdc -c /srv/src/k.cpp && hipcc {0} -fgpu-rdc k.o -o k && ./k",
        "--offload-arch=",
    ),
    "HIP language": (f"HIPCXX={CLANG} cmake {{}} /srv/src/language && {CMAKE}", "-DCMAKE_HIP_ARCHITECTURES="),
    "package with hipcc": (f"CXX=hipcc cmake {{}} /srv/src/package && {CMAKE}", "-DGPU_TARGETS="),
    "package with clang": (f"CXX={CLANG} cmake {{}} /srv/src/package && {CMAKE}", "-DGPU_TARGETS="),
}
TARGETS = ("", "native", "gfx1031")
# An ssh command gets pam_env's variables alone. A login shell reads the profile too.
LOGINS = ("ssh", "shell")


def in_a_login(login, command):
    return command if login == "ssh" else f"bash -lc {shlex.quote(command)}"


def runs(host, command, user="student", login="ssh"):
    found = attempt(host, in_a_login(login, f"cd $(mktemp -d ~/build.XXXX) && {{ {command}; }}"), user)
    assert (found.status, [each.kernel for each in found.dispatches]) == (0, ["_Z3ownv"]), found.output[-3000:]
    return True


def builds_and_runs(host, way, target, login):
    command, option = WAYS[way]
    return runs(host, command.format(target and option + target), login=login)


def started(image):
    lab = Lab(f"{os.environ.get('LAB_NAME', 'integration')}-builds")
    try:
        lab.start(Machine("node", image, [Card("gfx1031")], setup=SOURCES))
        yield lab
    finally:
        lab.down()


class TestOnOneHost:
    """The first override comes to a host where ada has a program for the real target."""

    @pytest.fixture(scope="class")
    def lab(self):
        yield from started("forky-cmake")

    @pytest.fixture(scope="class")
    def host(self, lab):
        host = lab.hosts["node"]
        assert runs(host, "hipcc --offload-arch=gfx1031 /srv/src/k.cpp -o ~/own && ~/own", "ada")
        host.sh("cp -a /etc /var/etc-before")
        assert "held back for ada, since it would break /home/ada/own" in role(lab, "rocm_runtime").ok().text
        return host

    @pytest.mark.parametrize(
        ("way", "target", "login"),
        [
            ("hipcc", "native", "ssh"),
            ("HIP language", "gfx1031", "ssh"),
            ("package with clang", "", "ssh"),
            ("hipcc", "gfx1031", "shell"),
        ],
    )
    def test_what_a_student_builds_runs(self, host, way, target, login):
        assert builds_and_runs(host, way, target, login)

    @pytest.mark.parametrize("login", LOGINS)
    def test_her_program_still_runs_and_others_have_the_override(self, host, login):
        assert runs(host, "~/own", "ada", login)
        shown = in_a_login(login, f"echo ${V} $GPU_TARGETS ${{HIPCC_COMPILE_FLAGS_APPEND%% *}}")
        assert [host.sh(shown, name) for name in ("ada", "student")] == [
            "gfx1031 -DTHEIRS\n",
            "10.3.0 gfx1030 -DTHEIRS\n",
        ]

    def test_her_other_programs_run_through_the_command(self, host):
        assert blas(host, "saxpy", "ada", "gpulab-rocm run").saxpy

    @pytest.mark.slow
    def test_site_passes_as_her_and_a_rerun_changes_nothing(self, lab, host):
        play(lab, "site.yml", rocm_runtime_users="ada").ok()
        assert report(lab)["node"]["smoke"]["user"] == "ada"
        assert play(lab, "site.yml", rocm_runtime_users="ada").ok().changed == 0

    def test_uninstall_leaves_nothing(self, lab, host):
        play(lab, "gpulab.rocm.uninstall", "--tags=runtime").ok()
        assert host.sh("diff -r --no-dereference /var/etc-before /etc; find /usr/local -type f") == ""


@pytest.mark.slow
class TestEveryWayToBuild:
    @pytest.fixture(scope="class", params=["forky-cmake", "trixie-cmake"])
    def lab(self, request):
        yield from started(request.param)

    @pytest.fixture(scope="class")
    def host(self, lab):
        """Debian 13 needs no override, so it is named."""
        role(lab, "rocm_runtime", rocm_runtime_override="10.3.0").ok()
        return lab.hosts["node"]

    @pytest.mark.parametrize("target", TARGETS)
    @pytest.mark.parametrize("way", WAYS)
    def test_in_an_ssh_command(self, host, way, target):
        assert builds_and_runs(host, way, target, "ssh")

    @pytest.mark.parametrize("target", TARGETS)
    @pytest.mark.parametrize("way", ["hipcc -fgpu-rdc", "HIP language"])
    def test_in_a_login_shell(self, host, way, target):
        assert builds_and_runs(host, way, target, "shell")

    def test_c_files_build_without_a_warning(self, host):
        assert host.sh("hipcc -Werror -c /srv/src/plain.c 2>&1", "student") == ""

    def test_a_login_shell_leaves_a_build_for_another_gpu_alone(self, host):
        host.sh("bash -lc 'hipcc --offload-arch=gfx90a -DFOR_GFX90A -c /srv/src/k.cpp'", "student")

    def test_the_recipe_under_an_override_of_ones_own(self, lab, host):
        role(lab, "rocm_runtime", rocm_runtime_override="never").ok()
        host.sh(f"echo export {V}=10.3.0 >> .bashrc", "student")
        recipe = WAYS["package with hipcc"][0].format('-DGPU_TARGETS="$GPU_TARGETS"')
        assert runs(host, f"bash -lic {shlex.quote(recipe)}")
