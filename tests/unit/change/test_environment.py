import json
import shutil
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.runtime.environment import Wanted, ensure
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile import tensile_library
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused

from unit.machine import LIBRARY, STATE

pytestmark = pytest.mark.sweep
V = "HSA_OVERRIDE_GFX_VERSION"


@pytest.mark.parametrize("theirs", [None, b"", b"A=1", b"\xef\xbb\xbfA=\xff\r\n\r\n# secret \\\n"])
def test_other_peoples_lines_are_kept_byte_for_byte(machine, theirs):
    machine.gpus("gfx1031").rocm().file("/etc/profile.d/other.sh")
    before = (machine if theirs is None else machine.file("/etc/environment", theirs, 0o640)).snapshot()
    planned = machine.set_environment(check_mode=True)
    assert machine.snapshot() == before
    assert planned == machine.set_environment()
    assert "secret" not in json.dumps(planned)
    assert machine.path("/etc/environment").read_bytes().endswith(theirs or b"")
    assert machine.path("/etc/environment").stat().st_mode & 0o777 == (0o644 if theirs is None else 0o640)
    assert (machine.set_environment()["changed"], machine.ids()) == (False, [])
    machine.gpus().set_environment(rocm_runtime_state="absent")
    assert machine.gpus("gfx1031").snapshot() == before


def test_the_loader_file_is_written_and_removed_with_an_ldconfig_each(machine):
    loader, calls = machine.path("/etc/ld.so.conf.d/gpulab-rocm.conf"), machine.root.parent / "calls"
    machine.file("/usr/sbin/ldconfig", f"#!/bin/sh\necho ldconfig >> {calls}\n", 0o755)
    wanted = Wanted({}, path=["/opt/rocm/bin"], library_paths=["/opt/rocm/lib"])
    assert [ensure(machine.changes(), wanted, True)["changed"] for _run in range(2)] == [True, False]
    assert (loader.read_text().splitlines()[1:], calls.read_text()) == (["/opt/rocm/lib"], "ldconfig\n")
    assert 'PATH="$PATH:/opt/rocm/bin"' in machine.path("/etc/profile.d/gpulab-rocm.sh").read_text()
    ensure(machine.changes(), Wanted({}), False)
    assert (loader.exists(), calls.read_text()) == (False, "ldconfig\n" * 2)


def test_a_record_that_alone_is_out_of_date_is_noticed_in_check_mode(machine):
    ensure(machine.changes(), Wanted({"A": "1"}, cards={"1": "a"}), True)
    for cards, outdated in (({"1": "a"}, False), ({"1": "b"}, True)):
        changes = machine.changes(check_mode=True)
        ensure(changes, Wanted({"A": "1"}, cards=cards), True)
        assert (changes.changed, changes.record_changed) == (False, outdated)


def test_moved_cards_are_mended_and_an_unneeded_override_is_withdrawn(machine):
    assert machine.gpus("gfx1100", "gfx1032").rocm().set_environment()["variables"][f"{V}_2"] == "10.3.0"
    assert "override_stale" in machine.gpus("gfx1032", "gfx1100").ids()
    assert [name for name in machine.set_environment()["variables"] if V in name] == [f"{V}_1"]
    assert machine.ids() == []
    machine.gpus("gfx1030").set_environment()
    assert V not in machine.path("/etc/environment").read_text()


def test_a_service_gets_the_settings_and_loses_them_when_dropped(machine):
    machine.gpus("gfx1031").rocm().file("/etc/systemd/system/ollama.service", "[Service]\n")
    machine.set_environment(rocm_runtime_services="ollama")
    assert ("10.3.0", True) in [
        (each.value, each.managed)
        for each in machine.facts().environment
        if str(each.scope) == "service:ollama.service"
    ]
    machine.set_environment()
    assert not machine.path("/etc/systemd/system/ollama.service.d").exists()


@pytest.mark.parametrize(
    ("wanted", "why"),
    [
        (Wanted({"A": '"\nB=$(x)'}), "cannot be written"),
        (Wanted({}, path=["/opt/a b"]), "search path"),
        (Wanted({"A": "1"}, services=["../x"]), "no systemd unit"),
        (Wanted({"A": "1"}, users=["nobody-here"]), "no account"),
    ],
)
def test_bad_input_changes_nothing(machine, wanted, why):
    before = machine.snapshot()
    with pytest.raises(Refused, match=why):
        ensure(machine.changes(), wanted, True)
    assert machine.snapshot() == before


@pytest.mark.parametrize(("text", "why"), [('{"schema": 2}', "newer"), ("{", "not valid JSON")])
def test_a_record_that_cannot_be_read_is_not_overwritten(machine, text, why):
    with pytest.raises(Refused, match=why):
        ensure(machine.file(STATE, text).changes(), Wanted({"A": "1"}), True)
    assert machine.path(STATE).read_text() == text


@pytest.mark.parametrize("release", ["1.2", "1.3"])
def test_the_record_of_a_release_is_read_whole(machine, release):
    sample = (Path(__file__).parents[1] / f"stored/{release}/state.json").read_text()
    assert {"schema": 1, **machine.file(STATE, sample).facts().managed} == json.loads(sample)


@pytest.mark.parametrize("release", ["1.0.0", "1.2.0", "1.3.0"])
def test_what_site_of_a_release_wrote_is_read_whole_and_can_be_removed(machine, release):
    written = Path(__file__).parents[1] / f"stored/{release}/host"
    shutil.copytree(written, machine.gpus("gfx1031").rocm().root, dirs_exist_ok=True)
    facts = machine.facts()
    assert {"schema": 1, **facts.managed} == json.loads((written / STATE.lstrip("/")).read_text())
    assert {(each.value, each.managed) for each in facts.environment if each.name == V} == {("10.3.0", True)}
    assert facts.driver.ppfeaturemask.configured == "0xfff73fff"
    assert (facts.last_passed is not None) == any(written.glob("var/**/passed.json"))
    [manifest] = written.glob("usr/lib/**/gpulab-rocm.json")
    tensile = machine.file(f"{LIBRARY}/gfx1031/{manifest.name}", manifest.read_text()).facts().active.rocblas.tensile
    assert tensile.targets["gfx1031"].source == "retarget:gfx1030"
    machine.set_environment(rocm_runtime_state="absent")
    assert machine.facts().environment == []


def test_what_release_1_stored_is_still_read(machine):
    """tests/unit/stored/1 is from shortly before 1.0.0, in the same formats. It is never regenerated."""
    shutil.copytree(
        Path(__file__).parents[1] / "stored/1/host", machine.gpus("gfx1031").rocm().root, dirs_exist_ok=True
    )
    facts = machine.facts()
    assert {(each.value, each.managed) for each in facts.environment if each.name == V} == {("10.3.0", True)}
    assert facts.driver.ppfeaturemask.configured == "0xfff73fff"
    assert facts.active.rocblas.tensile.targets["gfx1031"].source == "retarget:gfx1030"
    assert machine.plan("driver", rocm_driver_state="absent")["mask"]["state"] == "absent"
    assert machine.package("hipcc", "5.7.1-6").plan("sdk", rocm_sdk_state="absent")["packages"]["remove"] == ["hipcc"]
    machine.set_environment(rocm_runtime_state="absent")
    tensile_library.ensure(machine.changes(), tensile_library.WantedFolder(LIBRARY, "gfx1031", "absent"))
    assert (machine.facts().environment, sorted(machine.facts().managed)) == ([], ["boot", "packages"])
