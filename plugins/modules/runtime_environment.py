#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: runtime_environment
short_description: Write ROCm's variables for logins and services
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Keeps a block in C(/etc/environment), a profile script, a loader path and systemd drop-ins, and joins users to
    groups.
  - On request it also gives groups the devices, and provides the command C(gpulab-rocm), its package hooks, Slurm's
    prolog and a CDI spec. Each of those is left as it is where it is not asked about.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
options:
  wanted:
    description: The role's plan.
    type: dict
    required: true
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.runtime import runtime
from ..module_utils._changing_module import BUSY, change
from ..module_utils._module import NewModule


def main(new_module: NewModule = AnsibleModule) -> None:
    module = new_module(argument_spec={"wanted": {"type": "dict", "required": True}, **BUSY}, supports_check_mode=True)
    change(module, lambda changes: runtime.carry_out(changes, module.params["wanted"]))


if __name__ == "__main__":
    main()
