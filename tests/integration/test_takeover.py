"""An earlier release sets a host up. Today's code takes it over, and uninstalls it without a trace."""

import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from integration.mirrors import ONLY_THE_MIRROR, OUR_FILES, package_names
from lab.control import ansible, play, tensile_path
from lab.podman import PROJECT

COMMITS = {"1.0.0": "47534f9", "1.2.0": "7cc7235"}
BUILD_FLAGS = [
    "/usr/lib/x86_64-linux-gnu/cmake/hip/hip-targets-gpulab-rocm.cmake",
    "/etc/environment",
    "/etc/profile.d/gpulab-rocm.sh",
    "/etc/systemd/system/model.service.d/gpulab-rocm.conf",
]
COMMAND = "/usr/local/bin/gpulab-rocm"
APT_HOOK = "/etc/apt/apt.conf.d/90gpulab-rocm"
DPKG_HOOK = "/etc/dpkg/dpkg.cfg.d/gpulab-rocm"
SMOKE_BUILD = "/var/cache/gpulab-rocm/smoke"
# The tasks that change, and what each release lacked or had in an older form. Nothing else may change.
UPGRADED = {
    "1.0.0": (2, [*BUILD_FLAGS, COMMAND, f"{APT_HOOK}, {DPKG_HOOK}", SMOKE_BUILD]),
    "1.2.0": (2, [*BUILD_FLAGS, COMMAND, DPKG_HOOK, SMOKE_BUILD]),
}
TREE = (
    "find /etc /opt /srv /usr/local /usr/lib/x86_64-linux-gnu/rocblas /var/lib /var/cache /var/tmp -not -name 'g*-' "
    "\\( -type f -exec md5sum {} + -o -printf '%p %u:%g %m\\n' \\) | sort"
)


class Release(NamedTuple):
    version: str
    folder: Path

    def site(self, lab, *arguments, **variables):
        command = ("-i", lab.inventory, "site.yml", "-e", json.dumps(variables), *arguments)
        return ansible("ansible-playbook", *command, cwd=self.folder, PYTHONPATH="").ok()


@pytest.fixture(scope="module", params=[pytest.param("1.0.0", marks=pytest.mark.slow), "1.2.0"])
def release(request, tmp_path_factory):
    commit = COMMITS[request.param]
    archive = subprocess.run(["git", "archive", commit], cwd=PROJECT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"this clone's history does not reach back to {commit}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return Release(request.param, folder)


def test_files_settings_and_groups(lab, start, release):
    host = start(
        "forky-sdk", "gfx1031", setup="echo A=1 > /etc/environment; mkdir -p /etc/modprobe.d /etc/systemd/system"
    )
    host.sh("touch /etc/systemd/system/model.service")
    library, shared = tensile_path(lab), "/srv/app/rocblas/library"
    host.sh(
        f"mkdir -p {shared}; ln -s {library}/* {shared}; cp /usr/lib/*/librocblas.so.? /srv/app/; "
        "echo 'int main() {}' | g++ -xc++ - -Wl,--no-as-needed -lrocblas -o /srv/app/run; "
        "chgrp -R users /srv/app; chmod -R g+w /srv/app"
    )
    before = host.sh(TREE)
    variables = {
        "rocm_runtime_users": "student",
        "rocm_runtime_services": "model",
        "rocm_driver_features_off": "gfxoff",
        "rocm_tensile_workloads": "/srv/app",
    }
    assert release.site(lab, **variables).changed == 4
    assert host.sh("find /srv /usr/lib -name gpulab-rocm.json | wc -l") == "2\n"
    upgrade = play(lab, "site.yml", "--diff", **variables).ok()
    paths = re.findall(r"^(?:\+\+\+ after: )?(/.*?)(?:/\d+/smoke-\w+)?(?:: .*)?$", upgrade.output, re.MULTILINE)
    assert (upgrade.changed, paths) == UPGRADED[release.version]
    assert play(lab, "site.yml", **variables).ok().changed == 0
    play(lab, "gpulab.rocm.uninstall").ok()
    assert host.sh(TREE) == before


def test_packages_and_their_repository(lab, start, release, mirror):
    host = start("trixie", "gfx1100", setup=ONLY_THE_MIRROR)
    release.site(lab, "--tags=rocm_sdk", **mirror, rocm_sdk_version="7.2.4")
    assert play(lab, "site.yml", "--tags=rocm_sdk", **mirror, rocm_sdk_version="7.2.4").ok().changed == 0
    assert "rocblas7.2.4" in package_names(host)
    play(lab, "gpulab.rocm.uninstall", rocm_sdk_state="absent").ok()
    assert (package_names(host), host.sh(OUR_FILES), host.sh("ls -A /opt 2>/dev/null; :")) == ([], "", "")
