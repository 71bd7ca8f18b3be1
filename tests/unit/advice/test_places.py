"""Each program is judged in each place where it runs."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice import smoke

from unit import binaries
from unit.machine import FIRST

pytestmark = pytest.mark.sweep
V = "HSA_OVERRIDE_GFX_VERSION"


@pytest.fixture
def host(machine):
    """A gfx1031 that the system's override serves, with ada in the devices' group and bo outside it."""
    machine.gpus("gfx1031").rocm().env(**{V: "10.3.0"}).user("ada", True).program("/srv/app", ["gfx1030"])
    return machine.append("/etc/passwd", "bo:x:54322:54322::/home/bo:/bin/bash\n")


def answers(machine, **policy):
    programs = machine.facts(**policy).programs
    return {str(each.place): each.cause or each.runs for program in programs for each in program.answers}


def test_each_account_is_a_place(host):
    assert answers(host.ask(users=["ada", "bo"])) == {"user:ada": True, "user:bo": "access"}
    assert host.facts().workloads[0].runs_on == {FIRST: False}


@pytest.mark.parametrize(
    ("line", "cause", "finding"),
    [
        (f"export {V}=11.0.0", "override", "override_unsafe"),
        (f"export {V}=10.3", "runtime", "override_invalid"),
        (f"unset {V}", "code", "override_lost"),
        (f"export {V}=10.3.2", "code", "override_lost"),
        ("export HIP_VISIBLE_DEVICES=1", "runtime", "devices_hidden"),
    ],
)
def test_a_fault_in_an_accounts_files_is_that_accounts(host, line, cause, finding):
    facts = host.file("/home/ada/.profile", line).facts()
    assert (answers(host), facts.verdict, facts.gpus[0].route_applied) == ({"user:ada": cause}, "degraded", True)
    assert (facts.findings[0].id, facts.findings[0].subject) == (finding, "ada")
    assert smoke.explain(smoke.Stage("failed", "", "abort"), facts, facts.gpus[0], "kernel").finding.id == finding


def test_an_accounts_own_tensile_folder_is_that_accounts(host):
    host.program("/srv/app", ["gfx1030"], ["librocblas.so.4"]).file("/home/ada/empty/x")
    facts = host.file("/home/ada/.profile", "export ROCBLAS_TENSILE_LIBPATH=/home/ada/empty").facts()
    assert (answers(host), facts.verdict, facts.gpus[0].route) == ({"user:ada": "tensile"}, "degraded", "override")


def test_a_unit_has_its_own_account_and_variables(host):
    host.ollama().ask(workloads=[])
    assert (answers(host), host.facts().verdict) == ({"service:ollama.service": "access"}, "blocked")
    host.unit("ollama", "SupplementaryGroups=render", drop_in="a")
    assert answers(host) == {"service:ollama.service": "code"}
    host.unit("ollama", "EnvironmentFile=-/etc/default/ollama", drop_in="b").file("/etc/default/ollama", f"{V}=10.3.0")
    assert (answers(host), host.ask(users=["ollama"]).ids()) == ({"service:ollama.service": True}, [])
    host.unit("ollama", f"UnsetEnvironment={V}", drop_in="c")
    assert answers(host) == {"service:ollama.service": "code"}


@pytest.mark.parametrize(
    ("lines", "answer"),
    [
        (["ExecStart=/srv/app"], "code"),
        ([f"ExecStart=-/usr/bin/env {V}=10.3.0 /srv/app --port 1"], True),
        ([f"Environment={V}=10.3.0 TOP=/srv", "ExecStart=${TOP}/%i"], True),
        ([f"ExecStart=/bin/sh -c 'export {V}=10.3.0; exec ./app'", "WorkingDirectory=/srv"], True),
        (["ExecStart=/srv/other", "ExecStart=", "ExecStart=/srv/app", "DynamicUser=yes"], "access"),
        (["ExecStart=/srv/app", "User=54322", "Group=render", f"Environment={V}=10.3.0"], True),
    ],
)
def test_a_unit_runs_its_command(host, lines, answer):
    host.file("/bin/sh", binaries.elf()).unit("llm@", *lines).ask(services=["llm@app"])
    assert answers(host)["service:llm@app.service"] == answer


def test_a_login_is_only_shown_for_what_a_unit_runs(machine):
    machine.gpus("gfx1031").user("ada", True).torch(targets=["gfx1030"]).file("/srv/venv/bin/python", binaries.elf())
    machine.unit("llm", "ExecStart=/srv/venv/bin/python -m server", f"Environment={V}=10.3.0")
    assert answers(machine) == {"service:llm.service": True, "user:ada": "tensile"}
    for wanted in (True, False):
        facts = machine.facts(sdk_wanted=wanted)
        assert (facts.verdict, facts.workloads[0].runs_on) == ("ready", {FIRST: True})


def test_a_unit_that_only_mentions_a_program_is_no_place(host):
    host.file("/usr/bin/rsync", binaries.elf()).unit("copy", "User=bo", "ExecStart=/usr/bin/rsync /srv/ollama /backup")
    assert (host.ask(workloads=[]).ids(), host.facts().workloads) == ([], [])


def test_two_programs_with_opposite_needs_are_not_sent_back_and_forth(host):
    host.program("/srv/real", ["gfx1031"]).ask(workloads=["/srv/app", "/srv/real"])
    for variables, fix in (({V: "10.3.0"}, f"env -u {V}"), ({}, f"{V}=10.3.0")):
        (found,) = (
            each
            for each in host.file("/etc/environment").env(**variables).facts().findings
            if each.id == "workload_no_code"
        )
        assert (fix in found.fix, "rocm_runtime_override" in found.fix) == (True, False)


def test_what_is_plainly_there_is_found_and_only_warns(host):
    host.program("/usr/local/bin/llama-server", ["gfx900"]).program("/home/ada/job", ["gfx1030"]).ask(workloads=[])
    facts = host.process(7, "/home/ada/job", **{V: "10.3.0"}).process(8, "/srv/app", holds_kfd=False).facts()
    assert [each.path for each in facts.workloads] == ["/usr/local/bin/llama-server", "/home/ada/job"]
    assert (answers(host), facts.verdict) == ({"user:ada": "code", "process:7": True}, "degraded")


def test_homes_are_searched_only_on_request_and_steer_nothing(machine):
    machine.gpus("gfx1031").user("ada", True).torch(venv="/home/ada/project/.venv").file(
        "/home/ada/project/.venv/pyvenv.cfg"
    )
    assert machine.file("/home/ada/other/pyvenv.cfg").ask(workloads=[], users=[]).facts().workloads == []
    facts = machine.ask(search_homes=True).facts(sdk_wanted=False)
    assert [each.path for each in facts.workloads] == ["/home/ada/project/.venv"]
    assert (answers(machine), facts.users, facts.routed_by) == ({"user:ada": "tensile"}, [], None)


@pytest.mark.parametrize(("enabled", "ids"), [(True, []), (False, ["driver_blacklisted"])])
def test_a_blacklist_that_a_unit_undoes(host, enabled, ids):
    host.file("/etc/modprobe.d/a.conf", "blacklist amdgpu\n").unit("gpu", "ExecStart=/sbin/modprobe -v amdgpu")
    if enabled:
        host.link("/etc/systemd/system/multi-user.target.wants/gpu.service", "../gpu.service")
    assert host.ids() == ids


@pytest.mark.parametrize("named", ["/srv/conda/envs/llm", "/srv/conda"])
def test_a_conda_environment_needs_no_python(host, named):
    host.file("/srv/conda/envs/llm/conda-meta/history").program("/srv/conda/envs/llm/bin/llama-server", ["gfx1030"])
    assert answers(host.ask(workloads=[named])) == {"user:ada": True}
