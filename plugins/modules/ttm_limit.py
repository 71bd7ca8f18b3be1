#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ttm_limit
short_description: Set how much system memory an APU may use
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Sets C(pages_limit) on the TTM module that amdgpu really uses, which is C(amdttm) under AMD's DKMS driver. It
    takes effect as M(gpulab.rocm.ppfeaturemask) does.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.state
  - gpulab.rocm.common.replace
  - gpulab.rocm.common.asker
options:
  size:
    description: The limit in GiB. It must be less than the host's memory.
    type: raw
"""

EXAMPLES = r"""
- name: Let the APU use 24 GiB
  gpulab.rocm.ttm_limit:
    size: 24
"""

RETURN = r"""
module:
  description: V(ttm) or V(amdttm).
  returned: success
  type: str
pages:
  description: The limit in pages, or null.
  returned: success
  type: int
reboot_required:
  description: Whether the running driver differs from what the next boot will have. The module never reboots.
  returned: success
  type: bool
method:
  description: As for M(gpulab.rocm.ppfeaturemask); null where nothing of ours is set.
  returned: success
  type: str
competing:
  description: Other people's settings of the parameter, each with C(file) and C(value).
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.boot import driver_options
from ..module_utils._change.changes import Changes, Result
from ..module_utils._changing_module import change
from ..module_utils._module import ASKER, STATE, NewModule


def main(new_module: NewModule = AnsibleModule) -> None:
    module = new_module(
        argument_spec={
            "size": {"type": "raw"},
            "replace": {"type": "bool", "default": False},
            "asker": ASKER,
            "state": STATE,
        },
        required_if=[("state", "present", ("size",))],
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        size = options["size"] if options["state"] == "present" else None
        return driver_options.set_ttm_limit(changes, size, options["replace"], options["asker"])

    change(module, work)


if __name__ == "__main__":
    main()
