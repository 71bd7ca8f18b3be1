"""The commands in the fixes that a playbook prints work as they are printed."""

import re

import pytest
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, next_step
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report.ending import reading

from unit.advice.test_symptoms import LOCAL, with_programs

DOCTOR = next_step.Invocation(["gpulab.rocm.doctor"], ["-i", "localhost,", "-c", "local"])


def ending(machine, run, **policy):
    report = fleet.report([fleet.host_entry("localhost", Outcome(machine.facts(**policy)))])
    return f"{reading.explanation(report, run, False)}\n{next_step.advise(report, run)}"


@pytest.mark.parametrize(("is_local_user", "command"), [(False, LOCAL), (True, f"{LOCAL} -K")])
def test_one_cause_has_one_command(machine, is_local_user, command):
    text = ending(with_programs(machine), DOCTOR._replace(is_local_user=is_local_user))
    assert re.findall(r"^(?:Error|Warning): (\w+)", text, re.MULTILINE) == ["tensile_missing"]
    assert re.findall(r"ansible-playbook[^`\n]*|gpulab-rocm", text) == [command, command]


def test_a_fix_by_the_command_says_that_it_is_not_there_yet(machine):
    text = ending(with_programs(machine), DOCTOR, ignore_findings=["tensile_missing", "kernels_missing"])
    assert f"Fix: (gpulab-rocm is not installed there: `{LOCAL}` installs it.) Start it with gpulab-rocm run" in text


def test_an_option_that_backticks_would_alter_stays_out_of_them(machine):
    text = ending(with_programs(machine), DOCTOR._replace(options=["-i", "a`b"]))
    assert "Fix: Run the playbook gpulab.rocm.site: it adds" in text
