#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: smoke_test
short_description: Check each GPU's results with a HIP program, and try frameworks and the lab's programs
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - The stages are a kernel, rocBLAS SGEMM and saxpy. Each runs for each GPU in its own process, as O(user), in the
    environment of a new login.
  - A crash or a hang is a result. The module does not fail on results; see RV(passed) and RV(fell_short).
  - It records whether gfx803's tuned SGEMM was correct. The role C(rocm_tensile) keeps those kernels only then.
  - As root it keeps the outcome of each trial, and each GPU's last pass and speed, in
    C(/var/lib/gpulab-rocm/trials.json), for the facts, C(doctor) and C(status). A test that passes as a whole
    leaves the versions and GPU variables in C(passed.json) beside it, and one that falls short names what differs from
    those. Like logs, these files count as no change.
  - It reports a change only when it builds the program or changes gfx803's record. In check mode it builds and runs nothing.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.state
  - gpulab.rocm.common.policy
options:
  gpus:
    description: PCI addresses or gfx names of the GPUs to test. By default, the compute GPUs.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds that a stage may take before it is killed.
    type: int
    default: 120
  user:
    description: The account to build and run as. By default, the one that Ansible connects as.
    type: str
  groups:
    description:
      - Groups whose members are to use the GPUs. For each, a process with only that group's id, and no account's
        rights or login, opens the devices. This needs root.
      - With no O(user), the connecting account takes on the first that opens them, if it needs one, for the test alone.
    type: list
    elements: str
    default: []
    version_added: 1.3.0
  require:
    description: The least result that sets RV(passed).
    type: str
    choices: [correct, launched, built]
    default: correct
  targets:
    description: What to build for on a host that has no GPU.
    type: list
    elements: str
    default: []
  pytorch:
    description: Python environments in which to run a checked PyTorch job as well, never as root.
    type: list
    elements: path
    default: []
  owned_pytorch:
    description: More such environments, each tested as the account that owns it, or as O(user) if that is root. One
      whose account may not use the GPUs is skipped.
    type: list
    elements: path
    default: []
    version_added: 1.2.0
  owned_frameworks:
    description: By environment, a list of the frameworks to test in it, of V(torch), V(jax) and V(tensorflow). The
      account is chosen as for O(owned_pytorch).
    type: dict
    default: {}
    version_added: 1.3.0
  programs:
    description:
      - A list of programs to try, each with a C(command), and perhaps a C(user) and a C(timeout), which default to
        O(user) and O(timeout). None is run as root.
      - The manual's page C(docs/smoke-test.md) says how a command is read. Its arguments stay out of the result.
    type: raw
    version_added: 1.3.0
  accept_speed:
    description: Forget the speeds that the tested GPUs had, so that the next one that is measured is their usual one.
    type: bool
    default: false
    version_added: 1.3.0
  asker:
    description: Set by the role, whose trials replace all that are recorded. A task's replace only their own.
    type: str
    choices: [role, task]
    default: task
    version_added: 1.3.0
  skip:
    description: Set by the role, for a host with nothing to test. The host is not contacted.
    type: bool
    default: false
    version_added: 1.3.0
  source:
    description: Set by the action plugin.
    type: str
"""

EXAMPLES = r"""
- name: Test one card as the account that will use it
  gpulab.rocm.smoke_test:
    gpus: ["0000:03:00.0"]
    user: ollama
  register: smoke
  failed_when: smoke.fell_short
"""

RETURN = r"""
gpus:
  description: For each GPU, C(pci), C(result), C(gflops) and C(stages). Each of the stages C(kernel), C(sgemm) and
    C(saxpy) has a C(result) (V(failed), V(skipped), V(built), V(launched) or V(correct)), a C(reason), a
    C(diagnosis), the C(finding) that explains a failure and the C(command) that repeats it.
  returned: success
  type: list
pytorch:
  description: For each environment, its C(path) and the keys of a stage.
  returned: success
  type: list
frameworks:
  description: The same for every framework that was asked for, each with its name in C(framework).
  returned: success
  type: list
  version_added: 1.3.0
programs:
  description: For each of O(programs), its C(name), C(user), C(kernels), C(targets), C(gpus), C(causes) and the keys of
    a stage. Its C(result) is V(used_gpu), V(no_gpu_work), V(failed), V(unknown) or V(skipped).
  returned: success
  type: list
  version_added: 1.3.0
groups:
  description: For each of O(groups), its C(name) and the keys of a stage. V(correct) means that it opened the devices.
  returned: success
  type: list
  version_added: 1.3.0
releases:
  description: For each of the releases that C(rocm_sdk_extra_versions) has put beside the main one, its C(path),
    C(version), C(targets) and C(gpus), and the keys of its worst stage. It is built with its own compiler, and run with
    its own libraries and override.
  returned: success
  type: list
  version_added: 1.3.0
trials:
  description: The trials of this run, as the record has them.
  returned: success
  type: list
  version_added: 1.3.0
last_tests:
  description: By the address of each GPU, its fact C(last_test) after this run. Empty in check mode.
  returned: success
  type: dict
  version_added: 1.3.0
last_passed:
  description: The time of this test if it is now the last pass, and of that pass if this test fell short. Else null.
  returned: success
  type: str
  version_added: 1.3.0
recent_changes:
  description: If the test fell short, what has changed, the likeliest cause first. Each has C(what), C(before), C(after),
    C(when) and C(way_back). Null otherwise, and where that is not known.
  returned: success
  type: list
  version_added: 1.3.0
suspects:
  description: The first few of those in words, with which C(msg) ends.
  returned: success
  type: list
  version_added: 1.3.0
trials_changed:
  description: Whether the record differs in more than its times and its ordinary speeds, so that the facts are out of date.
  returned: success
  type: bool
  version_added: 1.3.0
result:
  description: The worst result. A program that did not use the GPU makes it V(failed).
  returned: success
  type: str
passed:
  description: Whether a test ran and reached O(require), with nothing below that, no GPU skipped as busy and every
    program seen to use a GPU. False in check mode, and where nothing was tested.
  returned: always
  type: bool
fell_short:
  description: Whether a result is below O(require), or a program failed or did no work on a GPU. What was skipped, is V(unknown),
    or cannot run before a reboot, is not.
  returned: success
  type: bool
  version_added: 1.3.0
proof_changed:
  description: Whether the record of gfx803's tuned kernels changed.
  returned: success
  type: bool
  version_added: 1.3.0
targets:
  description: What the program is built for.
  returned: success
  type: list
user:
  description: The account that ran it.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.changes import Changes, Result
from ..module_utils._changing_module import change
from ..module_utils._model.policy import Policy
from ..module_utils._module import ASKER, POLICY, STATE, NewModule, names
from ..module_utils._trial import smoke_build, smoke_test


def main(new_module: NewModule = AnsibleModule) -> None:
    module = new_module(
        argument_spec={
            "gpus": {"type": "list", "elements": "str", "default": []},
            "timeout": {"type": "int", "default": 120},
            "user": {"type": "str"},
            "groups": {"type": "list", "elements": "str", "default": []},
            "require": {"type": "str", "choices": ["correct", "launched", "built"], "default": "correct"},
            "targets": {"type": "list", "elements": "str", "default": []},
            "pytorch": {"type": "list", "elements": "path", "default": []},
            "owned_pytorch": {"type": "list", "elements": "path", "default": []},
            "owned_frameworks": {"type": "dict", "default": {}},
            "programs": {"type": "raw", "no_log": True},
            "accept_speed": {"type": "bool", "default": False},
            "asker": ASKER,
            "skip": {"type": "bool", "default": False},
            "source": {"type": "str"},
            "state": STATE,
            **POLICY,
        },
        supports_check_mode=True,
    )
    options = module.params

    def work(changes: Changes) -> Result:
        if options["state"] == "absent":
            smoke_build.remove(changes)
            return changes.result(passed=False, fell_short=False, proof_changed=False, trials_changed=False)
        given = {name: options[name] for name in smoke_test.WantedTest._fields if name != "policy"}
        given["groups"] = names(options["groups"])
        return smoke_test.run(
            changes, smoke_test.WantedTest(policy=Policy(**{name: options[name] for name in POLICY}), **given)
        )

    change(module, work, exclusive=False)  # a test that runs for minutes must not hold up other runs


if __name__ == "__main__":
    main()
