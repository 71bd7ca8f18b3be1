import os

import pytest

from integration import program_hosts
from integration.mirrors import LOGIN
from integration.real_releases import SDK_IMAGE
from lab import mirrors
from lab.control import ansible, install_collection, role
from lab.hardware import Card
from lab.hosts import Lab, Machine

# Another name lets two runs share a machine.
NAME = os.environ.get("LAB_NAME", "integration") + os.environ.get("PYTEST_XDIST_WORKER", "")


def pytest_configure(config):
    config.addinivalue_line("markers", "vm: boots a virtual machine")
    config.addinivalue_line("markers", "interpreter: checks the lab's own interpreter")
    config.addinivalue_line("markers", "everyday: uses the installed collection as a lab does over a term")
    config.addinivalue_line("markers", "places: starts a cluster or containers, or packs all of rocBLAS")
    config.addinivalue_line("markers", "python: installs stand-in wheels with real pip and uv")
    config.addinivalue_line("markers", "programs: runs large real programs, most of them from PyPI")
    config.addinivalue_line("markers", "windows: runs PowerShell under wine")
    config.addinivalue_line("markers", "slow: is left out of make test for its time alone")
    config.addinivalue_line("markers", "faults: repeats a run for each call that can be lost")


@pytest.fixture
def lab():
    lab = Lab(NAME)
    lab.down()
    yield lab
    lab.down()


@pytest.fixture
def start(lab):
    def start_host(image, *cards, name="node", **more):
        return lab.start(
            Machine(name, image, [Card(each) if isinstance(each, str) else each for each in cards], **more)
        )

    return start_host


@pytest.fixture(scope="session")
def typed(tmp_path_factory):
    """Runs one of Ansible's commands outside the checkout, with the collection installed and the default settings."""
    elsewhere = install_collection(tmp_path_factory.mktemp("installed"))
    return lambda *words, **more: ansible(*words, **{**elsewhere, **more})


@pytest.fixture(scope="module")
def host_for(tmp_path_factory):
    lab = Lab(f"{NAME}-programs")
    lab.down()
    yield program_hosts.arranger(lab, tmp_path_factory.mktemp("command"))
    lab.down()


@pytest.fixture(scope="session")
def mirror_host():
    lab = Lab(f"{NAME}-mirror")
    try:
        yield mirrors.build(lab, "mirror.py")
    finally:
        lab.down()


@pytest.fixture(scope="session")
def mirror(mirror_host):
    return {"rocm_sdk_source": "amd", "rocm_sdk_profile": "blas", **mirrors.serve(mirror_host, LOGIN)}


@pytest.fixture(scope="session")
def real_releases():
    """The variables for a mirror whose releases hold real rocBLAS. integration/real_releases.py has hosts for it."""
    lab = Lab(f"{NAME}-releases")
    try:
        yield mirrors.serve(mirrors.build(lab, "real_releases.py", SDK_IMAGE))
    finally:
        lab.down()


@pytest.fixture
def sdk(lab, mirror):
    return lambda *arguments, **options: role(
        lab, "rocm_sdk", *arguments, **{**mirror, **{f"rocm_sdk_{name}": value for name, value in options.items()}}
    )
