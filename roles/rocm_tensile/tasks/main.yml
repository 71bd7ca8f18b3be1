---
- name: Manage the added Tensile files
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  block:
    - name: Decide which Tensile files are needed
      gpulab.rocm.plan:
        part: tensile
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_tensile

    - name: Carry that out
      ansible.builtin.import_tasks: carry_out.yml
      vars:
        __rocm_tensile_plan: "{{ __rocm_tensile.plan }}"

    - name: Gather the facts again, and say what is left to do
      gpulab.rocm.plan:
        part: remaining
        gather: "{{ __rocm_tensile_has_changed }}"
      vars:
        __rocm_tensile_has_changed: "{{ __rocm_tensile_folders is changed and not ansible_check_mode }}"
      when: __rocm_tensile_has_changed or not __rocm_share_facts | default(false)
