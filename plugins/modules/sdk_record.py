#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sdk_record
short_description: Record which ROCm packages the collection installed
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Runs before and after the package manager, so that an uninstall removes those packages and no others.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
options:
  step:
    description: Whether the package manager is about to run, or has run.
    type: str
    choices: [begin, finish]
    required: true
  owner:
    description: The role that the packages belong to.
    type: str
    choices: [sdk, driver, python]
    required: true
  manager:
    description: The package manager.
    type: str
    choices: [apt, dnf, zypper, pacman]
    required: true
  installing:
    description: Packages or package files about to be installed. They and what they need become the owner's.
    type: list
    elements: str
    default: []
  removing:
    description: Packages about to be removed. The step fails if others depend on them.
    type: list
    elements: str
    default: []
  moves_link:
    description: The packages are of a release that is to take C(/opt/rocm) over. On a busy host they are kept from that.
    type: bool
    default: false
    version_added: 1.3.0
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.changes import Changes, Result
from ..module_utils._change.sdk import link, packages
from ..module_utils._changing_module import BUSY, change


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["begin", "finish"], "required": True},
            "owner": {"type": "str", "choices": ["sdk", "driver", "python"], "required": True},
            "manager": {"type": "str", "choices": ["apt", "dnf", "zypper", "pacman"], "required": True},
            "installing": {"type": "list", "elements": "str", "default": []},
            "removing": {"type": "list", "elements": "str", "default": []},
            "moves_link": {"type": "bool", "default": False},
            **BUSY,
        },
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        if options["step"] == "finish":
            return packages.finish(changes, options["owner"])
        packages.begin(changes, options["owner"], options["manager"], options["removing"], options["installing"])
        if options["moves_link"] and changes.busy_with():
            link.keep_in_place(changes)
        return changes.result()

    change(module, work)


if __name__ == "__main__":
    main()
