---
# For site in check mode, which has made the plan already.
- name: Show the changes
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  ansible.builtin.import_tasks: carry_out.yml
  vars:
    __rocm_runtime_plan: "{{ __rocm_previews.runtime }}"
