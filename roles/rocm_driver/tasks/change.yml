---
- name: Add or remove AMD's DKMS driver
  ansible.builtin.include_role:
    name: gpulab.rocm.rocm_common
    tasks_from: packages
  vars:
    __rocm_packages: "{{ __rocm_driver.plan.packages }}"
  when: __rocm_driver.plan.package_work

- name: Configure ppfeaturemask
  gpulab.rocm.step:
    module: gpulab.rocm.ppfeaturemask
    arguments: "{{ __rocm_driver.plan.mask }}"
  when: __rocm_driver.plan.mask is not none
  register: __rocm_driver_mask

- name: Configure the APU's memory
  gpulab.rocm.step:
    module: gpulab.rocm.ttm_limit
    arguments: "{{ __rocm_driver.plan.ttm }}"
  when: __rocm_driver.plan.ttm is not none
  register: __rocm_driver_ttm

- name: Gather the facts again
  gpulab.rocm.plan:
    after:
      - __rocm_common_recorded
      - __rocm_driver_mask
      - __rocm_driver_ttm
