#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rocm_facts
short_description: Tell whether ROCm will run on each AMD GPU, why not, and what fixes it
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Sets C(ansible_facts.rocm) from sysfs, package databases, configuration files and the libraries' own bytes.
  - It runs nothing from ROCm and needs no root. What cannot be read is reported as a C(probe_failed) finding.
  - It works on Windows too, with no Python there. Of the options that name things, only O(users) and O(workloads) apply.
  - A role that follows gathers anew, and its facts still cover what this task named. The role acts on none of that.
  - It shares the action group C(gpulab.rocm.facts) with M(gpulab.rocm.binary_info), for C(module_defaults).
extends_documentation_fragment:
  - gpulab.rocm.common.reads
  - gpulab.rocm.common.policy
options:
  users:
    description:
      - The accounts whose device access and environment are judged.
      - By default the account that Ansible connects as, unless that is root or O(root) is set.
    type: list
    elements: str
  groups:
    description: Groups whose members' device access is judged.
    type: list
    elements: str
    default: []
    version_added: 1.2.0
  workloads:
    description:
      - What to judge as M(gpulab.rocm.binary_info) does, each in the places where it runs.
      - With none, the known programs in their usual places are judged, and the units and processes that run on a GPU.
    type: list
    elements: str
    default: []
  environments:
    description: Python environments to judge and describe as well. They need not exist yet, and naming one does not
      stop the search for known programs.
    type: list
    elements: str
    default: []
    version_added: 1.2.0
  owners:
    description: The accounts that are to own O(environments), to learn whether they exist.
    type: list
    elements: str
    default: []
    version_added: 1.2.0
  testers:
    description: The accounts that are to run C(rocm_smoke_test_programs), to learn whether they exist and are not root.
    type: list
    elements: str
    default: []
    version_added: 1.3.0
  search_homes:
    description: Also look for Python environments and known programs in the homes of O(users) and in C(/home).
    type: bool
    default: false
    version_added: 1.2.0
  search_breakable:
    description:
      - Where the first override is about to be set, look for the programs that it would break. It needs root.
      - The roles ask for this. The result is not part of the stable interface.
    type: bool
    default: false
    version_added: 1.3.0
  named_sdk:
    description:
      - The release that the inventory names, for the finding C(rocm_version_differs).
      - The roles give this. It is not part of the stable interface.
    type: dict
    version_added: 1.3.0
  scripts:
    description: Launcher scripts to read, never run, for the GPU variables that they set.
    type: list
    elements: path
    default: []
  services:
    description: systemd services to judge, each with its own account, variables and restrictions, and the program that it starts.
    type: list
    elements: str
    default: []
  gather_subset:
    description:
      - Any of V(all), V(min), V(gpus), V(installs), V(driver), V(environment), V(access) and V(workloads). A leading
        C(!) leaves one out.
      - V(gpus) is always gathered. What was not gathered is null.
    type: list
    elements: str
    default: [all]
"""

EXAMPLES = r"""
- name: Gather the facts
  gpulab.rocm.rocm_facts:
    users: [ollama]
    workloads: [/srv/llama/llama-server]

- name: Show what is wrong
  ansible.builtin.debug:
    var: ansible_facts.rocm.findings

- name: Group the hosts by verdict
  ansible.builtin.group_by:
    key: gpu_{{ ansible_facts.rocm.verdict }}
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    rocm:
      description:
        - Null means not known, or not gathered. The manual's page C(docs/facts.md) has more on each key.
        - Keys that are not listed here are internal, and may change.
      type: dict
      contains:
        schema: {type: int, description: "The format's version."}
        root: {type: str, description: "The tree that was looked at."}
        subsets: {type: list, description: "The subsets that were gathered."}
        verdict: {type: str, description: "V(ready), V(degraded) (warnings), V(blocked) (errors) or V(no_gpu)."}
        basis: {type: str, description: "What the verdict rests on, V(tried) or V(predicted)."}
        findings:
          description: What is wrong, the likeliest cause first.
          type: list
          elements: dict
          contains:
            id: {type: str, description: "Its name in C(docs/reference/findings.md)."}
            severity: {type: str, description: "V(error), V(warning) or V(info)."}
            subject: {type: str, description: "What it is about."}
            subject_kind: {type: str, description: "V(gpu), V(workload), V(path), V(account) or V(software)."}
            message: {type: str, description: "What was seen."}
            fix: {type: str, description: "What to do, for a person."}
            fix_by: {type: str, description: "Who acts, V(user), V(hand), V(site) or V(inventory)."}
            fix_command: {type: str, description: "The fix's command, quoted for sh, if it has one."}
            follows_from: {type: str, description: "The id of the finding that is its cause, if there is one."}
        not_known: {type: list, description: "The keys that a crash of the collection has cost."}
        gpus:
          description: One for each physical card, in PCI order.
          type: list
          elements: dict
          contains:
            pci: {type: str, description: "Its address."}
            device_id: {type: str, description: "Its PCI device id."}
            name: {type: str, description: "The card's name."}
            chip: {type: str, description: "The chip's name, such as V(Navi 22)."}
            uuid: {type: str, description: "Its id for C(ROCR_VISIBLE_DEVICES)."}
            integrated: {type: bool, description: "Whether it is part of the processor."}
            driver: {type: str, description: "The kernel driver that holds it."}
            gfx: {type: str, description: "The target of its silicon, such as V(gfx1031)."}
            runs_as: {type: str, description: "The target that the runtime reports under the override in force."}
            kfd_nodes: {type: list, description: "Its compute nodes. A partitioned card has several."}
            render_nodes: {type: list, description: "Its render devices."}
            compute_units: {type: int, description: "Of the whole card."}
            vram_bytes: {type: int, description: "Its own memory."}
            gtt_bytes: {type: int, description: "The system memory that it may use."}
            compute: {type: bool, description: "Whether the roles set it up."}
            note: {type: str, description: "Why they do not."}
            route:
              description: How it gets code to run, such as V(native) or V(override). See C(docs/routes.md).
              type: str
            donor: {type: str, description: "The sibling target whose code it takes."}
            route_applied: {type: bool, description: "Whether the route is in place."}
            verdict: {type: str, description: "The card's own."}
            basis: {type: str, description: "Of that verdict."}
            container:
              description: The C(devices), C(group_ids), C(runtime_nodes) and C(environment) of a container that gets it alone.
              type: dict
            health:
              description: Its C(state), C(temperatures), fan, power, load, C(link) and memory errors.
              type: dict
            holders:
              description: The C(pid), C(account), C(program) and C(vram_bytes) of each process on it.
              type: list
            last_test: {type: dict, description: "The C(time), C(result) and C(gflops) of its last smoke test."}
        missing_gpus: {type: dict, description: "By its address, the target of each card that is gone."}
        installs:
          description: One for each real directory that holds ROCm.
          type: list
          elements: dict
          contains:
            path: {type: str, description: "The directory."}
            aliases: {type: list, description: "The links that end there."}
            version: {type: str, description: "ROCm's release."}
            package: {type: str, description: "The package that owns it."}
            layout: {type: str, description: "V(classic), V(therock), V(distro) or V(bundled)."}
            active: {type: bool, description: "Whether it is the one that programs get."}
            runtime_version: {type: str, description: "ROCr's release."}
            components: {type: dict, description: "Each library's file version."}
            compiler: {type: str, description: "The path of hipcc."}
            device_libs: {type: str, description: "The path of the device libraries."}
            cmake: {type: dict, description: "The path of each CMake package."}
            rocm_smi_bindings: {type: str, description: "The path of rocm-smi's Python bindings."}
            rocblas:
              description: Its C(library), C(kernel_targets), and C(tensile) with C(path) and C(targets). Null if absent.
              type: dict
            hipblaslt: {type: dict, description: "The same for hipBLASLt."}
        driver:
          description: The kernel's amdgpu.
          type: dict
          contains:
            loaded: {type: bool, description: "Whether it runs."}
            source: {type: str, description: "V(inbox) or V(dkms)."}
            version: {type: str, description: "Of a DKMS driver."}
            reboot_required: {type: bool, description: "Whether a setting or a driver awaits a reboot."}
            ppfeaturemask:
              description: Its C(live) and C(configured) values, and the files that it is C(set_in).
              type: dict
            options: {type: dict, description: "The other options by name, with the same keys."}
            boot: {type: dict, description: "Its C(loader) is the boot loader."}
        environment:
          description: Each setting of a GPU variable, with C(name), C(value), C(file), C(managed) and C(scope).
          type: list
        workloads:
          description: The programs that were listed or found, each with its C(path) and what M(gpulab.rocm.binary_info) returns.
          type: list
        homes_unsearched: {type: bool, description: "There are homes, and programs were not looked for in them."}
        services: {type: dict, description: "For each of O(services), whether it exists."}
        devices:
          description: The C(path), C(present), C(gid), C(group) and C(mode) of each device file.
          type: list
        users:
          description: For each of O(users), its C(name), whether it C(exists), and the devices C(denied) to it.
          type: list
        groups:
          description: For each of O(groups), its C(name), its C(gid), and the devices C(denied) to a member.
          type: list
        trials:
          description: The smoke test's latest trials, with C(kind), C(subject), C(account), C(time), C(result) and C(counts).
          type: list
        last_passed: {type: str, description: "When the smoke test last passed as a whole, in UTC."}
        recent_changes:
          description: What has changed since then, with C(what), C(before), C(after) and C(when).
          type: list
        incidents:
          description: The hangs and resets in the kernel's log, with C(pci), C(kind), C(began), C(outcome) and C(action).
          type: list
        kernel_log: {type: dict, description: "The C(sources) that were read for those, or C(why_not)."}
        windows:
          description: On Windows, the source of the list of GPUs (C(gpus_from)), and their C(gpu_order).
          type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._inspection import inspect_to_report
from ..module_utils._model.plain import decode
from ..module_utils._model.policy import Policy, WantedSdk
from ..module_utils._model.published import published
from ..module_utils._module import POLICY, NewModule, finish, names
from ..module_utils._probe.asked import Asked
from ..module_utils._probe.fs.host import Host

ARGUMENTS = {
    "root": {"type": "path", "default": "/"},
    "users": {"type": "list", "elements": "str"},
    "groups": {"type": "list", "elements": "str", "default": []},
    "workloads": {"type": "list", "elements": "str", "default": []},
    "environments": {"type": "list", "elements": "str", "default": []},
    "owners": {"type": "list", "elements": "str", "default": []},
    "testers": {"type": "list", "elements": "str", "default": []},
    "search_homes": {"type": "bool", "default": False},
    "search_breakable": {"type": "bool", "default": False},
    "named_sdk": {"type": "dict"},
    "scripts": {"type": "list", "elements": "path", "default": []},
    "services": {"type": "list", "elements": "str", "default": []},
    "gather_subset": {"type": "list", "elements": "str", "default": ["all"]},
    **POLICY,
}


def request(options: dict[str, Any]) -> Asked:
    return Asked(
        users=None if options["users"] is None else names(options["users"]),
        groups=names(options["groups"]),
        workloads=names(options["workloads"]),
        environments=names(options["environments"]),
        owners=names(options["owners"]),
        testers=names(options["testers"]),
        search_homes=options["search_homes"],
        search_breakable=options["search_breakable"],
        named_sdk=decode(WantedSdk, options["named_sdk"], "named_sdk") if options["named_sdk"] else None,
        scripts=names(options["scripts"]),
        services=names(options["services"]),
        subsets=names(options["gather_subset"]),
        policy=Policy(**{name: options[name] for name in POLICY}),
    )


def main(new_module: NewModule = AnsibleModule) -> None:
    module = new_module(argument_spec=ARGUMENTS, supports_check_mode=True)

    def gather() -> dict[str, object]:
        facts = inspect_to_report(Host(module.params["root"]), request(module.params))
        return {"ansible_facts": {"rocm": published(facts)}}

    finish(module, gather)


if __name__ == "__main__":
    main()
