#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sdk_fetch
short_description: Ask the package manager for an install, and download it, before any package changes
version_added: 1.1.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Takes the first candidate whose packages exist and resolve, and fills the package manager's cache with them. Its
    repository stays, and those of the others are taken out again.
  - Fails if there is none, if a server does not answer, or if the removal would break another package.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
attributes:
  check_mode:
    support: partial
    details: It adds no repository and refreshes no lists, and says what it could not verify.
options:
  manager:
    description: The package manager.
    type: str
    choices: [apt, dnf, zypper, pacman]
    required: true
  candidates:
    description: The installs that would do, best first.
    required: true
    type: list
    elements: dict
    version_added: 1.2.0
  neighbours:
    description: Other repositories. A failure names those that exist.
    type: list
    elements: dict
    default: []
    version_added: 1.2.0
  login:
    description: C(USER:PASSWORD) or a token, for all these repositories.
    type: str
    version_added: 1.3.0
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._advice.sdk.candidates import Candidate
from ..module_utils._advice.sdk.repository_files import Repository
from ..module_utils._change.changes import Changes, Result
from ..module_utils._change.sdk import download
from ..module_utils._changing_module import BUSY, change
from ..module_utils._model.plain import decode
from ..module_utils._repository_module import fetch


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "manager": {"type": "str", "choices": ["apt", "dnf", "zypper", "pacman"], "required": True},
            "candidates": {"type": "list", "elements": "dict", "required": True},
            "neighbours": {"type": "list", "elements": "dict", "default": []},
            "login": {"type": "str", "no_log": True},
            **BUSY,
        },
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        candidates = [
            decode(Candidate, each, "candidates").with_login(options["login"]) for each in options["candidates"]
        ]
        neighbours = [
            decode(Repository, each, "neighbours")._replace(login=options["login"]) for each in options["neighbours"]
        ]
        return download.fetch(changes, download.Download(options["manager"], candidates, neighbours), fetch)

    change(module, work)


if __name__ == "__main__":
    main()
