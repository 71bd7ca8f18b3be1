---
- name: Manage the SDK
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  block:
    - name: Choose the SDK's source and packages
      gpulab.rocm.plan:
        part: sdk
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_sdk

    - name: Carry that out
      ansible.builtin.import_tasks: carry_out.yml
      vars:
        __rocm_sdk_plan: "{{ __rocm_sdk.plan }}"

    - name: Say what is left to do
      gpulab.rocm.plan:
        part: remaining
        gather: false
      when: not __rocm_share_facts | default(false)
