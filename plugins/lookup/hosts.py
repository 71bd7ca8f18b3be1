# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts
short_description: The pattern for all hosts, or an error if there are none
version_added: 1.2.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Ansible only warns of a missing inventory, and exits with 0. A check from cron would then stay green.
  - The playbooks call this. It is not part of the stable interface.
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

_RUN_NOTHING = ("syntax", "listhosts", "listtasks", "listtags")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_options: object) -> list[str]:
        if variables["groups"]["all"] or any(map(context.CLIARGS.get, _RUN_NOTHING)):
            return ["all"]
        raise AnsibleError(
            "There are no hosts: the inventory is missing, empty or cannot be read. Name hosts with `-i inventory.yml` "
            "or `-i host1,host2,`, and this machine with `-i localhost, -c local`."
        )
