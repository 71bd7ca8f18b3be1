"""In check mode, site shows a role's work from the plan that it has made already."""

import pytest


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1031").trixie()


def site(host, check_mode=True, **variables):
    return host.run(variables, check_mode=check_mode, pending=("runtime_environment",)).plan("site")


def test_a_preview_is_what_the_role_would_plan(host):
    assert site(host)["previews"] == {"sdk": host.plan("sdk")["packages"], "runtime": host.plan("runtime")}


def test_so_it_is_of_tensile_files(machine):
    host = machine.gpus("gfx1031").rocm()
    assert site(host, rocm_sdk_source="none")["previews"]["tensile"] == host.plan("tensile")


def test_the_roles_notes_are_not_lost(host):
    assert site(host)["notes"][0] == host.plan("sdk")["notes"][0]


def test_a_real_run_plans_each_role_anew(host):
    assert site(host, check_mode=False)["previews"] == {}


@pytest.mark.parametrize("more", ["source", "hold", "local_packages"])
def test_more_than_an_install_is_shown_by_the_whole_role(machine, tmp_path, more):
    (tmp_path / "own.deb").touch()
    value = {"source": "amd", "hold": True, "local_packages": [str(tmp_path / "own.deb")]}[more]
    made = site(machine.gpus("gfx1031").system("debian-13").package("bash", "5.2"), **{f"rocm_sdk_{more}": value})
    assert (made["refusal"], "sdk" in made["converged"], "sdk" in made["previews"]) == (None, False, False)
