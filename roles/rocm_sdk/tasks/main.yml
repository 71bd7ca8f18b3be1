---
- name: Manage the SDK
  become: "{{ rocm_become | default(true) }}"
  block:
    - name: Choose the SDK's source and packages
      gpulab.rocm.plan:
        part: sdk
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_sdk

    - name: Change the SDK
      ansible.builtin.include_tasks: change.yml
      when: __rocm_sdk.plan.work
