# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts
short_description: The pattern for the playbooks' hosts, or an error if it is in doubt
version_added: 1.2.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - The value of C(rocm_hosts), from the play's variables or else from the inventory. Where it is not set, V(all).
  - A value that is empty, or names what the inventory lacks, is an error.
  - So is a missing inventory. Ansible only warns of that, and exits with 0. A check from cron would then stay green.
  - The playbooks call this. It is not part of the stable interface.
options:
  _terms:
    description: Groups that the hosts have to be in as well. They need not exist.
    type: list
    elements: str
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._formats.errors import Refused
from ..plugin_utils._facts import native
from ..plugin_utils._plays import inventory, scope

_RUN_NOTHING = ("syntax", "listhosts", "listtasks", "listtags")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_options: object) -> list[list[str]]:
        groups = native(variables["groups"])
        will_run = not any(map(context.CLIARGS.get, _RUN_NOTHING))
        if will_run and not groups["all"]:
            raise AnsibleError(
                "There are no hosts: the inventory is missing, empty or cannot be read. Name hosts with "
                "`-i inventory.yml` or `-i host1,host2,`, and this machine with `-i localhost, -c local`."
            )
        try:
            pattern = self._pattern(variables)
            if will_run:  # an earlier play may make a group
                scope.require_known(pattern, {*groups, *groups["all"]})
        except Refused as error:
            raise AnsibleError(str(error)) from None
        return [[*pattern, *(f"&{group}" if group in groups else "!all" for group in terms)]]

    def _pattern(self, variables: dict[str, Any]) -> list[str]:
        if scope.NAME in variables:
            return scope.parse(self._value(variables))
        values, names = [], set(variables)
        for found in inventory.variables():
            names.update(found)
            if scope.NAME in found:
                values.append(self._value({**variables, **found}))
        if not values:
            scope.require_no_misspelling(names)
        return scope.agreed(values) or ["all"]

    def _value(self, variables: dict[str, Any]) -> object:
        templar = self._templar.copy_with_new_env(available_variables=variables)
        return native(templar.template(variables[scope.NAME]))
