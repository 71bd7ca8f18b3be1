"""With the SDK alone."""

import pytest

from lab.dispatch import blas


@pytest.mark.parametrize(("name", "gfx"), [("rx6700xt", "gfx1031"), ("laptop", "gfx90c")])
def test_the_real_rocblas_aborts(lab, name, gfx):
    found = blas(lab.hosts[name], "sgemm")
    assert found.status == 134
    assert "Cannot read" in found.output
    assert f"for GPU arch : {gfx}" in found.output
