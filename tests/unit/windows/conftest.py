import pytest

from unit.windows.pc import Pc


@pytest.fixture
def pc(tmp_path_factory):
    return Pc(tmp_path_factory.mktemp("pc"))
