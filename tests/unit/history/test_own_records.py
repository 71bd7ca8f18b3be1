"""An account's own records: what `try` keeps, where it keeps none, and what it and `explain` then say."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._command import explain, trying
from ansible_collections.gpulab.rocm.plugins.module_utils._command.captures import capture, replay
from ansible_collections.gpulab.rocm.plugins.module_utils._model.history.snapshots import Listing, Passed
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.module_utils._model.trials import LastTry
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import own_records
from ansible_collections.gpulab.rocm.plugins.module_utils._trial.own_records import OwnLastTry, OwnPasses

from unit.advice.error_samples import sample
from unit.history.hosts import BLAS, booted_into, differing, lab_host, upgraded
from unit.machine import KERNEL
from unit.recorded import smoke_tested
from unit.trial.hip_lines import HIP_6

sweep = pytest.mark.sweep
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
PASSED, STUDENT = Passed("2026-01-01T00:00:00Z", []), 54321
FOLDER = ".local/state/gpulab-rocm/passed"


@pytest.fixture
def host(machine):
    return lab_host(machine).file("/proc/sys/kernel/hostname", "node1\n")


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def passes(machine, home):
    return lambda **variables: OwnPasses(Host(str(machine.root)), {"HOME": str(home), **variables})


@pytest.fixture
def tried(host, home, capfd, tmp_path):
    def run(then, shell="sh", as_json=True, **variables):
        (tmp_path / "hip").write_bytes(HIP_6.starts("10/3/0") + HIP_6.launches())
        script = f'cat {tmp_path}/hip > "${{AMD_LOG_LEVEL_FILE}}_$$"; {then}'
        given = {"PATH": "/usr/bin:/bin", "HOME": str(home), **variables}
        trying.main(Host(str(host.root)), given, trying.Request([shell, "-c", script], as_json=as_json))
        out, err = capfd.readouterr()
        return json.loads(out) if as_json else err

    return run


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@sweep
def test_a_failed_try_ends_with_what_differs_since_its_last_pass(host, tried):
    assert tried("true")["recent_changes"] is None
    booted_into(upgraded(host, "rocblas", "7"), "6.14.0-2")
    answer = tried(f"echo '{sample('tensile_not_loaded')}'; exit 1", LD_PRELOAD="libm.so.6")
    assert differing(answer["recent_changes"]) == [
        ("package rocblas", BLAS, "7"),
        ("variable LD_PRELOAD", None, "libm.so.6"),
        ("kernel", KERNEL, "6.14.0-2"),
    ]
    assert answer["recent_changes"][1]["way_back"].endswith("unset LD_PRELOAD")
    assert tried("exit 1", as_json=False).endswith(f"--allow-downgrades 'rocblas={BLAS}'\n")


@sweep
def test_a_variable_goes_back_by_a_command_that_keeps_it_text(tried):
    tried("true", HSA_XNACK="0\033; x")
    last = tried("exit 1", as_json=False).splitlines()[-1]
    assert last.endswith("""export HSA_XNACK=0"$(printf '\\033')"'; x'""")


@sweep
def test_another_program_or_host_has_a_record_of_its_own_and_else_the_smoke_tests(host, tried):
    tried("true")
    assert tried("exit 1")["recent_changes"] == []
    assert tried("exit 1", shell="bash")["last_passed"] is None
    host.file("/proc/sys/kernel/hostname", "node2\n")
    assert tried("exit 1")["last_passed"] is None
    assert smoke_tested(host, 9000)["last_passed"] == tried("exit 1")["last_passed"]


@sweep
def test_a_run_during_which_packages_were_installed_is_not_kept(host, home, tried):
    assert tried(f"sleep 0.05; touch {host.path('/var/lib/dpkg/status')}")["result"] == "used_gpu"
    assert files_in(home / FOLDER) == []


@sweep
def test_a_capture_tells_of_the_last_try_also_if_it_failed(host, home, tried, capfd, tmp_path):
    def replayed():
        capture.main(Host(str(host.root)), {"HOME": str(home)}, [], f"{tmp_path}/c.tar.gz")
        folder = tempfile.mkdtemp(dir=tmp_path)
        subprocess.run(["tar", "--no-same-owner", "-xzf", tmp_path / "c.tar.gz", "-C", folder], check=True)
        replay.main(folder, [], as_json=False)
        return capfd.readouterr().out

    def outcomes(text):
        return re.findall(r"(?m)^Tried at \S+: \S+ (.*)\.$", text)

    tried("true")
    assert outcomes(replayed()) == ["used the GPU"]
    answer = tried(f"echo '{sample('tensile_not_loaded')}'; exit 7", HSA_XNACK="1")
    text = replayed()
    assert outcomes(text) == ["used the GPU", "failed"]
    causes = ", ".join(cause["id"] for cause in answer["causes"])
    for line in ("Exit status: 7", "Kernels: 1", "Variables: HSA_XNACK=1", "Error: tensile_not_loaded"):
        assert f"\n  {line}\n" in text
    assert f"\n  Causes: {causes}\n" in text


@sweep
def test_the_last_try_is_kept_without_arguments_output_or_other_variables(home, tried):
    tried("echo hunter2; exit 1", API_TOKEN="hunter2")
    (path,) = files_in(home)
    assert ("hunter2" in path.read_text(), path.stat().st_mode & 0o077) == (False, 0)


@pytest.mark.parametrize("stored", sorted(Path(__file__).parents[1].glob("stored/*/tried.json")), ids=str)
def test_the_last_try_that_a_release_stored_stays_readable(machine, home, stored):
    own = OwnLastTry(Host(str(machine.root)), {"HOME": str(home)})
    own.keep(LastTry("", [], "unknown"))
    files_in(home)[0].write_bytes(stored.read_bytes())
    assert {"schema": 1, **plain(own.read())} == json.loads(stored.read_text())


@sweep
@pytest.mark.parametrize("text", [sample("tensile_not_loaded"), "an error that nobody knows"])
def test_explain_ends_with_what_differs_since_the_latest_pass(host, home, tried, capfd, text):
    tried("true")
    root = Host(str(upgraded(host, "rocblas", "7").root))
    explain.main(root, {"HOME": str(home)}, [text], as_json=True)
    assert differing(json.loads(capfd.readouterr().out)["recent_changes"]) == [("package rocblas", BLAS, "7")]
    explain.main(root, {"HOME": str(home)}, [text], as_json=False)
    assert capfd.readouterr().out.endswith(f"'rocblas={BLAS}'\n")


def test_a_record_is_private_whatever_the_umask(passes, home):
    passes().keep("app", PASSED)
    assert {path.stat().st_mode & 0o077 for path in home.rglob("*")} == {0}
    assert passes().read("app").time == PASSED.time


@pytest.mark.parametrize(
    ("state", "folder"), [("{}/state", "state/gpulab-rocm/passed"), ("state", FOLDER), ("", FOLDER)]
)
def test_the_state_folder_counts_if_its_path_is_absolute(passes, home, state, folder):
    passes(XDG_STATE_HOME=state.format(home)).keep("app", PASSED)
    assert [path.parent for path in files_in(home)] == [home / folder]


@sweep
def test_the_records_are_bounded_in_number_and_size(passes, home, monkeypatch):
    monkeypatch.setattr(own_records, "_MOST_RECORDS", 2)
    for key in "abc":
        passes().keep(key, PASSED._replace(tried=[key]))
        time.sleep(0.02)
    passes().keep("d", PASSED._replace(listings=[Listing("python", "", {"torch": "9" * 70_000})]))
    assert (len(files_in(home)), passes().read("a"), passes().read().tried) == (2, None, ["c"])


def test_a_home_that_is_missing_or_cannot_be_written_costs_nothing(passes, home):
    (home / ".local").write_text("")
    for where in (home, home / "missing", ""):
        passes(HOME=str(where)).keep("app", PASSED)
        assert passes(HOME=str(where)).read("app") is None
    assert list(home.iterdir()) == [home / ".local"]


@sweep
def test_a_home_that_hangs_is_not_waited_for(passes, monkeypatch):
    monkeypatch.setattr(own_records, "_SECONDS", 0.1)
    monkeypatch.setattr(os, "makedirs", lambda *_arguments, **_options: time.sleep(3600))
    passes().keep("app", PASSED)
    assert passes().read("app") is None


def test_nothing_is_written_into_another_accounts_home(passes, home, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: STUDENT)
    passes().keep("app", PASSED)
    assert list(home.iterdir()) == []


@as_root
def test_root_follows_no_students_link(passes):
    with tempfile.TemporaryDirectory() as top:  # which the student can enter
        home, roots = Path(top, "home"), Path(top, "roots")
        for folder in (Path(top), home, roots):
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
        (home / ".local").symlink_to(roots)
        os.chown(home, STUDENT, STUDENT)
        passes(HOME=str(home)).keep("app", PASSED)
        assert list(roots.iterdir()) == []
