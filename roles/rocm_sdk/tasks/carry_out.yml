---
# Carries out __rocm_sdk_plan: the role's own, or that of a step of an upgrade.
- name: See to the holds
  ansible.builtin.import_tasks: holds.yml
  vars:
    __rocm_sdk_holds: "{{ __rocm_sdk_plan.holds }}"

- name: Add and remove packages, and choose what /opt/rocm leads to
  ansible.builtin.include_role:
    name: gpulab.rocm.rocm_common
    tasks_from: packages
  vars:
    __rocm_packages: "{{ __rocm_sdk_plan.packages | combine({'sdk_hold': __rocm_sdk_plan.holds.sdk}) }}"
  when: __rocm_sdk_plan.packages.has_steps

- name: See to local packages, the link and the record
  ansible.builtin.include_tasks: afterwards.yml
  when: __rocm_sdk_plan.has_last_steps

- name: Gather the facts again
  gpulab.rocm.plan:
  when: __rocm_sdk_plan.work and not ansible_check_mode
