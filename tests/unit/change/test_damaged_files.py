"""Our own files, damaged, edited, or left half made."""

import json
import os
import signal
import sys

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.boot import driver_options
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import smoke_build

from unit.machine import LIBRARY, STATE, in_a_child

pytestmark = pytest.mark.sweep

BEGIN = "# BEGIN gpulab.rocm (format 1). Edits in this block are overwritten.\n"
END = "# END gpulab.rocm\n"
SHARED = "/etc/environment"
DAMAGED = {
    '{"schema": 1, "runtime": {"vari': "not valid JSON",
    "": "not valid JSON",
    "[]": "no schema",
    '{"schema": true}': "no schema",
    '{"schema": 1, "holds": []}': "holds is not a mapping",
    '{"schema": 1, "pakages": {}}': "pakages is not known",
    '{"schema": 1, "packages": {"sdk": {"added": [], "before": ""}}}': "packages.sdk.before is not a list",
    '{"schema": 1, "packages": {"sdk": {"added": [1]}}}': "an entry of packages.sdk.added is not text",
    '{"schema": 1, "packages": {"sdk": {}}}': "packages.sdk.added is not there",
    '{"schema": 1, "packages": {"other": {"added": []}}}': "not one of sdk, driver",
    '{"schema": 1, "runtime": {"groups": {"ada": "render"}}}': "runtime.groups.ada is not a list",
    '{"schema": 1, "runtime": {"services": ["../../x"]}}': "not the name of",
    '{"schema": 1, "runtime": null}': "runtime is not a mapping",
    '{"schema": 1, "tensile": {"gfx1031": {}}}': "not an absolute path",
    '{"schema": 1, "boot": {"ttm": {"name": "x", "value": null, "method": null, "previous": null}}}': "module parameter",
    '{"schema": 1, "link": {"/opt/rocm": 7}}': "is not a mapping",
}


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1031").rocm().file("/etc/profile.d/other.sh")


@pytest.mark.parametrize("text", DAMAGED)
def test_a_damaged_record_is_refused_before_any_change(host, text):
    before = host.file(STATE, text).snapshot()
    assert "move it away" in host.plan("site")["refusal"]
    for part in ("sdk", "driver", "tensile", "runtime", "smoke_test"):
        for state in ("present", "absent"):
            with pytest.raises(
                Refused, match=f"{DAMAGED[text]}.*move it away and run `ansible-playbook gpulab.rocm.site`"
            ):
                host.plan(part, **{f"rocm_{part}_state": state})
    for change in (
        host.add_tensile,
        lambda: driver_options.set_mask(host.changes(), True, 1, None, None),
        lambda: smoke_build.remove(host.changes(check_mode=True)),
    ):
        with pytest.raises(Refused, match=DAMAGED[text]):
            change()
    facts = host.facts()
    assert (host.snapshot(), facts.managed, host.plan("report")["severe"]) == (before, None, [])
    assert "move it away" in next(each.fix for each in facts.findings if each.subject == STATE)


def test_the_way_to_recover_works(host):
    before = host.file(SHARED, "A=1\n").snapshot()
    variables = host.add_tensile().set_environment()["variables"]
    host.remove(STATE).file("/usr/sbin/condor_startd")
    assert [each["gfx"] for each in host.plan("tensile")["folders"]] == ["gfx1031"]
    assert host.add_tensile().set_environment()["variables"] == variables
    host.add_tensile(state="absent").set_environment(rocm_runtime_state="absent")
    assert host.remove("/usr/sbin").snapshot() == before


def commented(text):
    return "".join(f"# {line}" for line in text.splitlines(keepends=True))


EDITS = {
    "commented out": lambda ours: (commented(BEGIN + ours + END) + "A=1\n",) * 2,
    "doubled, one END lost": lambda ours: (f"{BEGIN}{ours}A=1\n{BEGIN}{ours}{END}B=2\n", "A=1\nB=2\n"),
    "doubled": lambda ours: (f"{BEGIN}{ours}{END}A=1\n{BEGIN}{ours}{END}", "A=1\n"),
    "BEGIN deleted": lambda ours: (f'GPU_TARGETS="x"\n{ours}{END}B=2', 'GPU_TARGETS="x"\nB=2'),
    "END deleted": lambda ours: (f'{BEGIN}{ours}ROCM_PATH="/opt/rocm"\n', 'ROCM_PATH="/opt/rocm"\n'),
    "a line put inside": lambda ours: (f"{BEGIN}A=1\n{ours}HSA_XNACK=1\n{END}", "A=1\nHSA_XNACK=1\n"),
    "a value changed": lambda ours: (BEGIN + ours.replace('"10.3.0"', "10.3.2") + END, ""),
    "a marker quoted": lambda ours: (f'A="{END.strip()}"\n{BEGIN}{ours}{END}', f'A="{END.strip()}"\n'),
    "saved on Windows": lambda ours: (f"\ufeff{BEGIN}{ours}{END}A=1\n".replace("\n", "\r\n"), "A=1\r\n"),
}


@pytest.mark.parametrize("mend_first", [False, True])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_block_costs_no_line_of_anothers_and_leaves_none_of_ours(host, edit, mend_first):
    host.file(SHARED, "").set_environment()
    edited, theirs = EDITS[edit](host.path(SHARED).read_text()[len(BEGIN) : -len(END)])
    host.file(SHARED, edited)
    if mend_first:
        host.set_environment()
        lines = host.path(SHARED).read_text().splitlines(keepends=True)
        assert [lines.count(each) for each in (BEGIN, 'HSA_OVERRIDE_GFX_VERSION="10.3.0"\n', END)] == [1, 1, 1]
        assert not host.set_environment()["changed"]
    host.set_environment(rocm_runtime_state="absent")
    assert host.path(SHARED).read_bytes().decode() == theirs


@pytest.mark.parametrize("manifest", ["{", json.dumps({"schema": 1, "files": {}})])
@pytest.mark.parametrize("name", ["notes.txt", "TensileLibrary_mine_gfx1031.co"])
@pytest.mark.parametrize("state", ["present", "absent"])
def test_a_damaged_manifest_is_no_licence_to_delete(host, manifest, name, state):
    folder = f"{LIBRARY}/gfx1031"
    before = host.add_tensile().file(f"{folder}/gpulab-rocm.json", manifest).file(f"{folder}/{name}").snapshot()
    with pytest.raises(Refused, match=name):
        host.rocm(keys=["newer"]).add_tensile(state=state)
    assert host.rocm().snapshot() == before
    host.remove(f"{folder}/{name}").rocm(keys=["newer"]).add_tensile(state=state)
    assert host.path(folder).exists() == (state == "present")


@pytest.mark.stress
def test_uninstall_leaves_nothing_after_sigkill_at_any_point(host):
    from ansible_collections.gpulab.rocm.plugins.module_utils._change import killed_runs

    def killed_at(step):
        seen = []

        def watch(event, _arguments):
            seen.extend([event] if event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod") else [])
            if len(seen) > step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        host.set_environment(rocm_runtime_services="model")
        host.set_environment(rocm_runtime_state="absent")

    before = host.file("/etc/systemd/system/model.service").snapshot()
    for step in range(200):
        status = os.waitpid(in_a_child(lambda step=step: killed_at(step)), 0)[1]
        host.set_environment(rocm_runtime_state="absent")
        changes = host.changes()
        with changes.exclusive():
            killed_runs.sweep(changes)
        assert (step, host.snapshot()) == (step, before)
        if status == 0:
            break
    assert (status, step > 20) == (0, True)
