"""Hosts that share a folder, and no locks."""

import contextlib
import os
import time

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change import files
from ansible_collections.gpulab.rocm.plugins.module_utils._change.changes import Changes
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile import tensile_folder

from unit.machine import LIBRARY, in_a_child


def coverage(machine):
    return machine.facts().active.rocblas.tensile.targets["gfx1031"]


@pytest.mark.parametrize("replacing", [False, True])
@pytest.mark.stress
def test_every_writer_succeeds_and_the_folder_is_whole(machine, monkeypatch, replacing):
    monkeypatch.setattr(files, "locked", lambda *_arguments, **_more: contextlib.nullcontext())
    monkeypatch.setattr(tensile_folder, "_exchange", lambda *_names: False)
    monkeypatch.setattr(Changes, "may_record", False, raising=False)  # each host has a record of its own
    machine.gpus("gfx1031").rocm(targets=["gfx1030"])
    for race in range(20):
        machine.add_tensile(state="present" if replacing else "absent")
        machine.rocm(targets=["gfx1030"], padding=1 << 16, keys=["k" * race])
        children = [in_a_child(machine.add_tensile) for _host in range(3)]
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 3
        assert (coverage(machine).complete, coverage(machine).stale) == (True, False)
        assert not list(machine.path(LIBRARY).glob(".*"))


def test_another_hosts_staging_folder_is_left_until_it_is_old(machine):
    theirs = f"{LIBRARY}/.gpulab-rocm-gfx1031.00000000-1-00000000"
    machine.gpus("gfx1031").rocm().file(f"{theirs}/half").file(f"{LIBRARY}/.gpulab-rocm-gfx1031.new/half").add_tensile()
    assert list(machine.path(LIBRARY).glob(".*")) == [machine.path(theirs)]
    os.utime(machine.path(theirs), (time.time() - 7200,) * 2)
    assert not list(machine.add_tensile().path(LIBRARY).glob(".*"))
