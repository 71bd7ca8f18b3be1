"""A token in a mirror's path is shown and stored nowhere, and an ordinary path works as it is."""

import json

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.sdk import available_releases, repositories
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.sdk.repository_files import (
    Repository,
    checked,
    without_secrets,
)
from ansible_collections.gpulab.rocm.plugins.module_utils._change.sdk import repository
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import urls
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _secrets, _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, stored

from unit.machine import STATE

TOKEN = "Zx81kQp0"
SERVER = "http://127.0.0.1:9"
ORDINARY = (
    "pub pub/mirrors/repo.radeon.com simple root/pypi/+simple artifactory/api/pypi/pypi-remote/simple ~ada/AMD/ROCm "
    "repository/rocm-apt-proxy snapshots/2026-01-15 20260115/rocm6.3 ubuntu2404/x86_64 Default_Organization/Library"
)
TOKENS = (
    f"{TOKEN} {TOKEN}/simple pub/{TOKEN}/rocm s3cr3t hunter2 SECRETPATH my-token deadbeef t/abcde/conda qzxwvkjh "
    "9f8e7d6c5b4a 550e8400-e29b-41d4-a716-446655440000 48213907 4821-3907-5521 AbCdEfGh a%3Db pub;id=1 wiqobexunalimopa "
    "bluebird pub/sesame/simple correct-horse-battery Winter2026"
)


@pytest.mark.parametrize("path", ORDINARY.split())
def test_an_ordinary_path_is_public_unless_it_is_marked(path):
    assert urls.split_mirror(f"{SERVER}/{path}/").public == f"{SERVER}/{path}"
    assert urls.split_mirror(f"{SERVER}/pub/{path}?secret").url.startswith(f"{SERVER}/****")


@pytest.mark.parametrize("path", TOKENS.split())
def test_any_other_is_secret_unless_it_is_marked(path):
    assert urls.split_mirror(f"{SERVER}/{path}").public in (f"{SERVER}/****", f"{SERVER}/****/simple")
    assert urls.split_mirror(f"{SERVER}/{path}?public").public == f"{SERVER}/{path}?public"


@pytest.mark.parametrize("system", ["ubuntu-24.04", "rocky-9.4", "sles-15.6"])
def test_the_sdks_mirror_is_refused_and_the_way_out_is_named(machine, system):
    facts = machine.system(system).facts()
    release = next(each for each in available_releases.for_system(facts.system) if each.scheme)
    with pytest.raises(Refused, match="Give the token as a login") as refused:
        repositories.for_sdk(release, facts.system, repositories.Mirror(f"{SERVER}/{TOKEN}"))
    assert TOKEN not in str(refused.value)
    marked = repositories.for_sdk(release, facts.system, repositories.Mirror(f"{SERVER}/{TOKEN}/?public"))
    assert "?" not in checked(marked).url + checked(marked).key_url


def test_no_role_begins_with_such_a_mirror(machine):
    planned = machine.gpus("gfx1100").plan("site", rocm_sdk_source="amd", rocm_sdk_mirror=f"{SERVER}/{TOKEN}")
    assert "Give the token as a login" in planned["refusal"]


def test_the_module_refuses_it_too(machine):
    typed = Repository("6.4", "apt", f"{SERVER}/{TOKEN}/rocm", f"{SERVER}/{TOKEN}/key", [], "noble")
    with pytest.raises(Refused, match="Give the token as a login"):
        repository.add(machine.changes(), typed, False, None)


def test_what_an_earlier_release_wrote_goes_without_being_shown(machine):
    source, lists = "/etc/apt/sources.list.d/gpulab-rocm-6.4.sources", "/var/lib/apt/lists"
    machine.file(source, f"URIs: {SERVER}/a_{TOKEN}/rocm/apt/6.4\n").file(f"{lists}/other_dists_noble_InRelease")
    machine.file(f"{lists}/127.0.0.1:9_a%5f{TOKEN}_rocm_apt_6.4_dists_noble_InRelease")
    changes = machine.record(repositories={"6.4": {"manager": "apt", "files": [source]}}).changes()
    assert TOKEN not in json.dumps(repository.remove(changes, "6.4")) + without_secrets(f"baseurl={SERVER}/{TOKEN}/a")
    assert [path.name for path in machine.path(lists).iterdir()] == ["other_dists_noble_InRelease"]


@pytest.mark.parametrize("part", ["python", "runtime", "smoke_test"])
def test_the_python_mirrors_is_in_no_plan_and_still_reaches_the_module(machine, part):
    given = {"rocm_python_mirror": f"{SERVER}/{TOKEN}/simple", "rocm_python_environments": [{"path": "/srv/venv"}]}
    made = machine.gpus("gfx1030").rocm().python("3.12").plan(part, **given)
    made = _secrets.conceal(made, lambda: _variables.validate(given))
    assert TOKEN not in json.dumps(made)
    revealed = _secrets.reveal(made, lambda: _variables.validate(given))
    assert [each["secret_path"] for each in revealed.get("environments", [])] == [f"/{TOKEN}"] * (part == "python")


def test_it_is_in_no_fact_or_finding_and_leaves_an_earlier_record(machine):
    mirror = f"{SERVER}/{TOKEN}"
    machine.gpus("gfx1030").rocm().venv().torch("2.14.0").record(choices={"python_mirror": mirror})
    facts = json.dumps(plain(machine.facts(python_mirror=mirror)))
    assert (TOKEN in facts, "The mirror's path is secret" in facts) == (False, True)
    assert TOKEN not in machine.serve(rocm_python_mirror=mirror).path(STATE).read_text()


def test_it_leaves_the_history_of_an_earlier_report(machine, tmp_path):
    mirror, path = f"{SERVER}/{TOKEN}", tmp_path / "report.json"
    facts = machine.gpus("gfx1030").rocm().venv().torch("2.14.0").facts(python_mirror=f"{SERVER}/plain")
    stored.update(tmp_path, fleet.report([fleet.host_entry("away", Outcome(facts, None, None))]), [])
    path.write_text(path.read_text().replace(f"{SERVER}/plain", mirror))
    stored.update(tmp_path, fleet.report([fleet.host_entry("here", Outcome(machine.facts(), None, None))]), [])
    assert (TOKEN in path.read_text(), '"away"' in path.read_text()) == (False, True)


def test_a_link_that_shares_a_pack_is_not_shown():
    assert urls.shown(f"{SERVER}/s/{TOKEN}") == f"{SERVER}/..."
