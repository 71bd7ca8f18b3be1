"""A small HIP program, the ways to build it, and a host to build it on."""

import shlex

from integration.conftest import NAME
from lab.dispatch import attempt
from lab.hardware import Card
from lab.hosts import Lab, Machine

V = "HSA_OVERRIDE_GFX_VERSION"
SOURCES = """
mkdir -p /srv/src/language /srv/src/package; cd /srv/src
cat > k.cpp <<'END'
#include <hip/hip_runtime.h>
__global__ void own() {}
int main() { own<<<1, 1>>>(); return hipGetLastError() || hipDeviceSynchronize(); }
END
cat > instinct.cpp <<'END'
#include <hip/hip_runtime.h>
typedef float four __attribute__((ext_vector_type(4)));
__global__ void matrix(four *c) { *c = __builtin_amdgcn_mfma_f32_4x4x1f32(1, 1, *c, 0, 0, 0); }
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
    "package by its prefix": (
        f"CXX={CLANG} cmake -DCMAKE_PREFIX_PATH=/usr {{}} /srv/src/package && {CMAKE}",
        "-DGPU_TARGETS=",
    ),
}
TARGETS = ("", "native", "gfx1031")
# An ssh command gets pam_env's variables alone. A login shell reads the profile too.
LOGINS = ("ssh", "shell")


def in_a_login(login, command):
    return command if login == "ssh" else f"bash -lc {shlex.quote(command)}"


def runs(host, command, user="student", login="ssh"):
    found = attempt(host, in_a_login(login, f"cd $(mktemp -d ~/build.XXXX) && {{ {command}; }}"), user)
    assert (found.status, "_Z3ownv.kd" in [each.kernel for each in found.dispatches]) == (0, True), found.output[-3000:]
    return True


def builds_and_runs(host, way, target, login):
    command, option = WAYS[way]
    return runs(host, command.format(target and option + target), login=login)


def started(name, image):
    lab = Lab(f"{NAME}-{name}")
    try:
        lab.start(Machine("node", image, [Card("gfx1031")], setup=SOURCES))
        yield lab
    finally:
        lab.down()
