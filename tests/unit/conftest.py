import pytest
from hypothesis import settings

from unit.machine import Machine

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "host")
