#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ppfeaturemask
short_description: Configure amdgpu's ppfeaturemask
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Writes a file of its own to modprobe.d and rebuilds the boot image, or uses the kernel command line where that is
    in charge. It fails where the mask does not reach the next boot.
  - Named bits are applied to someone else's configured value if there is one, else to the kernel's default, never to
    the live value.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.state
  - gpulab.rocm.common.replace
  - gpulab.rocm.common.asker
options:
  value:
    description: The whole mask, in hex or decimal.
    type: raw
  enable:
    description: Bits to set, by names such as V(overdrive) or V(PP_OVERDRIVE_MASK).
    type: list
    elements: str
  disable:
    description: Bits to clear.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Turn GFXOFF off and leave every other bit alone
  gpulab.rocm.ppfeaturemask:
    disable: [gfxoff]
"""

RETURN = r"""
value:
  description: The mask that the next boot will have.
  returned: success
  type: str
live:
  description: The mask of the running driver, or null.
  returned: success
  type: str
reboot_required:
  description: Whether the running driver differs from what the next boot will have. The module never reboots.
  returned: success
  type: bool
method:
  description: V(modprobe), V(grub), V(grubby), V(kernelstub), V(rpm-ostree), or V(cmdline) for /etc/kernel/cmdline;
    null where nothing of ours is set.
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
            "value": {"type": "raw"},
            "enable": {"type": "list", "elements": "str"},
            "disable": {"type": "list", "elements": "str"},
            "replace": {"type": "bool", "default": False},
            "asker": ASKER,
            "state": STATE,
        },
        mutually_exclusive=[("value", "enable"), ("value", "disable")],
        required_if=[("state", "present", ("value", "enable", "disable"), True)],
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        wanted = (options[name] for name in ("value", "enable", "disable", "replace", "asker"))
        return driver_options.set_mask(changes, options["state"] == "present", *wanted)

    change(module, work)


if __name__ == "__main__":
    main()
