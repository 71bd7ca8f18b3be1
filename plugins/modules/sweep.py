#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sweep
short_description: Remove what a killed run left half made
version_added: 1.1.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Removes the collection's temporary files, unpacked packs, unused copies of packages, and empty folders.
  - The uninstall playbook calls this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change import killed_runs
from ..module_utils._changing_module import change


def main() -> None:
    module = AnsibleModule(argument_spec={}, supports_check_mode=True)
    change(module, killed_runs.sweep)


if __name__ == "__main__":
    main()
