"""Facts, findings and plans for a Windows host. Each finding's story yields, and then does what the fix says."""

import os
import shutil

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, render, rows
from ansible_collections.gpulab.rocm.plugins.plugin_utils._windows.rules import RULES

from unit import binaries
from unit.windows.pc import LIBRARY, OLLAMA, SDK, SDKS

pytestmark = pytest.mark.sweep
V, MASTER = "HSA_OVERRIDE_GFX_VERSION", "TensileLibrary_lazy_gfx1030.dat"
CASES = {}


def case(finding, severity, fix, cards=("gfx1031",)):
    def register(story):
        CASES[f"{finding}: {story.__name__}"] = finding, severity, fix, cards, story

    return register


@case("rocm_not_installed", "error", "Install AMD's HIP SDK")
def no_sdk(pc):
    yield
    pc.sdk()


@case("rocm_not_installed", "info", "rocm_sdk_source: none")
def ollama_alone(pc):
    yield pc.rocblas(rf"{OLLAMA}\lib\ollama\rocm")
    yield {"sdk_wanted": False}


@case("hip_path_stale", "warning", f"Set it to {SDK}.")
def an_sdk_that_is_gone(pc):
    yield pc.sdk().variables.update(HIP_PATH=rf"{SDKS}\5.7")
    pc.variables["HIP_PATH"] = SDK


@case("hip_path_stale", "warning", f"Set it to {SDK}.")
def an_accounts_own_that_names_bin(pc):
    yield pc.sdk().accounts["admin"].update(Hip_Path=rf"{SDK}\bin")
    pc.accounts["admin"]["Hip_Path"] = SDK


@case("sdk_not_on_path", "info", "Add it")
def as_the_installer_leaves_it(pc):
    yield pc.sdk().variables.pop("Path")
    pc.variables["Path"] = f'C:\\Windows;"{SDK.lower()}\\BIN\\"'


@case("tensile_missing", "error", "ansible-playbook gpulab.rocm.site")
def an_rx_6700_xt(pc):
    yield pc.sdk()
    pc.site()


@case("tensile_missing", "error", "rocm_best_effort: true", ["gfx1101"])
def a_sibling_on_request(pc):
    yield pc.sdk(targets=["gfx1100"])
    pc.site(rocm_best_effort=True)


@case("tensile_missing", "error", "rocm_tensile_packs")
def no_sibling(pc):
    yield pc.sdk(targets=["gfx1100"]).files(r"C:\pack", binaries.tensile_set("gfx1031"))
    pc.site(rocm_tensile_packs=[{"gfx": "gfx1031", "src": str(pc.local(r"C:\pack"))}])


@case("tensile_incomplete", "error", "Reinstall the HIP SDK", ["gfx1030"])
def a_file_of_the_sdk_is_gone(pc):
    yield pc.sdk().local(rf"{LIBRARY}\{binaries.SHARD}_gfx1030.co").unlink()
    pc.sdk()


@case("tensile_incomplete", "error", "ansible-playbook gpulab.rocm.site")
def another_targets_files_were_renamed(pc):
    renamed = {name.replace("1030", "1031"): data for name, data in binaries.tensile_set("gfx1030").items()}
    yield pc.sdk().files(LIBRARY, renamed)
    pc.site()


@case("tensile_incomplete", "error", rf"passes over {LIBRARY}\TensileLibrary_lazy_gfx1031.dat, which can stay")
def a_siblings_master_was_copied(pc):
    yield pc.sdk().files(LIBRARY, {"TensileLibrary_lazy_gfx1031.dat": binaries.tensile_set("gfx1030")[MASTER]})
    pc.site()


@case("tensile_borrowed", "warning", rf"Move {LIBRARY}\{MASTER} away", ["gfx1030"])
def the_sdks_own_master_was_overwritten(pc):
    yield pc.sdk().files(LIBRARY, {MASTER: binaries.tensile_set("gfx1100")["TensileLibrary_lazy_gfx1100.dat"]})
    pc.sdk()


@case("tensile_incomplete", "error", rf"Move {LIBRARY}\gfx1031 away")
def someone_elses_folder_in_upper_case(pc):
    yield pc.sdk().files(rf"{LIBRARY}\GFX1031", {"readme.txt": b""})
    shutil.rmtree(pc.local(rf"{LIBRARY}\GFX1031"))
    pc.site()


@case("tensile_incomplete", "error", "ansible-playbook gpulab.rocm.site")
def one_of_our_files_is_cut_short(pc):
    yield pc.sdk().site().files(rf"{LIBRARY}\gfx1031", {f"{binaries.SHARD}_gfx1031.co": b""})
    pc.site()


@case("tensile_stale", "warning", "again")
def the_sdk_was_upgraded_in_place(pc):
    yield os.utime(pc.sdk().site().local(rf"{LIBRARY}\{MASTER}"), (1, 1))
    pc.site()


@case("tensile_stale", "warning", "again")
def the_sdk_was_replaced_by_a_newer_one(pc):
    pc.sdk().site()
    for path in [*pc.local(LIBRARY).glob("*.*"), pc.local(rf"{SDK}\bin\rocblas.dll")]:
        path.unlink()
    yield pc.sdk(rf"{SDKS}\6.4")
    pc.site()
    assert os.listdir(pc.local(SDKS)) == ["6.4"]
    assert list(pc.record["tensile"]) == [rf"{SDKS}\6.4\bin\rocblas\library\gfx1031"]


@case("integrated_gpu_first", "warning", "setx /m HIP_VISIBLE_DEVICES 1", ["gfx1036", "gfx1030"])
def a_ryzen_with_a_card(pc):
    yield pc.sdk()
    pc.variables["HIP_VISIBLE_DEVICES"] = "1"


@case("override_has_no_effect", "warning", "Remove it from admin's variables")
def copied_from_a_guide_for_linux(pc):
    yield pc.sdk().accounts["admin"].update({V: "10.3.0"})
    pc.accounts["admin"].clear()


@case("workload_tensile_missing", "warning", f"Have {OLLAMA} in rocm_tensile_workloads")
def ollama_in_a_students_profile(pc):
    yield pc.rocblas(rf"{OLLAMA}\lib\ollama\rocm").rocblas(rf"{OLLAMA}\lib\ollama\rocm_v6.1")
    pc.site(rocm_tensile_workloads=[OLLAMA])


@case("workload_tensile_missing", "warning", "Let it use Vulkan")
def a_later_ollama_with_vulkan_off(pc):
    yield pc.later_ollama(OLLAMA_VULKAN="0")
    pc.later_ollama()


@case("workload_told_to_use_cpu", "warning", "Remove it from Zoë's variables")
def the_name_of_an_old_folder(pc):
    yield pc.later_ollama(OLLAMA_LLM_LIBRARY="rocm_v6")
    pc.later_ollama()


@case("workload_drops_gpu", "warning", "in Zoë's variables", ["gfx1036"])
def a_later_ollama_on_a_ryzen(pc):
    yield pc.later_ollama()
    pc.later_ollama(OLLAMA_IGPU_ENABLE="1")


@case("kernels_missing", "warning", "a HIP SDK that has gfx1031")
def added_files_alone(pc):
    yield pc.sdk().site()
    pc.sdk(targets=["gfx1030", "gfx1031"]).site()


@case("gpu_unknown", "warning", "rocm_ignore_gpus", [None])
def a_card_of_the_future(pc):
    yield pc.sdk()
    yield {"ignore_gpus": ["03:00.0"]}


@case("gpus_from_registry", "info", "Win32_VideoController")
def no_cim(pc):
    pc.source = "registry"
    yield
    pc.source = "cim"


@pytest.mark.parametrize("name", CASES)
def test_a_finding_is_raised_and_its_fix_clears_it(pc, name):
    finding, severity, fix, cards, story = CASES[name]
    steps = story(pc.gpus(*cards))
    next(steps)
    raised = [each for each in pc.facts().findings if each.id == finding]
    assert {(each.severity, fix in each.fix) for each in raised} == {(severity, True)}
    assert finding not in [each.id for each in pc.facts(**next(steps, {})).findings]


def test_every_rule_has_a_story():
    assert {finding for finding, *_rest in CASES.values()} == {rule.id for rule in RULES}


@pytest.mark.parametrize("cards", [["gfx1030"], ["gfx1030", "gfx1036"]])
def test_a_healthy_host_has_no_finding_and_takes_three_calls(pc, cards):
    facts = pc.gpus(*cards).sdk().facts()
    assert (facts.findings, facts.verdict, facts.gpus[0].route, len(pc.calls)) == ([], "ready", "native", 3)
    assert os.listdir(pc.scratch) == []


def test_the_override_changes_no_route(pc):
    pc.gpus("gfx1031").sdk().variables[V] = "10.3.0"
    (gpu,) = pc.facts().gpus
    assert (gpu.route, gpu.donor, gpu.runs_as, gpu.route_applied) == ("tensile", "gfx1030", "gfx1031", False)
    assert pc.site().facts().gpus[0].route_applied


@pytest.mark.parametrize(
    ("variables", "active"),
    [
        ({}, "6.10"),
        ({"HIP_PATH": rf"{SDKS}\5.7"}, "5.7"),
        ({"hip_path": '"c:/PROGRAM FILES/amd/rocm/5.7/"'}, "5.7"),
        ({"HIP_PATH": r"%programfiles%\AMD\ROCm\6.2\bin\..\\"}, "6.2"),
        ({"HIP_PATH": r"E:\gone", "Path": rf"{SDK}\bin;{SDKS}\5.7\bin"}, "6.2"),
        ({"HIP_PATH": r"C:\TheRock"}, None),
    ],
)
def test_the_active_sdk(pc, variables, active):
    for path in (rf"{SDKS}\5.7", SDK, rf"{SDKS}\6.10", r"C:\TheRock"):
        pc.sdk(path)
    pc.variables = variables
    facts = pc.facts()
    assert facts.active.version == active
    assert [each.version for each in facts.installs if each.version] == ["5.7", "6.2", "6.10"]


def test_rocblas_prefers_bin_library_and_the_variable_to_both(pc):
    pc.sdk().files(rf"{SDK}\bin\library", binaries.tensile_set("gfx1100")).files(r"C:\mine", {})
    assert list(pc.facts().active.rocblas.tensile.targets) == ["gfx1100"]
    pc.variables["ROCBLAS_TENSILE_LIBPATH"] = "c:\\MINE\\"
    assert pc.facts().active.rocblas.tensile.path == r"C:\mine"


def test_the_registry_is_read_in_the_order_of_the_drivers_and_a_slot_can_hold_a_removed_card(pc):
    pc.gpus("gfx1036", "gfx1031", "gfx1030").source = "registry"
    pc.adapters[2]["location"] = "PCI bus 4, device 0, function 0"
    pc.adapters = [*reversed(pc.adapters), {"instance": r"ROOT\DISPLAY\0000", "location": "", "driver_key": ""}]
    assert pc.facts().windows.gpu_order == ["0000:03:00.0", "0000:04:00.0", r"PCI\VEN_1002&DEV_73BF&REV_C1\4&2"]


def test_an_apu_beside_an_nvidia_card_is_not_served(pc):
    pc.gpus("gfx1036").adapters.append({"instance": r"PCI\VEN_10DE&DEV_28A1\1", "location": "", "driver_key": ""})
    assert pc.facts().verdict == "no_gpu"


def test_the_accounts_that_are_named_are_judged(pc):
    pc.accounts.update({"Ada": {V: "10.3.0", "API_TOKEN": "secret"}, "bo": {V: "9.0.0"}})
    assert pc.facts().environment == []
    assert [(str(each.scope), each.value) for each in pc.facts(users=[r"LAB\ada"]).environment] == [
        ("user:Ada", "10.3.0")
    ]


def test_listed_programs(pc):
    pc.gpus("gfx1031").sdk(targets=["gfx1031"]).rocblas(r"C:\llama [1]").files(r"C:\llama [1]", {"server.exe": b""})
    facts = pc.facts(workloads=["c:/LLAMA [1]/server.exe", r"C:\gone", "/srv/llama", SDK])
    assert [(each.path, each.install, each.runs_on) for each in facts.workloads] == [
        (r"C:\llama [1]\server.exe", r"C:\llama [1]", {"0000:03:00.0": False}),
        (SDK, SDK, {"0000:03:00.0": None}),
    ]
    assert [(each.id, each.severity) for each in facts.findings] == [
        ("workload_tensile_missing", "error"),
        ("probe_failed", "warning"),
        ("probe_failed", "info"),
    ]


def test_an_empty_shard_is_fetched_to_be_judged(pc):
    pc.gpus("gfx1030").sdk().local(rf"{LIBRARY}\{binaries.SHARD}_gfx1030.co").unlink()
    assert pc.files(LIBRARY, {f"{binaries.SHARD}_gfx1030.dat": binaries.EMPTY_SHARD}).facts().findings == []


def test_a_directory_that_cannot_be_read_is_unknown_and_left_alone(pc):
    pc.gpus("gfx1031").sdk().tamper = lambda reading: [
        each.update(error="Access is denied.", entries=[]) for each in reading["folders"] if each["path"]
    ]
    facts = pc.facts()
    assert ([each.id for each in facts.findings], facts.gpus[0].route, pc.plan().folders) == (
        ["probe_failed"],
        None,
        [],
    )


def test_a_subset_costs_fewer_calls_and_gives_no_verdict(pc):
    facts = pc.gpus("gfx1031").sdk().facts(subsets=["gpus"])
    assert (facts.verdict, facts.installs, len(pc.calls)) == (None, [], 1)


def test_a_newer_record_stops_every_change(pc):
    pc.gpus("gfx1031").sdk().record["schema"] = 2
    with pytest.raises(Refused, match="newer"):
        pc.facts().require_record()
    with pytest.raises(Refused, match="newer"):
        pc.library()


@pytest.mark.parametrize("role", ["sdk", "driver", "python", "runtime", "smoke_test"])
def test_the_other_roles_say_a_line_and_call_nothing(pc, role):
    plan = pc.gpus("gfx90c").plan(role, rocm_python_environments=[{"path": "/srv/venv"}], rocm_runtime_users=["ada"])
    assert ["is not offered on Windows" in each for each in plan.notes] == [True]
    assert (plan.checks(), getattr(plan, "arguments", None), plan.has_work()) == ([], None, role == "smoke_test")


def test_an_install_is_named_in_any_spelling(pc):
    plan = pc.gpus("gfx1031").sdk().sdk(rf"{SDKS}\6.4").plan(rocm_tensile_installs=[f"{SDK.upper()}\\"])
    assert ([each.path for each in plan.folders], plan.warnings) == ([LIBRARY], [])


def test_uninstall_finds_a_program_that_is_no_longer_listed(pc):
    pc.gpus("gfx1031").rocblas(r"C:\app").site(rocm_tensile_workloads=[r"C:\app"])
    assert pc.local(r"C:\app\rocblas\library\gfx1031").is_dir()
    pc.site(rocm_tensile_state="absent")
    assert (pc.local(r"C:\app\rocblas\library\gfx1031").exists(), pc.record["tensile"]) == (False, {})


def test_the_page_shows_it_beside_a_linux_host(pc, machine):
    found = {"pc": pc.gpus("gfx1031").sdk().facts(), "node": machine.gpus("gfx1030").rocm().facts()}
    report = fleet.report([fleet.host_entry(name, Outcome(facts)) for name, facts in found.items()])
    page = render.page(report, rows.of_report(report))
    assert (report.summary, SDK in page, "/opt/rocm-6.4.0" in page) == ({"ready": 1, "blocked": 1}, True, True)
