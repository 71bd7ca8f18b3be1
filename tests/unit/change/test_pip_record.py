"""An added Tensile folder is listed with the package that it lies in, so that pip deletes it in an upgrade."""

import os

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile import tensile_library

SITE, INSIDE = "/srv/venv/lib/python3.12/site-packages", "torch/lib/rocblas/library"
RECORD, OTHERS = f"{SITE}/torch-2.5.1+rocm6.2.dist-info/RECORD", f"{SITE}/pip-25.0.dist-info/RECORD"
THEIRS = f"{INSIDE}/TensileLibrary_lazy_gfx1030.dat,sha256=x,1\r\ntorch/version.py,,"


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1031").rocm().venv().torch().file(RECORD, THEIRS).file(OTHERS, "pip/__init__.py,,\n")


def ensure(machine, check_mode=False, **request):
    request = tensile_library.WantedFolder(f"{SITE}/{INSIDE}", "gfx1031", **request)
    return tensile_library.ensure(machine.changes(check_mode), request)


def test_it_is_listed_once_and_taken_out_again(host):
    before = host.snapshot()
    assert ensure(host, check_mode=True)["diff"] == ensure(host)["diff"]
    assert host.path(RECORD).read_bytes().decode() == f"{INSIDE}/gfx1031,,\r\n{THEIRS}"
    assert host.path(OTHERS).read_text() == "pip/__init__.py,,\n"
    assert not ensure(host)["changed"]
    ensure(host, state="absent")
    assert host.snapshot() == before


def test_a_folder_of_an_earlier_release_is_listed_by_the_next_call(host):
    ensure(host)
    host.file(RECORD, THEIRS)
    assert (ensure(host)["changed"], "gfx1031" in host.path(RECORD).read_text()) == (True, True)


@pytest.mark.skipif(os.getuid() != 0, reason="only root has rights to lend")
def test_a_students_link_does_not_lead_root_to_another_file(host):
    host.file("/etc/roots", THEIRS).link(RECORD, "/etc/roots")
    os.chown(host.path(RECORD).parent, 54321, 54321)
    ensure(host)
    assert host.path("/etc/roots").read_bytes().decode() == THEIRS
