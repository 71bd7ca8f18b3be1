"""rocm_python_environments, from how it is typed to what each role does about it."""

import json

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _secrets, _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import python_variables

pytestmark = pytest.mark.sweep

SITE = "/srv/venv/lib/python3.12/site-packages"
WHEEL = "torch-2.4.0a0-cp312-cp312-linux_x86_64.whl"


@pytest.fixture
def m(machine):
    return machine.gpus("gfx1030").rocm().python("3.12")


def plan(machine, part="python", variables=(), **entry):
    return machine.plan(part, rocm_python_environments=[{"path": "/srv/venv", **entry}], **dict(variables))


def parsed(**entry):
    checked = _variables.validate({"rocm_python_environments": [{"path": "/srv/venv", **entry}]})
    (found,) = python_variables.parse(checked["rocm_python_environments"])
    return found


def receipt(machine, **fields):
    stored = {"schema": 1, "created": False, "packages": [], "installed": {}, **fields}
    return machine.file(f"{SITE}/gpulab-rocm.json", json.dumps(stored))


@pytest.mark.parametrize(
    ("typed", "field", "meant"),
    [
        ({}, "frameworks", ["torch"]),
        ({"frameworks": []}, "frameworks", []),
        ({"frameworks": " PyTorch, JAX,"}, "frameworks", ["torch", "jax"]),
        ({"packages": "numpy>=1.26, <3, openllm[a,b],"}, "packages", ["numpy>=1.26, <3", "openllm[a,b]"]),
        ({"packages": "a\r\nb @ https://lab/b.zip\n"}, "packages", ["a", "b @ https://lab/b.zip"]),
        ({"python": 3.10}, "python", "3.10"),
        ({"python": "/usr/bin/python3.12"}, "python", "3.12"),
        ({"path": " ~/venv ", "owner": "ada "}, "path", "~ada/venv"),
    ],
)
def test_however_it_is_typed(typed, field, meant):
    assert getattr(parsed(**typed), field) == meant


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"path": "venv"}, "not absolute"),
        ({"path": "~/venv"}, "With an owner"),
        ({"path": "/home/*/venv"}, "holds one of"),
        ({"path": "/usr"}, "system's Python"),
        ({"path": "/usr/bin/python3"}, "system's Python"),
        ({"path": "/etc"}, "something is there"),
        ({"owner": "bo"}, "no account bo"),
        ({"path": "~bo/venv"}, "no account bo"),
        ({"path": "~bo/venv", "owner": "keeper"}, "no account bo"),
        ({"frameworks": "cupy"}, "List it in packages"),
        ({"packages": ["--index-url=http://lab"]}, "not one requirement"),
        ({"packages": "numpy scipy"}, "not one requirement"),
        ({"packages": "a @ https://ada:s3cr3t@lab/a.zip"}, "a login in a URL"),
        ({"wheels": ["torch.zip"]}, "not named as a wheel"),
        ({"wheels": [WHEEL]}, f"there is no {WHEEL} on the controller"),
        ({"wheels": [WHEEL.replace("312", "310")]}, "the Python that its wheels are built for, and the host has 3.12"),
        ({"python": "3.13"}, "needs Python 3.13, and the host has 3.12"),
    ],
)
def test_what_is_refused(m, entry, words):
    with pytest.raises(Refused) as refused:
        plan(m, **entry)
    assert (words in str(refused.value), "s3cr3t" in str(refused.value)) == (True, False), refused.value


def test_an_environment_that_is_someone_elses_or_has_lost_its_python(m):
    m.venv().append("/etc/passwd", "ada:x:54321:54321::/home/ada:/bin/bash\n")
    with pytest.raises(Refused, match="belongs to keeper, not to ada"):
        plan(m, owner="ada")
    with pytest.raises(Refused, match="its Python is gone, or is now another version"):
        plan(m.python("3.13"))


def test_one_place_under_two_names(m):
    def both(**second):
        entries = [{"path": "/srv/venv"}, {"path": "/srv/link/bin/python", **second}]
        return m.venv().link("/srv/link", "venv").plan("python", rocm_python_environments=entries)

    assert len(both()["environments"]) == 1
    with pytest.raises(Refused, match="listed twice"):
        both(frameworks="jax")


@pytest.mark.parametrize(("default", "other", "taken"), [("3.12", "3.13", "3.12"), ("3.15", "3.13", "3.13")])
def test_a_new_one_gets_the_default_python_if_that_has_a_build(m, default, other, taken):
    (made,) = plan(m.python(other).python(default))["environments"]
    assert (made["python"], made["owner"], made["frameworks"]) == (
        f"/usr/bin/python{taken}",
        "keeper",
        {"torch": ["gfx1030"]},
    )


def test_debians_venv_package_is_installed_only_where_pip_cannot_be_had_without(m):
    assert plan(m)["packages"]["install"] == []
    assert plan(m.remove("/usr/lib/python3.12/ensurepip"))["packages"]["install"] == ["python3.12-venv"]
    assert plan(m.venv())["packages"]["install"] == []


def test_a_host_with_no_gpu_is_passed_over_unless_targets_are_named(m):
    assert plan(m.gpus())["environments"] == []
    assert plan(m, variables={"rocm_tensile_targets": "gfx906"})["environments"][0]["frameworks"] == {
        "torch": ["gfx906"]
    }


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("card", ["gfx1030", "gfx1032", "gfx90c"])
def test_a_build_that_works_is_left_alone_even_if_only_under_the_override(m, card, replace):
    made = plan(m.gpus(card).venv().torch(), variables={"rocm_python_replace": replace})
    assert (made["environments"], made["warnings"]) == ([], [])


@pytest.mark.parametrize(("version", "why"), [("2.14.0", "built for CUDA"), ("2.5.1+rocm6.2", "files for gfx1030")])
def test_one_that_does_not_needs_consent_and_takes_only_its_own_parts_along(m, version, why):
    m.venv().torch(version, ["gfx1100"]).wheel("triton", "3.8.0").wheel("rocm", "0.1.0").wheel("numpy", "2.0")
    with pytest.raises(Refused, match=f"{why}. rocm_python_replace: true"):
        plan(m)
    (made,) = plan(m, variables={"rocm_python_replace": True})["environments"]
    assert sorted(made["remove"]) == ["rocm", "torch", "triton"]


def test_one_that_cannot_be_judged_is_not_taken_for_absent(m):
    with pytest.raises(Refused, match="a jax that could not be judged"):
        plan(m.venv().wheel("jaxlib", "0.11.1"), frameworks="jax")


def test_a_wheel_needs_that_consent_also_where_its_framework_is_not_listed(m):
    with pytest.raises(Refused, match="built for CUDA"):
        plan(m.venv().torch("2.14.0"), frameworks=[], wheels=[WHEEL])


def test_one_that_serves_only_some_cards_is_warned_of(m):
    m.gpus("gfx1030", "gfx1100").venv().torch(targets=["gfx1030"])
    assert (plan(m)["environments"], "does not support gfx1100" in plan(m)["warnings"][0]) == ([], True)
    (made,) = plan(m, variables={"rocm_python_replace": True})["environments"]
    assert made["frameworks"] == {"torch": ["gfx1030", "gfx1100"]}


def test_a_wheel_takes_the_place_of_a_working_build_only_with_consent(m, tmp_path):
    (tmp_path / WHEEL).touch()
    m.venv().torch()
    wheels = [str(tmp_path / WHEEL)]
    assert (
        plan(m, wheels=wheels)["environments"],
        "is not the one in wheels" in plan(m, wheels=wheels)["warnings"][0],
    ) == ([], True)
    (made,) = plan(m, variables={"rocm_python_replace": True}, wheels=wheels)["environments"]
    assert (made["installs"], made["wheels"], made["remove"]) == ([], wheels, ["torch"])


@pytest.mark.parametrize(
    ("packages", "installed", "is_asked"),
    [(["Num-Py<3"], "2.0", False), ([], "2.1", False), (["Num-Py<3"], "2.1", True), (["Num-Py<2"], "2.0", True)],
)
def test_pip_is_asked_again_only_when_a_listed_package_or_its_line_has_changed(m, packages, installed, is_asked):
    receipt(m.venv().torch().wheel("num_py", installed), packages=["Num-Py<3"], installed={"num_py": "2.0"})
    made = plan(m, packages=packages)["environments"]
    assert [(each["installs"], each["remove"]) for each in made] == [([], [])] * is_asked


def test_what_a_killed_run_left_is_work(m):
    assert len(plan(m.file("/srv/venv/.gpulab-rocm.lock"))["environments"]) == 1
    assert len(plan(m.venv().torch().file("/srv/venv/.gpulab-rocm~/tmp/x"))["environments"]) == 1


@pytest.mark.parametrize(("created", "deleted"), [(True, 1), (False, 0), ("yes", 0)])
def test_only_what_the_role_made_is_deleted(m, created, deleted):
    made = plan(receipt(m.venv(), created=created), variables={"rocm_python_state": "absent"})
    assert ([each["state"] for each in made["environments"]], len(made["notes"])) == (["absent"] * deleted, 1 - deleted)


def test_the_later_roles_serve_it_without_its_being_listed_again(m):
    m.gpus("gfx1031").venv().torch().ask(workloads=[])
    assert f"{SITE}/torch/lib/rocblas/library" in [each["path"] for each in plan(m, "tensile")["folders"]]
    for profile in ("blas", "runtime"):
        made = plan(
            m.remove("/opt/rocm-6.4.0/bin") if profile == "runtime" else m, "smoke_test", {"rocm_sdk_profile": profile}
        )
        assert made["arguments"]["owned_pytorch"] == ["/srv/venv"]


@pytest.mark.parametrize(("override", "value"), [("auto", "9.0.0"), ("never", None)])
def test_it_gets_an_override_that_the_hosts_own_rocm_does_not_need(machine, override, value):
    machine.gpus("gfx90c").trixie().venv().torch().ask(workloads=[])
    assert "HSA_OVERRIDE_GFX_VERSION" not in machine.plan("runtime")["arguments"]["variables"]
    made = plan(machine, "runtime", {"rocm_runtime_override": override})["arguments"]
    assert made["variables"].get("HSA_OVERRIDE_GFX_VERSION") == value


@pytest.mark.parametrize("part", ["python", "runtime", "smoke_test"])
def test_the_mirrors_login_is_in_no_plan_and_still_reaches_the_module(m, part):
    given = {"rocm_python_mirror": "https://ada:s3cr3t@lab/m"}
    made = _secrets.conceal(plan(m, part, given), lambda: _variables.validate(given))
    assert ("s3cr3t" in json.dumps(made), "https://lab/m" in json.dumps(made)) == (False, True)
    revealed = _secrets.reveal(made, lambda: _variables.validate(given))
    assert [each["login"] for each in revealed.get("environments", [])] == ["ada:s3cr3t"] * (part == "python")
