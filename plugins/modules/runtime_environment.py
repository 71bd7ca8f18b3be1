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
    prolog and a CDI spec. Each of those is left as it is where its option is left out.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
  - gpulab.rocm.common.state
options:
  variables:
    description: The variables to set.
    type: dict
    default: {}
  path:
    description: Folders to add to C(PATH) in login shells.
    type: list
    elements: str
    default: []
  library_paths:
    description: Folders for the dynamic loader.
    type: list
    elements: str
    default: []
  users:
    description: Accounts that join O(groups), keeping their others.
    type: list
    elements: str
    default: []
  groups:
    description: The groups that own the devices.
    type: list
    elements: str
    default: []
  services:
    description: systemd units that get the variables and groups.
    type: list
    elements: str
    default: []
  restart_services:
    description: Restart running services whose settings changed.
    type: bool
    default: false
  cards:
    description: The cards that the settings are meant for, to record.
    type: dict
  withheld:
    description: Why no override is set, to record.
    type: str
  service_variables:
    description: By unit, the variables that it gets in the place of O(variables). Null unsets one.
    type: dict
    default: {}
    version_added: 1.2.0
  builds:
    description: What compilers are told, so that their programs run under the override. If it is left out, it and
      O(held_back) stay as they are.
    type: dict
    version_added: 1.3.0
  held_back:
    description: The accounts that get no override, and what they get in its place.
    type: dict
    version_added: 1.3.0
  held_for:
    description: By account, the program that the override is held back for, to record.
    type: dict
    version_added: 1.3.0
  admit:
    description: Groups whose members may open the devices.
    type: list
    elements: str
    version_added: 1.2.0
  exclusive:
    description: Take back what was given to accounts and groups that are not in O(users) and O(admit).
    type: bool
    default: false
    version_added: 1.2.0
  choices:
    description: What the inventory chose, to record for the command.
    type: dict
    version_added: 1.2.0
  command:
    description: Whether the command and its package hooks are installed.
    type: bool
    version_added: 1.2.0
  command_source:
    description: Set by the action plugin, from O(command).
    type: str
    default: ""
    version_added: 1.2.0
  command_archive:
    description: Set by the action plugin, from O(command).
    type: path
    version_added: 1.2.0
  slurm:
    description: Whether Slurm's prolog and O(gres_lines) are provided.
    type: bool
    version_added: 1.2.0
  gres_lines:
    description: This node's lines for C(gres.conf).
    type: list
    elements: str
    version_added: 1.2.0
  cdi:
    description: Whether there is a CDI spec, with O(cdi_devices).
    type: bool
    version_added: 1.2.0
  cdi_devices:
    description: Each with its C(name), C(nodes), C(group_ids) and C(variables).
    type: list
    elements: dict
    version_added: 1.2.0
"""

EXAMPLES = r"""
- name: Set the override for Ollama and for logins
  gpulab.rocm.runtime_environment:
    variables: {HSA_OVERRIDE_GFX_VERSION: "10.3.0"}
    services: [ollama]
"""

RETURN = r"""
variables:
  description: The variables that are set.
  returned: success
  type: dict
restart_required:
  description: Services that still run with their old environment.
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.runtime import environment, runtime
from ..module_utils._changing_module import BUSY, change
from ..module_utils._model.plain import decode
from ..module_utils._model.state import Builds, HeldBack, from_stored
from ..module_utils._module import STATE, NewModule

_LISTS = ("path", "library_paths", "users", "groups", "services")


def main(new_module: NewModule = AnsibleModule) -> None:
    module = new_module(
        argument_spec={
            "variables": {"type": "dict", "default": {}},
            **{name: {"type": "list", "elements": "str", "default": []} for name in _LISTS},
            "restart_services": {"type": "bool", "default": False},
            "cards": {"type": "dict"},
            "withheld": {"type": "str"},
            "service_variables": {"type": "dict", "default": {}},
            **{name: {"type": "dict"} for name in ("builds", "held_back", "held_for")},
            "admit": {"type": "list", "elements": "str"},
            "exclusive": {"type": "bool", "default": False},
            "choices": {"type": "dict"},
            **{name: {"type": "bool"} for name in ("command", "slurm", "cdi")},
            "command_source": {"type": "str", "default": ""},
            "command_archive": {"type": "path"},
            "gres_lines": {"type": "list", "elements": "str"},
            "cdi_devices": {"type": "list", "elements": "dict"},
            "state": STATE,
            **BUSY,
        },
        supports_check_mode=True,
    )
    options = module.params
    present = options["state"] == "present"
    wanted = environment.Wanted({}, restart=options["restart_services"])
    if present:
        wanted = wanted._replace(
            variables={name: str(value) for name, value in options["variables"].items()},
            cards=options["cards"] and {pci: str(layout) for pci, layout in options["cards"].items()},
            withheld=options["withheld"],
            service_variables={
                unit: {name: None if value is None else str(value) for name, value in own.items()}
                for unit, own in options["service_variables"].items()
            },
            **{name: options[name] for name in (*_LISTS, "exclusive")},
        )

    def with_builds() -> environment.Wanted:
        return wanted._replace(
            knows_builds=options["builds"] is not None,
            builds=decode(Builds, options["builds"] or {}, "builds"),
            held_back=decode(HeldBack, options["held_back"] or {}, "held_back"),
            held_for=options["held_for"],
        )

    def places() -> runtime.Places:
        given = runtime.Places(**{name: options[name] for name in runtime.Places._fields})
        if options["choices"] is None:
            return given
        return given._replace(choices=from_stored({"choices": options["choices"]}).choices)

    if present:
        change(module, lambda changes: runtime.ensure(changes, with_builds(), places(), present))
    else:
        change(module, lambda changes: runtime.ensure(changes, wanted, runtime.NONE_SERVED, present))


if __name__ == "__main__":
    main()
