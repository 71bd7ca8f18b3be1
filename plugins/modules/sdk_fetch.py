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
    suboptions:
      title: {description: What messages call it., type: str, required: true}
      installing: {description: Its packages., type: list, elements: str, required: true}
      removing: {description: Packages that will be removed for it., type: list, elements: str, default: []}
      afterwards: {description: Packages that will be removed once it is installed., type: list, elements: str, default: []}
      without: {description: Repositories of ours that go for it., type: list, elements: str, default: []}
      extras: {description: Packages to take too where they are offered., type: list, elements: str, default: []}
      version_of: {description: The package whose version the limits apply to., type: str}
      limits:
        description: The versions that will do.
        type: list
        elements: dict
        default: []
        suboptions:
          since: {description: The first one., type: str, default: "0"}
          before: {description: The first that is too new., type: str, required: true}
          why: {description: The reason to give., type: str, required: true}
      repository:
        description: The repository to add for it.
        type: dict
        suboptions: &repository
          name: {description: Names its files., type: str, required: true}
          manager: {description: The package manager., type: str, choices: [apt, dnf, zypper]}
          url: {description: Its address., type: str}
          suite: {description: The apt suite., type: str}
          key_url: {description: Its signing key., type: str}
          fingerprints: {description: The primary keys to accept., type: list, elements: str, default: []}
          pin: {description: The origin that is to outrank the distribution., type: str}
          login: {description: C(USER:PASSWORD) or a token for both URLs., type: str}
  neighbours:
    description: Other repositories. A failure names those that exist.
    type: list
    elements: dict
    default: []
    version_added: 1.2.0
    suboptions: *repository
"""

EXAMPLES = r"""
- name: Fetch AMD's rocBLAS while the distribution's is still there
  gpulab.rocm.sdk_fetch:
    manager: apt
    candidates:
      - {title: AMD's 7.2.4, installing: [rocblas7.2.4], removing: [librocblas-dev]}
"""

RETURN = r"""
chosen:
  description: The place of the candidate that was taken, from 0.
  returned: success
  type: int
extras:
  description: Those of its extras that are offered.
  returned: success
  type: list
notes:
  description: Why others were passed over, and what was not verified.
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._advice.sdk.candidates import Candidate, Limit
from ..module_utils._advice.sdk.repository_files import Repository
from ..module_utils._change.sdk import download
from ..module_utils._changing_module import BUSY, change
from ..module_utils._repository_module import REPOSITORY, fetch, secrets_in

NAMES = {"type": "list", "elements": "str"}
LIMIT = {
    "since": {"type": "str", "default": "0"},
    "before": {"type": "str", "required": True},
    "why": {"type": "str", "required": True},
}
CANDIDATE = {
    "title": {"type": "str", "required": True},
    "installing": {**NAMES, "required": True},
    "removing": {**NAMES, "default": []},
    "afterwards": {**NAMES, "default": []},
    "without": {**NAMES, "default": []},
    "extras": {**NAMES, "default": []},
    "version_of": {"type": "str"},
    "limits": {"type": "list", "elements": "dict", "default": [], "options": LIMIT},
    "repository": {"type": "dict", "options": REPOSITORY},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "manager": {"type": "str", "choices": ["apt", "dnf", "zypper", "pacman"], "required": True},
            "candidates": {"type": "list", "elements": "dict", "required": True, "options": CANDIDATE},
            "neighbours": {"type": "list", "elements": "dict", "default": [], "options": REPOSITORY},
            **BUSY,
        },
        supports_check_mode=True,
    )
    options = module.params
    repositories = [*(each["repository"] for each in options["candidates"]), *options["neighbours"]]
    module.no_log_values.update(secret for each in repositories if each for secret in secrets_in(each))
    candidates = [
        Candidate(**each)._replace(
            repository=each["repository"] and Repository(**each["repository"]),
            limits=[Limit(**limit) for limit in each["limits"]],
        )
        for each in options["candidates"]
    ]
    request = download.Download(
        manager=options["manager"],
        candidates=candidates,
        neighbours=[Repository(**each) for each in options["neighbours"]],
    )
    change(module, lambda changes: download.fetch(changes, request, fetch))


if __name__ == "__main__":
    main()
