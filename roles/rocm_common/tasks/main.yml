---
- name: Check the variables and gather the facts
  gpulab.rocm.plan:
  become: "{{ rocm_become }}"
  register: __rocm_run
