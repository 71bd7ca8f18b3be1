import os

import pytest

from lab.hardware import Card
from lab.hosts import Lab, Machine


def pytest_configure(config):
    config.addinivalue_line("markers", "vm: boots a virtual machine")


@pytest.fixture
def lab():
    lab = Lab(os.environ.get("LAB_NAME", "integration"))  # another name lets two runs share a machine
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
