"""Runs wait for each other in an environment, also where their hosts share no locks."""

import os
import signal
import time

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.files import Busy
from ansible_collections.gpulab.rocm.plugins.module_utils._change.python import python_lock
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused

from unit.machine import in_a_child


@pytest.fixture
def lock_of(tmp_path, monkeypatch):
    """Each host has a kernel of its own, and so its own flock."""
    monkeypatch.setattr(python_lock.fcntl, "flock", lambda *_arguments: None)
    monkeypatch.setattr(python_lock.os, "fdatasync", lambda _descriptor: None)  # it takes long on a busy disk
    for name, seconds in {"_BEAT_SECONDS": 0.02, "_POLL_SECONDS": 0.02, "_SILENT_SECONDS": 0.5}.items():
        monkeypatch.setattr(python_lock, name, seconds)

    def lock(host):
        monkeypatch.setattr(python_lock.system, "boot_id", lambda _host: host)
        return python_lock.Lock(str(tmp_path / "lock"), None)

    return lock


def kill_a_holder(lock_of):
    def killed():
        with lock_of("one").held(5):
            os.kill(os.getpid(), signal.SIGKILL)

    os.waitpid(in_a_child(killed), 0)


def test_a_host_at_work_is_waited_for_beyond_the_silence_of_a_killed_one(lock_of, tmp_path):
    with lock_of("one").held(5), pytest.raises(Busy), lock_of("two").held(0.8):
        pass
    assert list(tmp_path.iterdir()) == []


def test_hosts_take_turns(lock_of, tmp_path):
    def count():
        with lock_of(str(os.getpid())).held(30):
            before = (tmp_path / "count").read_text()
            time.sleep(0.05)
            (tmp_path / "count").write_text(f"{before}x")

    (tmp_path / "count").touch()
    assert [os.waitpid(child, 0)[1] for child in [in_a_child(count) for _host in range(4)]] == [0] * 4
    assert (tmp_path / "count").read_text() == "xxxx"


@pytest.mark.parametrize(("host", "seconds"), [("one", 0), ("two", 30)])
def test_a_killed_runs_lock_is_taken_over_and_on_its_own_host_at_once(lock_of, host, seconds):
    kill_a_holder(lock_of)
    with lock_of(host).held(seconds):
        lock_of(host).require()


def test_a_run_that_has_lost_the_lock_stops_and_leaves_the_new_holders(lock_of, tmp_path):
    lock = lock_of("one")
    with lock.held(5):
        (tmp_path / "lock").unlink()
        (tmp_path / "lock").write_text("two 1 0\n")
        with pytest.raises(Refused, match="taken"):
            lock.require()
    assert (tmp_path / "lock").exists()
