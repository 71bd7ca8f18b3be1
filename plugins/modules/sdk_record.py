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
    description: Whether the package manager is about to run, or has run. V(extras) records O(versions).
      V(forget) drops what is recorded beside an SDK of which no package is ours.
    type: str
    choices: [begin, finish, extras, forget]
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
  keeps_link:
    description: Some of the packages are of an extra release, and are kept from taking C(/opt/rocm) over.
    type: bool
    default: false
    version_added: 1.3.0
  prerequisites:
    description: General packages that are installed along with O(installing).
    type: list
    elements: str
    default: []
    version_added: 1.3.0
  lets_go:
    description: The owner's packages all go, so C(apt autoremove) may have the general ones that came with them.
    type: bool
    default: false
    version_added: 1.3.0
  versions:
    description: The releases that are wanted beside the main one.
    type: list
    elements: str
    default: []
    version_added: 1.3.0
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.changes import Changes, Result
from ..module_utils._change.sdk import general_packages, link, packages
from ..module_utils._changing_module import BUSY, change


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["begin", "finish", "extras", "forget"], "required": True},
            "owner": {"type": "str", "choices": ["sdk", "driver", "python"], "required": True},
            "manager": {"type": "str", "choices": ["apt", "dnf", "zypper", "pacman"], "required": True},
            "installing": {"type": "list", "elements": "str", "default": []},
            "removing": {"type": "list", "elements": "str", "default": []},
            "moves_link": {"type": "bool", "default": False},
            "keeps_link": {"type": "bool", "default": False},
            "prerequisites": {"type": "list", "elements": "str", "default": []},
            "lets_go": {"type": "bool", "default": False},
            "versions": {"type": "list", "elements": "str", "default": []},
            **BUSY,
        },
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        if options["step"] == "extras":
            return packages.record_extras(changes, options["versions"])
        if options["step"] == "forget":
            return packages.forget_sdk(changes)
        if options["step"] == "finish":
            return packages.finish(changes, options["owner"])
        names = options["removing"], options["installing"], options["prerequisites"]
        packages.begin(changes, options["owner"], options["manager"], *names)
        if options["lets_go"]:
            general_packages.let_go(changes, options["owner"])
        if options["keeps_link"] or (options["moves_link"] and changes.busy_with()):
            link.keep_in_place(changes)
        return changes.result()

    change(module, work)


if __name__ == "__main__":
    main()
