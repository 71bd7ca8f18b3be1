#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sdk_migrate
short_description: Remove ROCm packages and install others, in one step that outlives the connection
version_added: 1.3.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - M(gpulab.rocm.sdk_fetch) must have fetched the new packages.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
attributes:
  idempotent:
    support: none
    details: The roles call it only while the old packages are there.
options:
  manager:
    description: The package manager.
    type: str
    choices: [apt, dnf, zypper, pacman]
    required: true
  removing:
    description: The packages that are in the way.
    type: list
    elements: str
    default: []
  installing:
    description: The packages to install.
    type: list
    elements: str
    required: true
  clear_link:
    description: Remove the classic C(/opt/rocm) link between the two, for TheRock's layout.
    type: bool
    default: false
  link:
    description: The install that C(/opt/rocm) is to lead to afterwards.
    type: path
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change import detached
from ..module_utils._change.sdk import migration
from ..module_utils._changing_module import change


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "manager": {"type": "str", "choices": ["apt", "dnf", "zypper", "pacman"], "required": True},
            "removing": {"type": "list", "elements": "str", "default": []},
            "installing": {"type": "list", "elements": "str", "required": True},
            "clear_link": {"type": "bool", "default": False},
            "link": {"type": "path"},
        },
        supports_check_mode=True,
    )
    request = migration.Migration(**module.params)
    change(module, lambda changes: detached.run(lambda: migration.carry_out(changes, request)), exclusive=False)


if __name__ == "__main__":
    main()
