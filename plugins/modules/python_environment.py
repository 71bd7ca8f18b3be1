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
  - Runs pip or uv as O(owner) on a copy of the environment's packages, judges the result, and swaps it in.
  - Check mode asks no index, so it cannot tell whether the pins can be had.
  - The rocm_python role calls this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
  - gpulab.rocm.common.state
  - gpulab.rocm.common.policy
options:
  path:
    description: The environment, or where to make it. With O(state=absent) it is deleted only if this module made it,
      and no other host uses it.
    type: str
    required: true
  owner:
    description: The account to work as.
    type: str
    required: true
  python:
    description: The Python that makes a missing environment.
    type: str
    default: /usr/bin/python3
  version:
    description: The version of the environment's Python, such as V(3.12).
    type: str
    required: true
  frameworks:
    description: The frameworks to judge before the swap, each with the targets that it must serve.
    type: dict
    default: {}
  targets:
    description: The cards' targets. Each framework must serve one of them.
    type: list
    elements: str
    default: []
  remove:
    description: Packages to take out first.
    type: list
    elements: str
    default: []
  installs:
    description: One call of pip each, with C(pins) and perhaps C(index_url), C(extra_index_url) and C(brings).
    type: list
    elements: dict
    default: []
  wheels:
    description: Wheel files on the controller.
    type: list
    elements: str
    default: []
  packages:
    description: Requirements to install last, while the frameworks are held at their versions.
    type: list
    elements: str
    default: []
  package_index:
    description: The index for O(packages). By default, the one that pip is set up with.
    type: str
  forbid:
    description: Packages that O(packages) may not bring in.
    type: list
    elements: str
    default: []
  login:
    description: C(USER:PASSWORD) for the server of O(package_index). It never reaches O(owner).
    type: str
  secret_path:
    description: What C(/****) stands for in the URLs on that server. It never reaches O(owner).
    type: str
    version_added: 1.3.0
  host:
    description: The name under which this host is listed in the environment, for others that share it.
    type: str
    version_added: 1.3.0
  passes_as:
    description: For each of O(targets), those that it passes as under the host's overrides.
    type: dict
    default: {}
    version_added: 1.3.0
  seen:
    description: The Python and the builds that the plan found. If they are others by now, the work is decided anew.
    type: str
    version_added: 1.3.0
  elsewhere:
    description: Set by the action plugin. By each host of the batch that shares the environment, who keeps that host busy.
    type: dict
    default: {}
    version_added: 1.3.0
  timeout:
    description: Seconds that one call of pip, or the wait for another run, may take.
    type: int
    default: 7200
  survey_bytes:
    description: Set by the action plugin, for a first call that only asks the indexes. It is the size of O(wheels).
    type: int
"""

EXAMPLES = r"""
- name: Make an environment with one pinned build
  gpulab.rocm.python_environment:
    path: /srv/venv
    owner: student
    version: "3.12"
    frameworks: {torch: [gfx906]}
    installs:
      - pins: ["torch==2.9.1+rocm6.3"]
        index_url: https://download.pytorch.org/whl/rocm6.3/
"""

RETURN = r"""
#
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _compile_once  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._advice.python.wheel_indexes import Install
from ..module_utils._change.changes import Changes, Result
from ..module_utils._change.python import python_environment
from ..module_utils._change.python.python_mirror import route_of
from ..module_utils._changing_module import BUSY, change
from ..module_utils._index_module import Index
from ..module_utils._model.policy import Policy
from ..module_utils._module import POLICY, STATE


def main() -> None:
    names = {"type": "list", "elements": "str", "default": []}
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "str", "required": True},
            "owner": {"type": "str", "required": True},
            "python": {"type": "str", "default": "/usr/bin/python3"},
            "version": {"type": "str", "required": True},
            "frameworks": {"type": "dict", "default": {}},
            "targets": names,
            "remove": names,
            "installs": {"type": "list", "elements": "dict", "default": []},
            "wheels": names,
            "packages": names,
            "package_index": {"type": "str"},
            "forbid": names,
            "login": {"type": "str", "no_log": True},
            "secret_path": {"type": "str", "no_log": True},
            "host": {"type": "str"},
            "passes_as": {"type": "dict", "default": {}, "no_log": False},
            "seen": {"type": "str"},
            "elsewhere": {"type": "dict", "default": {}},
            "timeout": {"type": "int", "default": 7200},
            "survey_bytes": {"type": "int"},
            "state": STATE,
            **BUSY,
            **POLICY,
        },
        supports_check_mode=True,
    )
    options = {
        **module.params,
        "installs": [Install(**each) for each in module.params["installs"]],
        "policy": Policy(**{name: module.params[name] for name in POLICY}),
    }
    request = python_environment.WantedEnvironment(
        **{name: options[name] for name in python_environment.WantedEnvironment._fields}
    )

    def work(changes: Changes) -> Result:
        if options["state"] == "absent":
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
