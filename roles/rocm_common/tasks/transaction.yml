---
- name: Begin the transaction
  ansible.builtin.import_tasks: begin.yml

- name: Change the packages, unless a running job defers that
  when: __rocm_common_begun.deferred is undefined
  block:
    # In check mode the repository and the package lists need not exist yet, so the step above shows the plan.
    - name: Change them, and record that
      ansible.builtin.include_tasks: change.yml
      when: __rocm_common_taken.work and not ansible_check_mode

    - name: Remove repositories that are no longer used
      gpulab.rocm.sdk_repository:
        name: "{{ item }}"
        state: absent
      loop: "{{ __rocm_common_taken.drop_repositories + __rocm_common_taken.borrowed }}"
      loop_control:
        break_when: __rocm_common_dropped is failed
      register: __rocm_common_dropped

    - name: Choose what /opt/rocm leads to
      gpulab.rocm.sdk_link:
        target: "{{ __rocm_common_taken.link }}"
      when: __rocm_common_taken.link is not none
