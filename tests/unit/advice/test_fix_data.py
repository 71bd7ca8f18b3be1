"""Who acts on a fix, and its command, are data. Nothing reads them out of its words."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._command import doctor
from ansible_collections.gpulab.rocm.plugins.module_utils._model.findings import Finding
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, next_step, stored

from unit.advice.test_fixes import gres, raised

PLUGINS = Path(__file__).resolve().parents[3] / "plugins"
SITE = "ansible-playbook gpulab.rocm.site"
MISLEADING = f"Remove that line from /srv/rocm_env/`{SITE}`."


def with_fix(machine, by, words):
    finding = Finding("made_up", "warning", "it", "It is seen.", words, "software", by)
    return replace(machine.gpus("gfx1030").rocm().facts(), findings=[finding], verdict="degraded")


@pytest.mark.parametrize(
    ("by", "words", "advice"),
    [
        ("site", "Apply it.", "apply the fixes"),
        ("inventory", "Set it.", "set the variables"),
        ("hand", MISLEADING, "follow the fixes"),
        ("user", MISLEADING, "follow the fixes"),
    ],
)
def test_the_next_command_goes_by_who_acts(machine, by, words, advice):
    report = fleet.report([fleet.host_entry("node", Outcome(with_fix(machine, by, words)))])
    assert advice in next_step.advise(report, next_step.Invocation(["gpulab.rocm.doctor"], []))


@pytest.mark.parametrize(
    ("by", "words", "is_sent"),
    [("site", "Apply it.", True), ("inventory", "Set it.", True), ("user", MISLEADING, False)],
)
def test_doctor_sends_to_the_administrator_by_who_acts(machine, by, words, is_sent):
    assert ("send them this text" in "\n".join(doctor.report(with_fix(machine, by, words), 80))) == is_sent


def test_the_facts_give_the_actor_and_the_command_beside_the_words(machine):
    (finding,) = plain(machine.gpus("gfx1030").rocm(link=False).facts())["findings"]
    assert (finding["fix"], finding["fix_by"], finding["fix_command"]) == (f"Run `{SITE}`.", "site", SITE)


def test_a_users_own_command_is_given_alone(machine):
    machine.gpus("gfx1031").rocm().env(HSA_OVERRIDE_GFX_VERSION="10.3.0").program("/srv/my app", ["gfx1031"])
    (finding,) = raised(machine, "workload_no_code")
    assert (finding.fix_by, finding.fix_command) == ("user", "gpulab-rocm run '/srv/my app'")


def test_an_earlier_releases_findings_do_not_say_who_acts():
    report = stored.read((PLUGINS.parent / "tests/unit/stored/1.2/report.json").read_bytes())
    assert {each.fix_by for host in report.hosts if host.rocm for each in host.rocm.findings} == {None}


def test_no_rule_leaves_a_fix_that_starts_with_the_playbook_to_be_done_by_hand():
    """This reaches the fixes that no case raises."""
    bare = []
    for path in [*PLUGINS.glob("module_utils/_advice/rules/*.py"), PLUGINS / "plugin_utils/_windows/rules.py"]:
        for parent in ast.walk(ast.parse(path.read_text())):
            is_declared = isinstance(parent, (ast.Call, ast.Assign))  # given to by_site, at once or by its name
            texts = [ast.unparse(each) for each in ast.iter_child_nodes(parent) if isinstance(each, ast.JoinedStr)]
            bare += [text for text in texts if re.match(r"f.(\{first\})?Run \{RUN_SITE", text) and not is_declared]
    assert bare == []


@pytest.mark.parametrize(
    ("prepare", "fix"),
    [
        (lambda m: m.env(HIP_VISIBLE_DEVICES=0), "Remove HIP_VISIBLE_DEVICES from /etc/environment, then run"),
        (lambda m: gres(m, "", slurm="NodeName=node[01-09]"), "Follow the fix of slurm_prolog_missing."),
    ],
)
def test_the_way_to_a_withheld_override_does_not_depend_on_the_words_of_the_record(machine, prepare, fix):
    prepare(machine.gpus("gfx1031").rocm()).add_tensile().record(runtime={"withheld": "in other words"})
    (finding,) = raised(machine, "kernels_missing")
    assert finding.fix.startswith(fix)


def test_a_program_whose_path_names_a_variable_is_not_taken_for_it(machine):
    machine.gpus("gfx1031").rocm().env(HIP_VISIBLE_DEVICES=0).add_tensile()
    program = "/opt/HIP_VISIBLE_DEVICES/app"
    machine.record(runtime={"withheld": f"it would break {program}", "held_back": {"by": program}})
    (finding,) = raised(machine, "kernels_missing")
    assert finding.fix.startswith("To have the override all the same")
