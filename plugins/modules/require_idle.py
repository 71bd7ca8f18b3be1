#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: require_idle
short_description: Defer a step of Ansible's own while a job runs on the host
version_added: 1.3.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - It changes nothing. The collection's other modules ask for themselves.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
options:
  step:
    description: What is about to be done, for the message. Without it nothing is deferred, and the module only answers.
    type: str
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.changes import Changes, Result
from ..module_utils._changing_module import BUSY, change


def main() -> None:
    module = AnsibleModule(argument_spec={"step": {"type": "str"}, **BUSY}, supports_check_mode=True)

    def work(changes: Changes) -> Result:
        if module.params["step"] is None:
            return changes.result(busy_with=changes.busy_with())
        changes.require_idle(module.params["step"])
        return changes.result()

    change(module, work, exclusive=False)


if __name__ == "__main__":
    main()
