---
- name: Release the holds on local packages
  gpulab.rocm.step:
    module: gpulab.rocm.sdk_hold
    arguments:
      manager: "{{ __rocm_sdk.plan.packages.manager }}"
  when: __rocm_sdk.plan.holds and not __rocm_sdk.plan.local_packages
  register: __rocm_sdk_released

- name: Add and remove packages
  ansible.builtin.import_role:
    name: gpulab.rocm.rocm_common
    tasks_from: packages
  vars:
    __rocm_packages: "{{ __rocm_sdk.plan.packages }}"

- name: Install local packages
  ansible.builtin.include_tasks: local_packages.yml
  when: __rocm_sdk.plan.local_packages | length > 0

- name: Choose what /opt/rocm leads to
  gpulab.rocm.step:
    module: gpulab.rocm.sdk_link
    arguments:
      target: "{{ __rocm_sdk.plan.link or omit }}"
      state: "{{ 'restored' if __rocm_sdk.plan.restore_link else 'present' }}"
  when: __rocm_sdk.plan.link is not none or __rocm_sdk.plan.restore_link
  register: __rocm_sdk_link

- name: Gather the facts again
  gpulab.rocm.plan:
    after:
      - __rocm_sdk_released
      - __rocm_common_repository
      - __rocm_common_recorded
      - __rocm_common_dropped
      - __rocm_sdk_held
      - __rocm_sdk_link
