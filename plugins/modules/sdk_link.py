#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sdk_link
short_description: Choose the install that /opt/rocm leads to
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Uses the alternatives system where the packages registered with it, and a plain link elsewhere. A real directory
    is never replaced.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
options:
  target:
    description: The install.
    type: path
  state:
    description: V(restored) undoes the module's own choice. V(mended) only
      puts back the links that a release of TheRock has lost.
    type: str
    choices: [present, restored, mended]
    default: present
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.changes import Changes, Result
from ..module_utils._change.sdk import link, therock_links
from ..module_utils._changing_module import BUSY, change


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "target": {"type": "path"},
            "state": {"type": "str", "choices": ["present", "restored", "mended"], "default": "present"},
            **BUSY,
        },
        required_if=[("state", "present", ("target",))],
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        if options["state"] == "present":
            return link.point(changes, options["target"])
        if options["state"] == "mended":
            therock_links.mend(changes)
            return changes.result()
        return link.restore(changes)

    change(module, work)


if __name__ == "__main__":
    main()
