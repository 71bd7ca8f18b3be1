"""A Windows host beside a Linux one, with the installed collection. It is PowerShell 7 under wine, and no Windows.

The SDK is Debian's real Tensile set for gfx1030, in the folders of AMD's installer. The tests share one host, in order.
"""

import json
import re
import shlex
import subprocess

import pytest

from integration.conftest import NAME
from lab import windows
from lab.control import ansible, install_collection, module, report, tensile_path
from lab.hardware import Card
from lab.hosts import Lab, Machine
from lab.podman import PROJECT
from lab.windows import DRIVE_C, powershell
from unit import binaries

pytestmark = pytest.mark.windows

SDK = r"C:\Program Files\AMD\ROCm\6.2"
LIBRARY = rf"{SDK}\bin\rocblas\library"
OLLAMA = r"C:\users\Zoë Ångström\AppData\Local\Programs\Ollama"
ENVIRONMENT = r"HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
CARD, APU = r"PCI\VEN_1002&DEV_73DF&REV_C5\6&1&0&0", r"PCI\VEN_1002&DEV_164E&REV_C1\4&2&0&41"
MANIFEST = "gpulab-rocm.json"


def unix(path):
    drive = {"C": DRIVE_C, "D": "/small"}[path[0]]
    return shlex.quote(drive + path[2:].replace("\\", "/"))


def set_values(pc, key, **values):
    powershell(pc, "; ".join(f"[Microsoft.Win32.Registry]::SetValue('{key}', '{n}', {v})" for n, v in values.items()))


def plug(pc, instance, bus, number):
    settings, display = r"HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet", "{4d36e968-e325-11ce-bfc1-08002be10318}"
    location = rf"'@System32\drivers\pci.sys,#65536;PCI bus %1, device %2, function %3;({bus},0,0)'"
    driver = rf"{display}\{number:04}"
    set_values(
        pc, rf"{settings}\Enum\{instance}", ClassGUID=f"'{display}'", Driver=f"'{driver}'", LocationInformation=location
    )
    set_values(pc, rf"{settings}\Control\Class\{driver}", **{"HardwareInformation.qwMemorySize": "12GB, 'QWord'"})


def put(pc, folder, files):
    script = f"import os\nfor name, data in {files!r}.items(): open(name, 'wb').write(data)"
    pc.sh(f"runuser -u win -- mkdir -p {unix(folder)} && cd {unix(folder)} && runuser -u win -- python3", stdin=script)


def bring_rocblas(pc, folder):
    put(pc, folder, {"rocblas.dll": b"MZ"})
    put(pc, rf"{folder}\rocblas\library", binaries.tensile_set("gfx1030"))
    return rf"{folder}\rocblas\library"


def tree(pc):
    """The files with their sizes and times, and the record."""
    folders = " ".join(map(unix, (r"C:\Program Files\AMD", r"C:\users\Zoë Ångström", "D:\\")))
    listed = pc.sh(f"find {folders} -type d -printf '%p/\\n' -o -printf '%p %s %T@\\n' | sort")
    return listed, pc.ssh(r"reg query HKLM\SOFTWARE\gpulab-rocm /s", user="win").stdout


def digests(host, folder):
    return host.sh(f"cd {folder} && sha256sum * | grep -v {MANIFEST}").splitlines()


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-windows")
    lab.down()
    yield lab
    lab.down()


@pytest.fixture(scope="module")
def node(lab):
    return lab.start(Machine("node", "forky-sdk", [Card("gfx1031")]))


@pytest.fixture(scope="module")
def donor(lab, node):
    return tensile_path(lab)


@pytest.fixture(scope="module")
def pc(lab, node, donor):
    options = ["--tmpfs=/small:size=8m,mode=777", f"--volume={PROJECT / 'plugins'}:/lab/plugins:ro"]
    pc = windows.start(lab, "pc", options)
    pc.sh("ln -s /small /home/win/wine/dosdevices/d: && ln -s /small /C:/small")
    put(pc, rf"{SDK}\bin", {"rocblas.dll": b"MZ", "amdhip64_6.dll": b"MZ", "hipcc.bin.exe": b"MZ"})
    put(pc, LIBRARY, {})
    with subprocess.Popen(
        node.ssh_command(f"cd {donor} && tar ch *gfx1030* *fallback.dat"), stdout=subprocess.PIPE
    ) as tar:
        subprocess.run(pc.ssh_command(f"runuser -u win -- tar x -C {unix(LIBRARY)}"), stdin=tar.stdout, check=True)
    bring_rocblas(pc, rf"{OLLAMA}\lib\ollama\rocm")
    plug(pc, APU, 18, 0)
    plug(pc, CARD, 3, 1)
    set_values(pc, ENVIRONMENT, HIP_PATH=r"'C:\Program Files\AMD\ROCm\5.7\'")
    set_values(pc, r"HKEY_CURRENT_USER\Environment", HSA_OVERRIDE_GFX_VERSION="'10.3.0'", A_TOKEN="'secret'")
    return pc


@pytest.fixture(scope="module")
def pristine(pc):
    return tree(pc)


@pytest.fixture(scope="module")
def run(lab, pristine, tmp_path_factory):
    elsewhere = install_collection(tmp_path_factory.mktemp("installed"))

    def playbook(name, *arguments, **variables):
        command = ("-i", lab.inventory, f"gpulab.rocm.{name}", "-e", json.dumps(variables), *arguments)
        return ansible("ansible-playbook", *command, **elsewhere)

    return playbook


@pytest.fixture
def library(lab):
    return lambda path, *arguments, **options: module(
        lab, "tensile_library", "--limit=pc", *arguments, path=path, gfx="gfx1031", **options
    )


def findings(lab):
    return [each["id"] for each in report(lab)["pc"]["rocm"]["findings"] if each["severity"] != "info"]


def test_doctor_names_the_faults_of_both_hosts(lab, pc, run, pristine):
    done = run("doctor", rocm_become=True).ok()
    assert findings(lab) == [
        "tensile_missing",
        "hip_path_stale",
        "integrated_gpu_first",
        "override_has_no_effect",
        "workload_tensile_missing",
    ]
    assert "pc Navi 22 gfx1031 6.2 tensile (not applied)" in done.text
    assert re.search(r"node Radeon RX [\w /]*6700 XT[\w /]* gfx1031 6\.4\.4 override \(not applied\)", done.text)
    assert tree(pc) == pristine


def test_facts_work_ad_hoc_and_follow_the_fixes(lab, pc):
    set_values(pc, ENVIRONMENT, HIP_PATH=r"'c:\program files\amd\rocm\6.2\'", HIP_VISIBLE_DEVICES="'1'")
    set_values(pc, r"HKEY_CURRENT_USER\Environment", Path="'%HIP_PATH%bin', 'ExpandString'")
    pc.sh(r"reg delete HKCU\Environment /v HSA_OVERRIDE_GFX_VERSION /f", user="win")
    rocm = module(lab, "rocm_facts", "--limit=pc")["ansible_facts"]["rocm"]
    assert [each["id"] for each in rocm["findings"]] == [
        "tensile_missing",
        "workload_tensile_missing",
        "gpus_from_registry",
    ]
    assert [(gpu["pci"], gpu["gfx"], gpu["compute"], gpu["vram_bytes"]) for gpu in rocm["gpus"]] == [
        ("0000:03:00.0", "gfx1031", True, 12 << 30),
        ("0000:12:00.0", "gfx1036", False, 12 << 30),
    ]
    sdk, bundled = rocm["installs"]
    assert (sdk["path"], sdk["active"], sdk["on_path"], rocm["references"][0]["resolved"]) == (SDK, True, True, SDK)
    assert (sdk["rocblas"]["tensile"]["targets"]["gfx1030"]["complete"], bundled["workload"]) == (True, OLLAMA)
    assert "secret" not in json.dumps(rocm)


def test_check_mode_foresees_the_change_and_makes_none(pc, run, pristine):
    done = run("site", "--limit=pc", "--check", "--diff").ok()
    assert (done.changed, rf"{LIBRARY}\gfx1031" in done.output) == (1, True)
    assert tree(pc) == pristine


def test_site_adds_the_files_that_it_adds_on_linux(lab, pc, node, donor, run):
    done = run("site").ok()
    for what in ("Installing or removing the SDK", "Setting ppfeaturemask", "The smoke test"):
        assert f"pc: {what} is not offered on Windows." in done.output
    added = unix(rf"{LIBRARY}\gfx1031")
    assert digests(pc, added) == digests(node, f"{donor}/gfx1031")
    assert len(digests(pc, added)) > 100
    ours, theirs = json.loads(pc.sh(f"cat {added}/{MANIFEST}")), json.loads(node.sh(f"cat {donor}/gfx1031/{MANIFEST}"))
    assert (list(ours), list(ours["files"]), ours["source"]) == (list(theirs), list(theirs["files"]), theirs["source"])
    assert (ours["rocblas_version"], findings(lab)) == ("6.2", ["workload_tensile_missing", "kernels_missing"])


def test_a_rerun_changes_nothing(pc, run):
    before = tree(pc)
    assert run("site", "--limit=pc", rocm_tensile_verify=True).ok().changed == 0
    assert run("site", "--limit=pc", "--check").ok().changed == 0
    assert tree(pc) == before


def test_a_program_gets_its_files_however_its_path_is_typed(lab, run):
    typed = OLLAMA.upper().replace("\\", "/", 2) + "\\"
    assert run("site", "--limit=pc", rocm_tensile_workloads=[typed]).ok().changed == 1
    assert findings(lab) == ["kernels_missing"]


def test_a_file_that_is_held_open_leaves_the_folder_as_it_was(pc, library):
    name = "TensileLibrary_lazy_gfx1031.dat"
    script = rf"$file = [IO.File]::OpenRead('{LIBRARY}\gfx1031\{name}'); 'open'; [Console]::In.ReadLine()"
    before, command = tree(pc), pc.ssh_command(windows.powershell_command(script), user="win")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout.readline().strip() == "open"
        results = [library(LIBRARY, state="absent"), library(LIBRARY, generic=True)]
        program.communicate("\n")
    for result in results:
        assert (result["failed"], name in result["msg"], "Close the programs" in result["msg"]) == (True, True, True)
    assert tree(pc) == before


@pytest.mark.parametrize(("pauses", "expected"), [(3, "moved after 3"), (99, "error 32")])
def test_a_new_folder_that_is_held_is_waited_for(pc, pauses, expected):
    """A working folder is held as a virus scanner's is. Here it is let go after some pauses, which take no time."""
    script = rf"""
        'Paths', 'Swap' | ForEach-Object {{ Import-Module Z:\lab\plugins\module_utils\_windows\$_.psm1 }}
        Function global:Start-Sleep {{ if (++$global:count -eq {pauses}) {{ [IO.Directory]::SetCurrentDirectory('C:\') }} }}
        $new = [IO.Directory]::CreateDirectory("$env:TEMP\new{pauses}").FullName
        [IO.Directory]::SetCurrentDirectory($new)
        try {{ Switch-Folder "$new.done" $new "$new.old"; "moved after $count" }} catch {{ "error $(Get-Code $_)" }}
        [IO.Directory]::SetCurrentDirectory('C:\')
        [IO.Directory]::Delete((Get-Item "$new*").FullName)
    """
    assert powershell(pc, script) == expected


def test_a_folder_that_may_not_be_written_asks_for_elevation(pc, library):
    before = tree(pc)
    pc.sh(f"chown root {unix(LIBRARY)}")
    result = library(LIBRARY, state="absent")
    pc.sh(f"chown win {unix(LIBRARY)}")
    assert (result["failed"], "This needs elevation" in result["msg"]) == (True, True)
    assert tree(pc) == before


def test_a_full_disk_leaves_the_folder_as_it_was(pc, library):
    path = bring_rocblas(pc, r"D:\an app [1]")
    assert library(path + "\\")["changed"]
    pc.ssh("cat /dev/zero > /small/filler")
    before = tree(pc)
    result = library(path, generic=True)
    assert (result["failed"], "Free some room" in result["msg"]) == (True, True)
    on_the_way = library(path, "-e", json.dumps({"ansible_remote_tmp": r"C:\small"}), generic=True)
    assert (on_the_way["failed"], "whose drive may be full" in on_the_way["msg"]) == (True, True)
    assert tree(pc) == before
    assert library(path, state="absent")["changed"]
    pc.sh("rm -r /small/*")


def test_nothing_is_written_through_a_link(lab, pc, library):
    bring_rocblas(pc, r"D:\real")
    pc.sh("ln -s real /small/link")
    before = tree(pc)
    results = [library(r"D:\link\rocblas\library", *mode) for mode in ([], ["--check"])]
    assert [each["msg"].startswith(r"D:\link is a link") for each in results] == [True, True]
    # As if the link had come after the controller looked.
    late = module(lab, "windows_folder", "--limit=pc", path=r"D:\link\rocblas\library", name="gfx1031", step="tidy")
    assert late["msg"].startswith(r"D:\link is a link")
    assert tree(pc) == before
    pc.sh("rm -r /small/*")


def test_a_pack_is_checked_and_installed(pc, library, tmp_path):
    path, files = bring_rocblas(pc, r"D:\app"), binaries.tensile_set("gfx1031", padding=100)
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert [library(path, src=str(tmp_path))["changed"] for _run in range(2)] == [True, False]
    assert (
        pc.sh("cat /small/app/rocblas/library/gfx1031/*.co | wc -c")
        == f"{len(files[f'{binaries.SHARD}_gfx1031.co'])}\n"
    )
    pc.sh("rm -r /small/*")  # its entry in the record is left for site.yml to drop


def test_an_upgrade_and_a_killed_run_are_mended(lab, pc, run):
    master, saved = unix(rf"{LIBRARY}\TensileLibrary_lazy_gfx1030.dat"), "/tmp/time"
    pc.sh(f"touch -r {master} {saved}; touch {master}")
    put(pc, rf"{OLLAMA}\lib\ollama\rocm\rocblas\library\.gpulab-rocm-gfx1031.new", {"half": b"1"})
    run("doctor", "--limit=pc").ok()
    assert findings(lab) == ["tensile_stale", "tensile_stale", "kernels_missing"]
    run("site", "--limit=pc").ok()
    assert (findings(lab), ".gpulab-rocm" in tree(pc)[0]) == (["kernels_missing"], False)
    pc.sh(f"touch -r {saved} {master}")


def test_what_a_removed_sdk_leaves_is_cleared_away(pc, run, library):
    before, old = tree(pc), r"C:\Program Files\AMD\ROCm\5.7"
    library(bring_rocblas(pc, rf"{old}\bin"))
    pc.sh(f"find {unix(old)} -type f ! -path '*/gfx1031/*' -delete")
    run("site", "--limit=pc").ok()
    assert ("5.7" in tree(pc)[0], tree(pc)[1]) == (False, before[1])


def test_uninstall_restores_the_tree(pc, run, pristine):
    run("uninstall").ok()
    assert tree(pc) == pristine
    assert run("uninstall", "--limit=pc").ok().changed == 0


def test_where_cim_answers_only_its_cards_count(pc):
    """wine has no CIM, so a function of that name lists the card."""
    script = (
        f"function global:Get-CimInstance {{ [pscustomobject]@{{ PNPDeviceID = '{CARD}' }} }}; "
        r"Import-Module Z:\lab\plugins\module_utils\_windows\System.psm1; Read-System '^$' | ConvertTo-Json -Depth 9"
    )
    system = json.loads(powershell(pc, script))
    assert (system["adapters_from"], [each["location"][-7:] for each in system["adapters"]]) == ("cim", ["(3,0,0)"])


def test_a_later_ollama_is_told_by_its_runner(lab, pc):
    top = r"C:\later\lib\ollama"
    bring_rocblas(pc, rf"{top}\rocm_v7_1")
    put(pc, top, {"llama-server.exe": b"MZ"})
    put(pc, rf"{top}\vulkan", {"ggml-vulkan.dll": b"MZ"})
    facts = module(lab, "rocm_facts", "--limit=pc", workloads=[r"C:\later"])["ansible_facts"]["rocm"]
    pc.sh("rm -r /C:/later")
    assert facts["workloads"][0]["programs"][0]["own_folder"] == {
        "back_ends": ["rocm_v7_1", "vulkan"],
        "targets": ["gfx1030"],
    }


def test_the_scripts_keep_to_windows_powershell(pc):
    check = r"Z:\lab\guest\newer_syntax.ps1"
    count = len([*(PROJECT / "plugins").rglob("*.ps1"), *(PROJECT / "plugins").rglob("*.psm1")])
    assert powershell(pc, rf"{check} Z:\lab\plugins") == f"{count} read"
    put(pc, r"C:\newer", {"a.ps1": b"$a = $b ?? ($c ? 1 : 2)\n1 | ForEach-Object -Parallel { Join-String }"})
    assert powershell(pc, rf"{check} C:\newer").splitlines()[:-1] == [
        f"a.ps1: {each}" for each in ("??", "?", "ForEach-Object -Parallel", "Join-String")
    ]
