"""What the controller asks of a host, and what it makes of the answer."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _outcome, _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import shared
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans.plan import for_tasks

pytestmark = pytest.mark.sweep


def facts_arguments(**variables):
    return for_tasks(shared.facts_options(_variables.validate(variables)))


def test_the_facts_cover_what_any_role_names():
    assert facts_arguments(
        rocm_runtime_users="ada",
        rocm_runtime_groups="class",
        rocm_smoke_test_user="bo",
        rocm_workloads="/srv/a",
        rocm_tensile_workloads="/srv/b",
        rocm_python_environments=[{"path": "/srv/c", "owner": "cy"}],
        rocm_python_mirror="http://ada:s3cr3t@lab/",
        rocm_scripts="/srv/start.sh",
        rocm_search_homes="yes",
        rocm_runtime_services="ollama",
        rocm_ignore_gpus="gfx803",
        rocm_ignore_findings="nomodeset",
        rocm_best_effort="yes",
        rocm_smoke_test_programs=[{"command": "a"}, {"command": "b", "user": "di"}],
    ) == {
        "testers": ["bo", "di"],
        "users": ["ada", "bo"],
        "groups": ["class"],
        "workloads": ["/srv/a", "/srv/b"],
        "environments": ["/srv/c"],
        "owners": ["cy"],
        "python_mirror": "http://lab",
        "slurm_wanted": True,
        "search_homes": True,
        "search_breakable": True,
        "scripts": ["/srv/start.sh"],
        "services": ["ollama"],
        "ignore_gpus": ["gfx803"],
        "ignore_findings": ["nomodeset"],
        "use_integrated": False,
        "best_effort": True,
        "sdk_wanted": True,
    }


def test_with_no_account_named_the_host_chooses_one():
    assert facts_arguments().get("users") is None


@pytest.mark.parametrize(
    ("fail_on", "severe"),
    [
        ("never", []),
        ("error", ["tensile_missing"]),
        ("warning", ["tensile_missing", "nomodeset"]),
        ("info", ["tensile_missing", "nomodeset", "installs_multiple"]),
    ],
)
def test_the_reports_groups_and_severe_findings(machine, fail_on, severe):
    machine.gpus("gfx1031", "gfx1030").rocm().rocm("6.2.0", link=False).file("/proc/cmdline", "nomodeset")
    ignored = ["kernels_missing", "unfit_gpu_visible"]
    plan = machine.plan("report", rocm_report_fail_on=fail_on, rocm_ignore_findings=ignored)
    assert plan["groups"] == ["rocm_gfx1031", "rocm_gfx1030", "rocm_verdict_blocked"]
    assert [each.partition(":")[0] for each in plan["severe"]] == severe


@pytest.mark.parametrize(
    ("play", "converged", "rehearsed"),
    [
        ({}, ["sdk", "driver", "python", "tensile", "runtime"], ["ppfeaturemask", "runtime_environment"]),
        (
            {"pending": ["runtime_environment"]},
            ["sdk", "driver", "python", "tensile"],
            ["ppfeaturemask", "runtime_environment"],
        ),
        ({"pending": ["ppfeaturemask"]}, ["sdk"], ["ppfeaturemask"]),
        ({"pending": ["ppfeaturemask"], "tags": ["sdk", "runtime"]}, ["sdk", "runtime"], ["runtime_environment"]),
    ],
)
def test_site_runs_the_roles_from_the_first_that_has_work(machine, play, converged, rehearsed):
    run = machine.gpus("gfx90c").rocm(targets=["gfx90c"]).run({}, **play)
    assert (run.plan("site")["converged"], run.rehearsed) == (converged, rehearsed)


def test_a_role_that_is_left_out_still_warns(machine):
    plan = machine.gpus("gfx908").rocm().plan("site")
    assert ("tensile" in plan["converged"], "no sibling" in plan["warnings"][0]) == (True, True)


def test_a_reboot_with_consent_is_work(machine):
    machine.gpus("gfx1030").rocm().file("/etc/modprobe.d/oc.conf", "options amdgpu ppfeaturemask=1")
    assert "driver" in machine.plan("site")["converged"]
    assert "driver" not in machine.plan("site", rocm_driver_reboot=True)["converged"]


@pytest.mark.parametrize(
    ("variables", "why"),
    [
        ({"rocm_runtime_override": "10.3.9"}, "rocm_runtime_override"),
        ({"rocm_sdk_local_packages": "/gone.deb"}, "no /gone"),
    ],
)
def test_a_refusal_comes_before_any_rehearsal(machine, variables, why):
    run = machine.gpus("gfx1031").run(variables)
    assert (why in run.plan("site")["refusal"], run.rehearsed) == (True, [])


@pytest.mark.parametrize(
    ("variables", "play", "due"),
    [
        ({"rocm_driver_features_off": "ulv"}, {"check_mode": True, "pending": ["ppfeaturemask"]}, True),
        ({"rocm_driver_features_off": "ulv"}, {"check_mode": True}, False),
        ({"rocm_driver_source": "dkms"}, {"check_mode": True}, True),
        ({"rocm_driver_source": "dkms"}, {}, False),
    ],
)
def test_check_mode_foresees_a_reboot_and_a_real_run_goes_by_the_facts(machine, variables, play, due):
    plan = machine.gpus("gfx1100").kernel().rocm().run(variables, **play).plan("reboot")
    assert (plan["due"], plan["wanted"]) == (due, False)


@pytest.mark.parametrize(
    ("result", "msg", "kind"),
    [
        ({"msg": "No room."}, "No room.", "failed"),
        ({"msg": "ssh http://a:b@h", "host_unreachable": True}, "ssh http://****@h", "unreachable"),
        (
            {
                "msg": "One failed",
                "results": [{"msg": "fine"}, {"failed": True, "msg": "gone", "host_unreachable": True}],
            },
            "gone",
            "unreachable",
        ),
        ({}, "A task failed.", "failed"),
        ({"msg": "It was left.", "host_left": True}, "It was left.", "left"),
    ],
)
@pytest.mark.parametrize("gathered", [True, False])
def test_a_failure_is_kept_with_this_runs_facts_and_no_cached_ones(machine, result, msg, kind, gathered):
    facts = {"ansible_facts": {"rocm": {**plain(machine.gpus("gfx1030").facts()), "root": "/"}}}
    failure = _outcome.rescued_failure({"ansible_failed_result": result, "__rocm_run": facts if gathered else {}})
    outcome = _outcome.read({**facts, "__rocm_run": {"failure": failure._asdict()}}, in_the_play=True)
    assert (outcome.failure.msg, outcome.failure.kind, bool(outcome.facts)) == (msg, kind, gathered)
    assert machine.run({}, failure=outcome.failure).plan("report")["severe"] == [msg]
