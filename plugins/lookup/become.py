# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: become
short_description: Whether a task of the roles is to become root
version_added: 1.2.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - The value of C(rocm_become), but false on Windows, where Ansible refuses a task that asks for C(sudo).
  - The roles call this. Its options are not part of the stable interface.
options:
  _terms:
    description: The answer where C(rocm_become) is not set. With C(omit), the task follows its play.
    type: list
    elements: raw
    required: true
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from typing import Any

from ansible.plugins.lookup import LookupBase

_WINDOWS = {"ansible_connection": ("winrm", "psrp"), "ansible_shell_type": ("cmd", "powershell")}


class LookupModule(LookupBase):
    def run(self, terms: list[object], variables: dict[str, Any], **_options: object) -> list[object]:
        for name, plugins in _WINDOWS.items():
            if str(self._templar.template(variables.get(name, ""))).rpartition(".")[2] in plugins:
                return [False]
        return [self._templar.template(variables["rocm_become"]) if "rocm_become" in variables else terms[0]]
