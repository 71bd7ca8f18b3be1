---
- name: Manage the environment
  become: "{{ rocm_become | default(true) }}"
  block:
    - name: Decide each GPU's environment
      gpulab.rocm.plan:
        part: runtime
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_runtime

    - name: Set the variables and groups
      gpulab.rocm.step:
        module: gpulab.rocm.runtime_environment
        arguments: "{{ __rocm_runtime.plan.arguments }}"
      when: __rocm_runtime.plan.arguments is not none
      register: __rocm_runtime_environment

    - name: Gather the facts again
      gpulab.rocm.plan:
        after: [__rocm_runtime_environment]
