import json

import pytest
import testinfra

from lab.hosts import KEY, SSH_OPTIONS, Lab


@pytest.fixture(scope="session")
def lab():
    return Lab("molecule").attach()


@pytest.fixture(scope="session")
def inspect(lab):
    """A testinfra host by name."""

    def connect(name):
        address = f"ssh://root@127.0.0.1:{lab.hosts[name].port}?controlpersist=0"
        return testinfra.get_host(address, ssh_identity_file=str(KEY), ssh_extra_args=" ".join(SSH_OPTIONS))

    return connect


@pytest.fixture
def report(lab):
    return {host["name"]: host for host in json.loads((lab.folder / "report/report.json").read_text())["hosts"]}
