"""rocm_sdk_extra_versions, as the plans see it."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.sdk import extra_releases
from ansible_collections.gpulab.rocm.plugins.module_utils._change.sdk import link, packages
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans.upgrade import moves, target
from ansible_collections.gpulab.rocm.plugins.plugin_utils._standing import Target

from unit.stand_ins import calls, tool

pytestmark = pytest.mark.sweep

OLDEST, OLD, NEW = "7.0.2", "7.1.1", "7.2.4"
STEMS = ("rocm-hip-runtime", "rocblas", "rocm-hip-runtime-dev", "rocblas-dev", "hipblas-dev")
OURS = {"manager": "apt", "files": []}


def names(*versions):
    return [stem + version for version in versions for stem in STEMS]


def having(machine, main, *others, card="gfx1100"):
    for version in others:
        machine.rocm(version, link=False, packaged="versioned")
    return machine.gpus(card).rocm(main, packaged="versioned")


def plan(machine, extras, **options):
    variables = {f"rocm_sdk_{name}": value for name, value in options.items()}
    return machine.plan("sdk", rocm_sdk_extra_versions=extras, **variables)


@pytest.mark.parametrize(
    "typed",
    [
        ["6.4.0", OLD],
        [OLD, 6.4, "6.4", " v6.4.0\r", None, ""],
        (6.4, OLD),
        "7.1.1, 6.4",
        "7.1.1 6.4.0",
        '["6.4.0", "7.1.1"]',
        "[6.4, rocm-7.1.1]",
    ],
)
def test_a_list_is_the_same_however_it_is_typed(machine, typed):
    assert plan(machine.gpus("gfx1100"), typed, version=NEW)["packages"]["install"] == names(NEW, "6.4.0", OLD)


def test_one_number_is_a_list_of_one():
    assert extra_releases.parse(6.4) == ["6.4.0"]


def test_therocks_releases_count_by_their_series():
    assert extra_releases.parse(["10.0", "10.0.1"]) == ["10.0.0"]


@pytest.mark.parametrize("typed", [7.1, [10.1], 7, ["latest"], "auto", True, {OLD: True}, [[OLD]]])
def test_what_is_no_version_is_refused_by_the_variables_name(machine, typed):
    with pytest.raises(Refused, match=r"^rocm_sdk_extra_versions: "):
        plan(machine.gpus("gfx1100"), typed)


def test_all_releases_are_asked_for_in_one_transaction(machine):
    made = plan(machine.gpus("gfx1100"), [NEW, OLD], version=OLD)
    (asked,) = made["packages"]["candidates"]
    assert asked["installing"] == made["packages"]["install"] == names(OLD, NEW)
    assert [each["repository"]["name"] for each in (asked, *asked["beside"])] == [OLD, NEW]
    assert (made["link"], made["extra_versions"]) == (f"/opt/rocm-{OLD}", [OLD, NEW])


def test_a_bare_host_takes_a_main_release_that_can_stand_beside_them(machine):
    first = plan(machine.gpus("gfx1100"), [OLD])["packages"]
    assert first["install"] == names(NEW, OLD)
    assert all(set(names(OLD)) <= set(each["install"]) for each in first["fallbacks"])


def test_a_newer_extra_does_not_take_the_link_from_an_unnamed_main_release(machine):
    made = plan(having(machine, OLD), [NEW])["packages"]
    assert (made["install"], made["link"], made["keeps_link"]) == (names(NEW), f"/opt/rocm-{OLD}", True)
    assert made["repository"] is None


def test_a_host_that_has_them_all_has_no_work(machine):
    assert not plan(having(machine, NEW, OLD).record(extra_versions=[OLD]), OLD)["work"]


def test_a_release_that_is_there_is_only_recorded(machine):
    made = plan(having(machine, NEW, OLD), OLD)
    assert (made["packages"]["has_steps"], made["extra_versions"]) == (False, [OLD])


def test_one_that_came_without_packages_gets_none(machine):
    assert plan(having(machine, NEW).rocm(OLD, link=False), OLD)["packages"]["install"] == []


def test_their_repositories_are_kept_in_order(machine):
    made = plan(having(machine, NEW, OLD).record(repositories={OLD: OURS, NEW: OURS}), OLD)
    assert [each["name"] for each in made["packages"]["repositories_to_keep"]] == [NEW, OLD]


def test_remove_others_spares_them_and_their_repositories(machine):
    having(machine, NEW, OLD, OLDEST).record(repositories=dict.fromkeys([OLDEST, OLD, NEW], OURS))
    removal = plan(machine, OLD, remove_others=True)["packages"]["afterwards"]
    assert (removal["remove"], removal["drop_repositories"]) == ([f"rocm-core{OLDEST}", *names(OLDEST)], [OLDEST])


def test_a_link_into_a_spared_release_is_no_obstacle(machine):
    having(machine, NEW, OLD).link(f"/opt/rocm-{NEW}/lib/borrowed", f"/opt/rocm-{OLD}/bin/hipcc")
    assert plan(machine, OLD, remove_others=True)["packages"]["afterwards"] is None


def test_a_release_that_is_taken_off_the_list_stays_unless_that_is_asked_for(machine):
    made = plan(having(machine, NEW, OLD).record(extra_versions=[OLD]), [])
    assert (made["packages"]["has_steps"], made["extra_versions"]) == (False, [])
    assert f"ROCm {OLD} is no longer in rocm_sdk_extra_versions, and stays installed." in made["notes"][0]
    assert f"rocblas{OLD}" in plan(machine, [], remove_others=True)["packages"]["afterwards"]["remove"]


def test_absent_forgets_them(machine):
    assert plan(having(machine, NEW, OLD).record(extra_versions=[OLD]), OLD, state="absent")["extra_versions"] == []


def test_a_host_without_a_gpu_is_passed_over(machine):
    assert not plan(machine, OLD, source="distro")["work"]


def test_therocks_releases_share_a_repository_and_get_the_cards_package(machine):
    machine.gpus("gfx1031").therock("10.1", ["gfx1031"]).record(repositories={"amdrocm-10": OURS})
    made = plan(machine, "10.2", remove_others=True)["packages"]
    assert made["install"] == ["amdrocm10.2-gfx1031", "amdrocm-core-dev10.2-gfx1031"]
    assert (made["link"], made["drop_repositories"]) == ("/opt/rocm/core-10.1", [])
    assert [each["name"] for each in made["repositories_to_keep"]] == ["amdrocm-10"]


CANNOT = {
    "the distribution as the source": (lambda host: host, OLD, {"source": "distro"}, "rocm_sdk_source is distro"),
    "no source": (lambda host: host, OLD, {"source": "none"}, "rocm_sdk_source is none"),
    "the distribution's is installed": (lambda host: host.trixie(), OLD, {"migrate": True}, "the distribution's ROCm"),
    "a system without AMD's": (lambda host: host.system("fedora-43"), OLD, {}, "cannot stand beside ROCm 6.4.4"),
    "not for this system": (lambda host: host.system("debian-13"), "6.4.1", {}, "not offered for debian-13"),
    "two layouts": (lambda host: host, OLD, {"version": "10.0"}, "cannot stand beside ROCm 10.0.0"),
    "two layouts in the list": (lambda host: host, [OLD, "10.0"], {}, "ROCm 10.0.0 cannot stand beside"),
    "TheRock is installed": (lambda host: host.therock("10.1", ["gfx1100"]), OLD, {"migrate": True}, "one layout"),
    "unversioned": (lambda host: host.rocm(NEW, packaged=True), OLD, {"migrate": True}, "no version in their names"),
    "no packages": (lambda host: host.rocm(NEW), OLD, {}, "no package can be added"),
    "a card that it refuses": (lambda host: host.gpus("gfx803"), OLD, {}, "ROCm 7 and later refuse it"),
}


@pytest.mark.parametrize(("prepare", "extras", "options", "why"), CANNOT.values(), ids=CANNOT)
def test_what_cannot_be_done_is_refused(machine, prepare, extras, options, why):
    with pytest.raises(Refused, match=f"^rocm_sdk_extra_versions.*{why}"):
        plan(prepare(machine.gpus("gfx1100")), extras, **options)


def test_someones_hold_on_a_main_package_is_not_in_the_way(machine):
    status = having(machine, NEW).path("/var/lib/dpkg/status")
    status.write_text(status.read_text().replace("install ok", "hold ok"))
    assert plan(machine, OLD)["packages"]["install"] == names(OLD)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_each_gets_tensile_files(machine, is_recorded):
    having(machine, NEW, OLD, OLDEST, card="gfx1031").record(extra_versions=[OLD] * is_recorded)
    folders = machine.plan("tensile", rocm_sdk_extra_versions=[] if is_recorded else OLD)["folders"]
    assert sorted(each["path"].split("/")[2] for each in folders) == [f"rocm-{OLD}", f"rocm-{NEW}"]


def test_the_record_is_written_once_and_not_in_check_mode(machine):
    assert packages.record_extras(machine.changes(check_mode=True), [OLD])["changed"]
    assert [packages.record_extras(machine.changes(), [OLD])["changed"] for _run in range(2)] == [True, False]
    assert machine.facts().record.extra_versions == [OLD]


def test_an_upgrade_keeps_the_release_that_it_leaves_and_installs_no_extra(machine):
    run = having(machine, OLD).run({"rocm_sdk_extra_versions": [OLDEST, OLD]})
    forward = moves.forward(run.facts, run.variables, Target("amd", [NEW]))
    assert (forward.packages.install, forward.extra_versions) == (names(NEW), [OLD])


def test_an_upgrade_spares_what_is_recorded_even_without_the_variable(machine):
    run = having(machine, NEW, OLD, OLDEST).record(extra_versions=[OLD]).run({"rocm_sdk_remove_others": True})
    assert moves.tidying(run.facts, run.variables).packages.afterwards.remove == [f"rocm-core{OLDEST}", *names(OLDEST)]


def test_an_upgrade_does_not_migrate_them_away(machine):
    run = having(machine, OLD, OLDEST).record(extra_versions=[OLDEST]).run({"rocm_sdk_migrate": True})
    assert target.choose(run.facts, run.variables, {}).versions[0] == NEW
    with pytest.raises(Refused, match="cannot stand beside"):
        moves.forward(run.facts, run.variables, Target("amd", ["10.2.0"]))


def with_alternatives(machine, chosen):
    for group, path, inside in (("rocm", "/opt/rocm", ""), ("hipcc", "/usr/bin/hipcc", "/bin/hipcc")):
        offered = "".join(f"/opt/rocm-{version}{inside}\n1\n" for version in (OLD, NEW))
        machine.link(path, f"/etc/alternatives/{group}").link(
            f"/etc/alternatives/{group}", f"/opt/rocm-{chosen}{inside}"
        )
        machine.file(f"/var/lib/dpkg/alternatives/{group}", f"auto\n{path}\n\n{offered}")
    return tool(having(machine, chosen, *({OLD, NEW} - {chosen})), "update-alternatives")


STAYS = [
    f"update-alternatives --set hipcc /opt/rocm-{OLD}/bin/hipcc",
    f"update-alternatives --set rocm /opt/rocm-{OLD}",
]


def test_the_link_and_hipcc_are_fixed_before_an_extra_could_take_them(machine):
    link.keep_in_place(with_alternatives(machine, OLD).changes())
    assert sorted(calls(machine)) == STAYS


def test_hipcc_goes_with_the_link(machine):
    link.point(with_alternatives(machine, NEW).changes(), f"/opt/rocm-{OLD}")
    assert sorted(calls(machine)) == STAYS
