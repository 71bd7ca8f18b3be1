"""tensile_library for a Windows host, and what the controller does with a host that lies."""

import base64
import gzip
import json
import os

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.changes import Changes
from ansible_collections.gpulab.rocm.plugins.module_utils._change.tensile import tensile_library
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.plugin_utils._windows import mirror

from unit import binaries
from unit.windows.pc import LIBRARY, OLLAMA, packed

pytestmark = pytest.mark.sweep
FOLDER, CODE = rf"{LIBRARY}\gfx1031", f"{binaries.SHARD}_gfx1031.co"


def contents(folder):
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    manifest = json.loads(files.pop("gpulab-rocm.json"))
    return files, {name: each["sha256"] for name, each in manifest["files"].items()}, manifest["fingerprint"]


def changes(pc):
    return [each["step"] for each in pc.calls if "step" in each]


def fetched(pc):
    return [piece["path"].rpartition("\\")[2] for each in pc.calls for piece in each.get("pieces", [])]


@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("shape", [{}, {"compress": True, "padding": 3000}, {"own_fallback": True}])
def test_the_files_are_those_that_linux_gets(pc, shape, generic, monkeypatch):
    monkeypatch.setattr(mirror, "_BYTES_A_CALL", 1000)  # so that files come in several parts
    pc.sdk(**shape).library(generic=generic)
    ours = contents(pc.local(FOLDER))
    pc.library(state="absent")
    request = tensile_library.WantedFolder(LIBRARY[2:].replace("\\", "/"), "gfx1031", generic=generic)
    tensile_library.ensure(Changes(Host(str(pc.drive))), request)
    assert ours == contents(pc.local(FOLDER))


def test_only_the_donor_is_fetched_and_only_for_a_change(pc):
    pc.sdk(targets=["gfx1030", "gfx1100"], padding=100)
    foreseen = pc.library(check=True)
    assert (fetched(pc), changes(pc), foreseen["changed"], foreseen["path"]) == ([], [], True, FOLDER)
    assert pc.library() == foreseen
    assert (len(fetched(pc)), "gfx1100" in str(fetched(pc)), changes(pc)) == (5, False, ["put"])
    pc.calls.clear()
    assert (pc.library()["changed"], len(pc.calls), os.listdir(pc.scratch)) == (False, 1, [])


def test_verify_finds_what_size_and_time_do_not(pc):
    pc.sdk().library()
    file = pc.local(FOLDER) / CODE
    whole, time = file.read_bytes(), file.stat().st_mtime
    file.write_bytes(bytes(len(whole)))
    os.utime(file, (time, time))
    assert [pc.library(verify=verify)["changed"] for verify in (False, True, True)] == [False, True, False]
    assert file.read_bytes() == whole


@pytest.mark.parametrize("typed", [f"{LIBRARY}\\", LIBRARY.upper(), f' "{LIBRARY}" ', LIBRARY.replace("\\", "/")])
def test_a_path_is_the_same_however_it_is_typed(pc, typed):
    assert (pc.sdk().library(typed)["path"], list(pc.record["tensile"])) == (FOLDER, [FOLDER])


@pytest.mark.parametrize("typed", ["/opt/rocm/lib", r"rocblas\library", r"\\server\share", r"C:\a*", r"C:\a:stream"])
def test_what_is_no_full_path_is_refused_before_any_call(pc, typed):
    with pytest.raises(Refused, match="not a full path"):
        pc.library(typed)
    assert pc.calls == []


def test_messages_name_the_hosts_paths(pc):
    pc.sdk().library()
    pc.files(FOLDER, {"notes.txt": b""})
    with pytest.raises(Refused) as refusal:
        pc.library(state="absent")
    assert str(refusal.value).startswith(f"{FOLDER} also holds notes.txt")


def test_a_link_in_the_folders_place_is_left_alone(pc):
    pc.sdk().local(FOLDER).symlink_to(pc.scratch)
    assert ([pc.library(state=state)["changed"] for state in ("present", "absent")], changes(pc)) == ([False] * 2, [])


def test_a_lost_record_is_written_again_and_debris_is_cleared(pc):
    pc.gpus("gfx1031").sdk().site().record["tensile"].clear()
    pc.site().files(rf"{LIBRARY}\.gpulab-rocm-gfx1031.old", {"half": b""}).site().site()
    assert (changes(pc), pc.record["tensile"]) == (["put", "record", "tidy"], {FOLDER: "retarget:gfx1030"})


@pytest.mark.parametrize(("code", "advice"), [(5, "elevation"), (32, "Close the programs"), (112, "room")])
def test_a_windows_error_gets_its_advice(pc, code, advice):
    pc.sdk().failure = {"failed": True, "code": code, "msg": "Zugriff verweigert."}
    with pytest.raises(Refused, match=f"cannot be changed: Zugriff verweigert. It is as it was. .*{advice}"):
        pc.library()


def listing(*entries):
    return lambda reading: [each["entries"].extend(entries) for each in reading["folders"] if each["path"]]


def pieces(**lie):
    return lambda reading: [each.update(lie) for each in reading["pieces"]]


LIES = {
    **{
        repr(name)[:30]: (listing({"name": name, "kind": "file"}), "no name of a file")
        for name in ("..", r"..\..\x", r"..\x", "../x", "/etc/x", r"C:\x", "", "a\0b", r"a\b\c")
    },
    "a long name": (listing({"name": "x" * 300, "kind": "file"}), "cannot be copied"),
    "a file in a link": (listing({"name": "a", "kind": "link"}, {"name": r"a\b", "kind": "file"}), "cannot be copied"),
    "a file over a link": (listing({"name": "a", "kind": "link"}, {"name": "a", "kind": "file"}), "cannot be copied"),
    "a negative size": (listing({"name": "a", "kind": "file", "size": -1}), "cannot be copied"),
    "an endless size": (listing({"name": "a", "kind": "file", "size": 10**30}), "cannot be copied"),
    "an endless time": (listing({"name": "a", "kind": "file", "mtime": 10**30}), "cannot be copied"),
    "too many files": (listing(*[{"name": "a", "kind": "file"}] * 20_001), "more than 20000"),
    "a huge donor": (listing({"name": "TensileLibrary_x_gfx1030.co", "kind": "file", "size": 2 << 30}), "limit"),
    "another type": (listing({"name": ["a"], "kind": "file"}), "is not text"),
    "no answer": (lambda reading: reading["folders"].clear(), "0 parts"),
    "no base64": (pieces(data="é"), "damaged data"),
    "too little": (pieces(data=packed(b"1")), "changed while"),
    "a later file": (pieces(mtime=5), "changed while"),
    "a closed file": (pieces(error="Access is denied."), "Access is denied"),
    "a bomb": (pieces(data=packed(bytes(20 << 20))), "damaged data"),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_bad_answer_is_refused_and_nothing_is_changed(pc, lie):
    pc.sdk(padding=100).tamper, cause = LIES[lie]
    with pytest.raises(Refused, match=cause):
        pc.library()
    assert (changes(pc), os.listdir(pc.scratch), sorted(os.listdir(pc.scratch.parent))) == ([], [], ["c", "scratch"])


DAMAGE = {
    "a changed byte": lambda data, stream: gzip.compress(data[:-1] + b"?")[:-8] + stream[-8:],
    "a changed byte and more bytes": lambda data, stream: gzip.compress(data[:-1] + b"???")[:-8] + stream[-8:],
    "no checksum": lambda data, stream: stream[:-8],
    "half of it": lambda data, stream: stream[: len(stream) // 2],
}


@pytest.mark.parametrize("part", ["pieces", "samples"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_no_bytes_are_used_before_their_checksum_has_held(pc, damage, part):
    def tamper(reading):
        samples = [entry for folder in reading["folders"] for entry in folder["entries"] if entry.get("data")]
        for each in reading["pieces"] if part == "pieces" else samples:
            stream = base64.b64decode(each["data"])
            each["data"] = base64.b64encode(DAMAGE[damage](gzip.decompress(stream), stream)).decode()

    pc.sdk(padding=100).tamper = tamper
    with pytest.raises(Refused, match="damaged data"):
        pc.library()
    assert changes(pc) == []


@pytest.mark.parametrize(("asker", "source"), [("task", "generic:gfx1030"), ("role", "retarget:gfx1030")])
def test_the_role_takes_away_only_the_generic_kernels_that_it_asked_for(pc, asker, source):
    pc.gpus("gfx1031").sdk().library(generic=True, asker=asker)
    next(pc.local(FOLDER).glob("*.hsaco")).unlink()
    assert pc.site().site().facts().record.tensile[FOLDER].source == source


def test_files_in_ollamas_usual_folder_are_kept_in_order_when_it_is_no_longer_listed(pc):
    pc.gpus("gfx1031").sdk().rocblas(rf"{OLLAMA}\lib\ollama\rocm").site(rocm_tensile_workloads=[OLLAMA])
    code = pc.local(rf"{OLLAMA}\lib\ollama\rocm\rocblas\library\gfx1031") / CODE
    code.unlink()
    pc.site()
    assert code.exists()
