"""After check mode on the bare hosts, and again after uninstall."""

import pytest


@pytest.mark.parametrize("name", ["rx6700xt", "laptop", "rx480"])
def test_nothing_of_ours_is_there(inspect, name):
    host = inspect(name)
    assert not host.exists("hipcc")
    assert not host.package("librocblas-dev").is_installed
    assert host.check_output("find /etc /var /opt /usr -name '*gpulab*' -o -name 'TensileLibrary*'") == ""
    assert host.check_output("cat /etc/environment 2>/dev/null || true") == ""
    assert "render" not in host.user("student").groups


def test_the_leftover_is_left_alone(inspect):
    assert inspect("laptop").file("/opt/rocm").linked_to == "/opt/rocm-5.5.0"
