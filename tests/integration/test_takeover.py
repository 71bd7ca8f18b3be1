"""The first release sets a host up. Today's code takes it over, and uninstalls it without a trace."""

import json
import re
import subprocess

import pytest

from integration.mirrors import ONLY_THE_MIRROR, OUR_FILES, package_names
from lab.control import ansible, play, tensile_path
from lab.podman import PROJECT

RELEASE = "47534f9"
TREE = (
    "find /etc /opt /srv /usr/local /usr/lib/x86_64-linux-gnu/rocblas /var/lib /var/cache /var/tmp -not -name 'g*-' "
    "\\( -type f -exec md5sum {} + -o -printf '%p %u:%g %m\\n' \\) | sort"
)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=PROJECT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"this clone's history does not reach back to {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)

    def run(lab, *arguments, **variables):
        command = ("-i", lab.inventory, "site.yml", "-e", json.dumps(variables), *arguments)
        return ansible("ansible-playbook", *command, cwd=folder, PYTHONPATH="").ok()

    return run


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
    assert release(lab, **variables).changed == 4
    assert host.sh("find /srv /usr/lib -name gpulab-rocm.json | wc -l") == "2\n"
    # The flags for builds, the command and its hooks are new, and the smoke test has a new source. Nothing else may change.
    upgrade = play(lab, "site.yml", "--diff", **variables).ok()
    paths = re.findall(r"^\+\+\+ after: (.*?)(?:/\d+/smoke-\w+)?$", upgrade.output, re.MULTILINE)
    new = [
        "/usr/lib/x86_64-linux-gnu/cmake/hip/hip-targets-gpulab-rocm.cmake",
        "/etc/environment",
        "/etc/profile.d/gpulab-rocm.sh",
        "/etc/systemd/system/model.service.d/gpulab-rocm.conf",
        "/usr/local/bin/gpulab-rocm",
        "/etc/apt/apt.conf.d/90gpulab-rocm, /etc/dpkg/dpkg.cfg.d/gpulab-rocm",
        "/var/cache/gpulab-rocm/smoke",
    ]
    assert (upgrade.changed, paths) == (2, new)
    assert play(lab, "site.yml", **variables).ok().changed == 0
    play(lab, "gpulab.rocm.uninstall").ok()
    assert host.sh(TREE) == before


def test_packages_and_their_repository(lab, start, release, mirror):
    host = start("trixie", "gfx1100", setup=ONLY_THE_MIRROR)
    release(lab, "--tags=rocm_sdk", **mirror, rocm_sdk_version="7.2.4")
    assert play(lab, "site.yml", "--tags=rocm_sdk", **mirror, rocm_sdk_version="7.2.4").ok().changed == 0
    assert "rocblas7.2.4" in package_names(host)
    play(lab, "gpulab.rocm.uninstall", rocm_sdk_state="absent").ok()
    assert (package_names(host), host.sh(OUR_FILES), host.sh("ls -A /opt 2>/dev/null; :")) == ([], "", "")
