#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sdk_fetch
short_description: Download an install's packages before others are removed for it
version_added: 1.1.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Fills the package manager's cache, and fails if a package cannot be had or the removal would break another.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
attributes:
  check_mode:
    support: none
    details: The repository need not exist yet in check mode.
options:
  manager:
    description: The package manager.
    type: str
    choices: [apt, dnf, zypper, pacman]
    required: true
  installing:
    description: Packages about to be installed.
    type: list
    elements: str
    required: true
  removing:
    description: Packages that will be removed first.
    type: list
    elements: str
    default: []
  new_repository:
    description: The repository that was added for this install. It is taken out again on a failure.
    type: str
"""

EXAMPLES = r"""
- name: Fetch AMD's rocBLAS while the distribution's is still there
  gpulab.rocm.sdk_fetch:
    manager: apt
    installing: [rocblas7.2.4]
    removing: [librocblas-dev]
"""

RETURN = r"""
#
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change import download
from ..module_utils._changing_module import change


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "manager": {"type": "str", "choices": ["apt", "dnf", "zypper", "pacman"], "required": True},
            "installing": {"type": "list", "elements": "str", "required": True},
            "removing": {"type": "list", "elements": "str", "default": []},
            "new_repository": {"type": "str"},
        }
    )
    change(module, lambda changes: download.fetch(changes, **module.params))


if __name__ == "__main__":
    main()
