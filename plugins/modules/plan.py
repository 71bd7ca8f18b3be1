#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Gather facts where needed, and decide a role's work
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Checks the C(rocm_*) variables, gathers the facts, and works out on the controller what a role has to do.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
options:
  part:
    description:
      - The role to plan for, without C(rocm_), such as V(sdk) or V(report).
      - V(site) tries the plan of every role that the tags select, and tells which have to run. V(reboot) tells whether a
        reboot is due, and V(remaining) what a role that is used alone leaves to do.
      - V(site) and V(uninstall) begin those playbooks, and fail a host that an earlier batch stops.
        V(failure) sums up a rescued failure.
      - Those that begin with C(upgrade_) are the steps of that playbook.
    type: str
  gather:
    description: Gather even if the host has whole facts already.
    type: bool
    default: true
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"
