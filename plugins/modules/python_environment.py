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
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import make_context

from ..module_utils._advice.python.wanted import WantedEnvironment
from ..module_utils._change.changes import Changes, Result
from ..module_utils._change.python import python_environment
from ..module_utils._change.python.python_mirror import Mirror, route_of
from ..module_utils._changing_module import BUSY, change
from ..module_utils._formats.text import urls
from ..module_utils._model.plain import decode


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "wanted": {"type": "dict", "required": True},
            "login": {"type": "str", "no_log": True},
            "secret_path": {"type": "str", "no_log": True},
            **BUSY,
        },
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        request = decode(WantedEnvironment, options["wanted"], "wanted")
        if request.state == "absent":
            return python_environment.remove(changes, request)
        mirror = None
        if request.package_index and (options["login"] or options["secret_path"]) and not changes.check_mode:
            secrets = urls.Mirror(request.package_index, options["login"], options["secret_path"], "")
            mirror = Mirror(secrets, route_of(changes.host), make_context())
        return python_environment.ensure(changes, request, mirror)

    change(module, work, exclusive=False)  # a download of gigabytes must not hold up other runs


if __name__ == "__main__":
    main()
