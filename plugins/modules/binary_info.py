#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: binary_info
short_description: Tell whether a program will run on each AMD GPU
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Reports the GPU code inside a program, the ROCm libraries that the loader would give it, and a verdict for each
    GPU by HIP's matching rule, with the override in force.
  - Nothing is executed or imported.
extends_documentation_fragment:
  - gpulab.rocm.common.reads
  - gpulab.rocm.common.policy
options:
  path:
    description: A program or its name on C(PATH), a script that starts one, a library, a Python or conda environment, a
      folder, a source tree, or a pattern such as C(/home/*/venv).
    type: path
    required: true
  users:
    description:
      - The accounts whose device access and environment are judged.
      - By default the account that Ansible connects as, unless that is root or O(root) is set.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Find out why the GPU sits idle
  gpulab.rocm.binary_info:
    path: /srv/llama/llama-server
"""

RETURN = r"""
platform:
  description: V(rocm), V(cuda), V(cpu), V(opencl) or V(vulkan); null where it cannot be told.
  returned: success
  type: str
targets:
  description: The target ids of its GPU code, with their features.
  returned: success
  type: list
libraries:
  description: Each ROCm library that it needs, with the file that the loader would pick, or null.
  returned: success
  type: dict
frameworks:
  description: PyTorch, TensorFlow, JAX, CuPy, ONNX Runtime and vLLM, each with its version and platform.
  returned: success
  type: list
install:
  description: The install whose rocBLAS it loads, or null.
  returned: success
  type: str
rocblas:
  description: Kernel targets and Tensile coverage of the rocBLAS that it bundles, or null.
  returned: success
  type: dict
runs_on:
  description: For each GPU's PCI address, whether each of its programs will run there in each place; null where that is
    not known.
  returned: success
  type: dict
programs:
  description: Each program and framework in it, with its C(answers) for each place and GPU. See C(docs/programs.md).
  returned: success
  type: list
  version_added: 1.2.0
findings:
  description: What stands in its way, each with a fix.
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._inspection import inspect_workload
from ..module_utils._model.policy import Policy
from ..module_utils._module import POLICY, finish, names
from ..module_utils._probe.asked import Asked
from ..module_utils._probe.fs.host import Host


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "root": {"type": "path", "default": "/"},
            "users": {"type": "list", "elements": "str"},
            **POLICY,
        },
        supports_check_mode=True,
    )
    options = module.params
    request = Asked(
        users=None if options["users"] is None else names(options["users"]),
        policy=Policy(**{name: options[name] for name in POLICY}),
    )

    def work() -> dict[str, object]:
        workload, findings = inspect_workload(Host(options["root"]), options["path"], request)
        return {**vars(workload), "findings": findings}

    finish(module, work)


if __name__ == "__main__":
    main()
