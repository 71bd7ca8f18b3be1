"""rocm_hosts keeps the playbooks off the other hosts, and no slip widens it."""

import re

import pytest
import yaml
from ansible import context
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _invocation, _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plays import scope

from lab.control import PROJECT, ansible

NAMES = {"all", "ungrouped", "gpu", "empty", "node1", "node2", "mail", "101"}
PLAYBOOKS = sorted(path.stem for path in (PROJECT / "playbooks").glob("*.yml"))


def checked(typed):
    terms = scope.parse(typed)
    scope.require_known(terms, NAMES)
    return terms


@pytest.mark.parametrize(
    ("typed", "terms"),
    [
        (" gpu\r\n", ["gpu"]),
        ("node1, node2,", ["node1", "node2"]),
        (["gpu", "!node2"], ["gpu", "!node2"]),
        ("all:!mail", ["all", "!mail"]),
        ("!mail", ["!mail"]),
        ("node*:&gpu", ["node*", "&gpu"]),
        ("gpu[0:1]", ["gpu[0:1]"]),
        (r"~node\d", [r"~node\d"]),
        ("empty", ["empty"]),
        (101, ["101"]),
    ],
)
def test_a_pattern_however_it_is_typed(typed, terms):
    assert checked(typed) == terms


@pytest.mark.parametrize(
    "typed",
    [
        *("", " ", ",", ":", "!", "&", "~", [], [""], None, False, True, {"gpu": None}, [None], [["gpu"]]),
        *(":!mail", ["", "!mail"], "all:! mail", "gup", "all:!mial", "!mial*", "all,!~mial", "~(", "null"),
    ],
    ids=repr,
)
def test_what_is_empty_or_mistyped_is_refused(typed):
    with pytest.raises(Refused, match=r"^rocm_hosts"):
        checked(typed)


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(Refused, match=r"matches mial\. The nearest is mail\."):
        checked("all:!mial")


def test_the_inventorys_hosts_have_to_agree():
    assert scope.agreed(["gpu", ["gpu"]]) == ["gpu"]
    with pytest.raises(Refused, match="differs between the inventory's hosts: all and gpu"):
        scope.agreed(["gpu", "all"])


@pytest.mark.parametrize("name", ["rocm_host", "rocm_hsots", "rocm_hostss"])
def test_a_misspelt_variable_is_refused(name):
    with pytest.raises(Refused, match=f"^{name} is set"):
        scope.require_no_misspelling(["other", name])


def test_no_variable_of_ours_is_taken_for_a_misspelling():
    scope.require_no_misspelling([*_variables.specs(), "rocm_serial", "rocm", "play_hosts", "rocm_hosts_file"])
    assert _variables.misspelt(["rocm_hosts"]) == []


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_every_play_asks_for_the_pattern(playbook):
    plays = yaml.safe_load((PROJECT / f"playbooks/{playbook}.yml").read_text())
    patterns = [play["hosts"] for play in plays if "ansible.builtin.import_playbook" not in play]
    assert [each for each in patterns if not re.fullmatch(r"{{ lookup\('gpulab.rocm.hosts'[^)]*\) }}", each)] == []


@pytest.mark.sweep
@pytest.mark.parametrize("place", ["import", "inventory", "beside the playbook"])
def test_no_play_of_any_playbook_reaches_another_host(tmp_path, place):
    """The hosts are only listed."""
    (tmp_path / "inventory").mkdir()
    in_the_inventory = "[gpu:vars]\nrocm_hosts=gpu\n" * (place == "inventory")
    (tmp_path / "inventory/hosts.ini").write_text(
        f"mail\n[gpu]\nnode\n{in_the_inventory}[__rocm_followers]\nmail\nnode\n"
    )
    if place == "beside the playbook":
        (tmp_path / "group_vars").mkdir()
        (tmp_path / "group_vars/all.yml").write_text("rocm_hosts: gpu\n")
    given = {"rocm_hosts": "gpu"} if place == "import" else {}
    imports = [{"import_playbook": f"gpulab.rocm.{name}", "vars": dict(given)} for name in PLAYBOOKS]
    (tmp_path / "lab.yml").write_text(yaml.safe_dump(imports))
    run = ansible(
        "ansible-playbook", "-i", "inventory/hosts.ini", "lab.yml", "--list-hosts",
        cwd=tmp_path, ANSIBLE_COLLECTIONS_PATH=str(PROJECT / "collections"),
    ).ok()  # fmt: skip
    assert set(re.findall(r"hosts \(\d+\): (.*?)(?= play #|$)", run.text)) == {"node"}


@pytest.mark.parametrize(
    ("extra_vars", "hosts", "options", "has_variables"),
    [
        ([], None, [], False),
        ([], "gpu:!mail", ["-e", "rocm_hosts=gpu:!mail"], False),
        (["rocm_hosts=gpu"], "gpu", ["-e", "rocm_hosts=gpu"], False),
        (["rocm_hosts=gpu token=x"], "gpu", ["-e", "rocm_hosts=gpu"], True),
        ([], ["a", r"~b\d"], ["-e", r'{"rocm_hosts": ["a", "~b\\d"]}'], False),
    ],
)
def test_the_next_command_keeps_the_pattern(monkeypatch, extra_vars, hosts, options, has_variables):
    monkeypatch.setattr(context, "CLIARGS", {"listtasks": False, "args": ["doctor.yml"], "extra_vars": extra_vars})
    run = _invocation.of_this_run(False, hosts)
    assert (run.options, run.has_variables) == (options, has_variables)
