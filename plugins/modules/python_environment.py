#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: python_environment
short_description: Install into a Python environment so that a failure leaves it as it was
version_added: 1.2.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Runs pip or uv as the owner on a copy of the environment's packages, judges the result, and swaps it in.
  - Check mode asks no index, so it cannot tell whether the pins can be had.
  - The rocm_python role calls this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
options:
  wanted:
    description: One environment of the role's plan.
    type: dict
    required: true
  login:
    description: C(USER:PASSWORD) for the mirror. It never reaches the owner.
    type: str
  secret_path:
    description: What C(/****) stands for in the mirror's URLs. It never reaches the owner.
    type: str
    version_added: 1.3.0
  survey_bytes:
    description: Set by the action plugin, for a first call that only asks the indexes. It is the size of the wheels.
    type: int
"""

EXAMPLES = "# For the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._advice.python.wanted import WantedEnvironment
from ..module_utils._change.changes import Changes, Result
from ..module_utils._change.python import python_environment
from ..module_utils._change.python.python_mirror import route_of
from ..module_utils._changing_module import BUSY, change
from ..module_utils._index_module import Index
from ..module_utils._model.plain import decode


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "wanted": {"type": "dict", "required": True},
            "login": {"type": "str", "no_log": True},
            "secret_path": {"type": "str", "no_log": True},
            "survey_bytes": {"type": "int"},
            **BUSY,
        },
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        request = decode(WantedEnvironment, options["wanted"], "wanted")
        if request.state == "absent":
            return python_environment.remove(changes, request)
        login, secret_path = options["login"], options["secret_path"]
        route = route_of(changes.host) if (login or secret_path) and not changes.check_mode else None
        index = Index(request.package_index, login, secret_path, route)
        if options["survey_bytes"] is None:
            return python_environment.ensure(changes, request, index.mirror)
        return python_environment.survey(changes, request, index, options["survey_bytes"])

    change(module, work, exclusive=False)  # a download of gigabytes must not hold up other runs


if __name__ == "__main__":
    main()
