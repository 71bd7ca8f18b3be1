---
- name: Manage the environment
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  block:
    - name: Decide each GPU's environment
      gpulab.rocm.plan:
        part: runtime
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_runtime

    - name: Carry that out
      ansible.builtin.import_tasks: carry_out.yml
      vars:
        __rocm_runtime_plan: "{{ __rocm_runtime.plan }}"

    - name: Gather the facts again, and say what is left to do
      gpulab.rocm.plan:
        part: remaining
        gather: "{{ __rocm_runtime_has_changed }}"
      vars:
        __rocm_runtime_has_changed: "{{ __rocm_runtime_environment is changed and not ansible_check_mode }}"
      when: __rocm_runtime_has_changed or not __rocm_share_facts | default(false)
