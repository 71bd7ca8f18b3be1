---
- name: Forget an earlier play's failure
  ansible.builtin.set_fact:
    __rocm_failure: null
  when: __rocm_failure is defined

- name: Check the variables and gather the facts
  gpulab.rocm.plan:
  register: __rocm_gathered
