import pytest
from ansible.template import Templar, trust_as_template
from ansible_collections.gpulab.rocm.plugins.lookup.become import LookupModule


@pytest.mark.parametrize(
    ("variables", "answer"),
    [
        ({}, True),
        ({"rocm_become": "no", "ansible_connection": "ssh", "ansible_shell_type": "sh"}, "no"),
        ({"rocm_become": trust_as_template("{{ not own }}"), "own": True}, False),
        ({"rocm_become": True, "ansible_shell_type": "powershell"}, False),
        ({"ansible_connection": "ansible.builtin.winrm"}, False),
        ({"ansible_connection": trust_as_template("{{ way }}"), "way": "psrp"}, False),
    ],
)
def test_a_task_becomes_root_as_the_inventory_says_but_not_on_windows(variables, answer):
    assert LookupModule(templar=Templar(variables=variables)).run([True], variables) == [answer]
