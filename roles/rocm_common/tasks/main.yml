---
- name: Check the variables and gather the facts
  gpulab.rocm.plan:
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  register: __rocm_run
