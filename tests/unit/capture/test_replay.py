"""A capture gives its host's findings again, and a stranger's can do nothing else."""

import io
import json
import os
import stat
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils import _inspection
from ansible_collections.gpulab.rocm.plugins.module_utils._capture import archive, capturing
from ansible_collections.gpulab.rocm.plugins.module_utils._capture.signature import signature
from ansible_collections.gpulab.rocm.plugins.module_utils._command.captures import replay
from ansible_collections.gpulab.rocm.plugins.module_utils._formats import times
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._inspection import inspect_to_report
from ansible_collections.gpulab.rocm.plugins.module_utils._model.health.incidents import Line, Moment
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.asked import Asked
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs import tap
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.health import log_sources
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.machine import ring
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.sdk import packages

from lab.hardware import Card, Client, Sensors
from unit import binaries, engines, logs, recorded
from unit.change.test_driver_options import live, set_options, with_amdgpu
from unit.machine import FIRST
from unit.replaying import difference, replayed

SAMPLES = sorted((Path(__file__).parents[2] / "captures").glob("*.tar.gz"))
HANG = f"amdgpu {FIRST}: amdgpu: ring gfx_0.0.0 timeout, signaled seq=10, emitted seq=12"
HOSTS = {
    "no GPU": lambda m: m,
    "added kernels": lambda m: m.gpus("gfx1031").rocm().add_tensile().serve(),
    "a closed device": lambda m: m.gpus("gfx1030").rocm().user("ada", False),
    "a service": lambda m: m.gpus("gfx1031", "gfx1036").ollama(),
    "a framework": lambda m: m.gpus("gfx1032").venv().torch(),
    "half a character": lambda m: engines.podman(m.gpus("gfx1030").user("ada", True), "rocm/\ud800"),
    "a hot card": lambda m: m.gpus(Card("gfx1030", sensors=Sensors(junction=112))).trixie(),
}


def captured(machine):
    return capturing.capture(str(machine.root), Asked(**machine.options))


@pytest.fixture
def folder(machine, tmp_path):
    archive.unpack_into(str(tmp_path / "capture"), captured(machine.gpus("gfx1031").rocm().env(HSA_XNACK=1)).files)
    return tmp_path / "capture"


def edit_index(folder, change):
    index = json.loads((folder / tap.INDEX).read_text())
    change(index)
    (folder / tap.INDEX).write_text(json.dumps(index))


@pytest.mark.sweep
@pytest.mark.parametrize("name", HOSTS)
def test_a_replay_has_the_findings_of_its_host(machine, name):
    HOSTS[name](machine)
    assert difference(str(machine.root), Asked(**machine.options)) is None


@pytest.mark.sweep
def test_a_removed_option_whose_value_has_dots_still_waits_for_a_reboot(machine, tmp_path):
    set_options(with_amdgpu(machine.gpus("gfx1030")), {"disable_cu": "0.0.4"})
    set_options(live(machine, disable_cu="0.0.4"), {})
    assert replayed(captured(machine), tmp_path / "capture").reboot_required


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_each_capture_in_the_folder_has_its_expected_findings(sample, tmp_path):
    subprocess.run(["tar", "--no-same-owner", "-xzf", sample, "-C", tmp_path], check=True)
    lines = sample.with_name(sample.name.replace(".tar.gz", ".expected")).read_text().splitlines()
    expected = sorted(line for line in lines if line and not line.startswith("#"))
    assert signature(inspect_to_report(Host(str(tmp_path)), Asked())) == expected


@pytest.mark.sweep
def test_it_has_the_health_the_log_and_the_trial_that_still_counts(machine, tmp_path):
    machine.gpus(Card("gfx1030", sensors=Sensors(edge=61), holders=(Client(7),))).rocm().user("ada", True)
    logs.booted(machine)
    logs.plant(machine, HANG)
    machine.program("/home/ada/thesis/train", ["gfx1030"])
    recorded.program_tried(machine, "/home/ada/thesis/train")
    made = captured(machine)
    again = replayed(made, tmp_path / "capture")
    assert again.gpus[0].health == made.facts.gpus[0].health
    assert [(each.pid, each.account) for each in again.gpus[0].holders] == [(7, "usera")]
    assert [(each.kind, each.began.time) for each in again.incidents] == [
        ("ring_timeout", made.facts.incidents[0].began.time)
    ]
    assert [(trial.subject, trial.counts) for trial in again.trials] == [("/home/usera/anona/anonb", True)]


def test_the_journal_is_not_asked_again(machine, monkeypatch, tmp_path):
    logs.booted(machine.gpus("gfx1030").rocm()).remove("/dev/kmsg").file("/var/log/journal/a/system.journal")
    at = Moment(times.written(time.time() - 60), logs.BOOT, logs.DAY - 60)
    answered = log_sources.Answered([Line(HANG, at), Line("amdgpu: some error of no known kind", at)], at, True)
    with monkeypatch.context() as patch:
        patch.setattr(log_sources.Sources, "_query", lambda _self, this_boot: answered if this_boot else None)
        made = captured(machine)
    again = replayed(made, tmp_path / "capture")
    assert ([each.kind for each in again.incidents], again.kernel_log.sources) == (["ring_timeout"], ["journal"])
    assert b"known kind" not in made.files[tap.INDEX]


def test_the_kernels_device_becomes_a_file(machine, monkeypatch, tmp_path):
    logs.booted(machine.gpus("gfx1030").rocm()).remove("/dev/kmsg")
    os.mkfifo(machine.path("/dev/kmsg"))
    said, blocks = (
        [b"6,0,0,-;Linux version 6.12.0 (a@b)\n", f"3,1,{(logs.DAY - 60) * 10**6},-;{HANG}\n".encode()],
        ring.blocks,
    )
    with monkeypatch.context() as patch:
        patch.setattr(ring, "os", SimpleNamespace(open=lambda *_any: 0, close=id, O_RDONLY=0, O_NONBLOCK=0))
        patch.setattr(ring, "_is_the_device", lambda: True)
        patch.setattr(ring, "_records", lambda _descriptor: said)
        patch.setattr(ring, "blocks", lambda _host: blocks(SimpleNamespace(live=True)))
        made = captured(machine)
    assert [each.kind for each in replayed(made, tmp_path / "capture").incidents] == ["ring_timeout"]
    assert b"a@b" not in made.files["dev/kmsg"]


def test_a_new_probe_is_captured_with_no_more_code(machine, monkeypatch, tmp_path):
    path, gather = f"/sys/bus/pci/devices/{FIRST}/pcie_replay_count", _inspection.gather
    machine.gpus("gfx1030").file(path, "12345678\n")
    monkeypatch.setattr(_inspection, "gather", lambda host, asked: host.read(path) and gather(host, asked))
    archive.unpack_into(str(tmp_path / "capture"), captured(machine).files)
    assert Host(str(tmp_path / "capture")).read(path) == "12345678\n"


def test_of_a_large_program_little_is_kept(machine):
    code = binaries.bundle(["gfx1030"], code=os.urandom(4 << 20))
    machine.gpus("gfx1030").rocm().file("/srv/app", binaries.elf(sections={".hip_fatbin": code})).ask(
        workloads=["/srv/app"]
    )
    assert len(captured(machine).files["srv/app"]) < 2000


def test_rpm_is_not_run_again(machine, monkeypatch, tmp_path):
    machine.gpus("gfx1030").system("fedora-43").file("/var/lib/rpm/rpmdb.sqlite")
    with monkeypatch.context() as patch:
        patch.setattr(packages, "_from_rpm", lambda *_any: [["rocblas", "6.4.0-1.fc43", "Fedora"], ["mutt", "1-1", ""]])
        made = captured(machine)
    monkeypatch.setattr(subprocess, "Popen", None)
    assert replayed(made, tmp_path / "capture").packages == made.facts.packages != []
    assert b"mutt" not in made.files[tap.INDEX]


def test_the_archive_has_only_folders_and_plain_files_of_nobody_in_one_folder(machine):
    machine.gpus("gfx1031").rocm().link("/opt/rocm-5", "../../../../etc").file(
        "/etc/profile.d/a\nb.sh", "export HSA_XNACK=1"
    )
    with tarfile.open(fileobj=io.BytesIO(archive.packed(archive.with_its_list(captured(machine).files)))) as packed:
        members, listed = packed.getmembers(), packed.extractfile(f"{tap.FOLDER}/{archive.CONTENTS}").read().decode()
    assert {(each.type, each.mode, each.uid, each.uname) for each in members} == {
        (b"5", 0o755, 0, ""),
        (b"0", 0o644, 0, ""),
    }
    assert {each.name.partition("/")[0] for each in members} == {tap.FOLDER}
    assert all(each.name.isprintable() and ".." not in each.name.split("/") for each in members)
    assert [each.name for each in members if each.isfile() and each.name.partition("/")[2] not in listed] == [
        f"{tap.FOLDER}/{archive.CONTENTS}"
    ]


def test_a_replay_starts_nothing_and_opens_nothing_outside(folder):
    """Python's audit hook sees each call, whoever makes it."""
    edit_index(folder, lambda index: index.update(was_live=True))
    edit_index(
        folder, lambda index: index["nodes"].update({"/var/lib/rpm": {"mode": 0o40755}, "/var/lib/rpm/Packages": {}})
    )
    script = f"""
import pwd, grp, sys
from {replay.__package__} import replay
pwd.getpwnam = pwd.getpwuid = grp.getgrgid = grp.getgrnam = None
def hook(event, words):
    is_code = event in ("open", "os.listdir") and ("/plugins" in str(words[0]) or "python3" in str(words[0]) or "/collections" in str(words[0]))
    if event.startswith(("open", "os.", "subprocess", "socket")) and not is_code:
        print("AUDIT", event, words[:1], file=sys.stderr)
sys.addaudithook(hook)
replay.main({str(folder)!r}, [], False)
"""
    done = subprocess.run(
        [sys.executable, "-Bc", script],
        capture_output=True,
        text=True,
        check=True,
        env={"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    calls = [line.split(" ", 2)[1:] for line in done.stderr.splitlines()]
    assert "tensile_missing" in done.stdout
    assert "internal_error" not in done.stdout
    assert {event for event, _words in calls} == {"open"}
    assert {words for _event, words in calls if "/" in words} <= {repr((str(folder),))}


@pytest.mark.parametrize("trick", ["link", "linked folder", "fifo", "../outside/environment", "absolute"])
def test_nothing_in_a_capture_leads_out_of_it(folder, tmp_path, trick):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "environment").write_text("HSA_XNACK=7\n")
    (folder / "etc/environment").unlink()
    if trick == "link":
        (folder / "etc/environment").symlink_to(outside / "environment")
    elif trick == "linked folder":
        (folder / "etc").rename(folder / "aside")
        (folder / "etc").symlink_to(outside)
    elif trick == "fifo":
        os.mkfifo(folder / "etc/environment")
    else:
        name = str(outside / "environment") if trick == "absolute" else trick
        edit_index(folder, lambda index: index["nodes"]["/etc/environment"].update(file=name))
    assert inspect_to_report(Host(str(folder)), Asked()).environment == []


def test_a_capture_cannot_be_changed(folder):
    host = Host(str(folder))
    with pytest.raises(Refused, match="can be judged and not changed"):
        host.local("/etc/environment")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"schema": 2}, "written by a newer gpulab.rocm (schema 2); upgrade the collection"),
        ({"nodes": []}, "nodes is not a mapping"),
        ({"question": {"users": 1}}, "question.users is not a list"),
    ],
)
def test_a_newer_or_a_damaged_capture_is_refused(folder, capfd, change, words):
    edit_index(folder, lambda index: index.update(change))
    assert replay.main(str(folder), [], False) == os.EX_USAGE
    assert words in capfd.readouterr().err


def test_doctor_takes_no_tree_that_is_no_capture(machine, capfd):
    assert replay.main(str(machine.root), [], False) == os.EX_USAGE
    assert "holds no capture" in capfd.readouterr().err


def test_a_replay_names_the_findings_that_it_has_lost(folder, capfd):
    edit_index(folder, lambda index: index["findings"].append("warning probe_failed"))
    replay.main(str(folder), [], False)
    assert "The machine itself also had: warning probe_failed." in capfd.readouterr().out


def test_the_archive_is_its_owners_alone_also_in_the_place_of_an_older_one(tmp_path):
    (tmp_path / "a").write_text("older")
    with archive.Destination(str(tmp_path / "a")) as destination:
        destination.write(b"newer")
    assert [(path.read_text(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.iterdir()] == [("newer", 0o600)]


def test_it_is_not_written_through_a_link(tmp_path):
    (tmp_path / "a").symlink_to(tmp_path / "b")
    with pytest.raises(Refused, match="is no file of yours"), archive.Destination(str(tmp_path / "a")):
        pass


@pytest.mark.skipif(os.getuid() != 0, reason="needs root")
def test_root_writes_into_no_folder_that_a_students_link_leads_to(tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/out").symlink_to(tmp_path)
    os.chown(tmp_path / "theirs", 54321, 54321)
    with pytest.raises(Refused, match="a link that another account can alter"):
        archive.Destination(str(tmp_path / "theirs/out/a"))
