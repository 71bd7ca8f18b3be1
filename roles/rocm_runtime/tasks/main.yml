---
- name: Manage the environment
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  block:
    - name: Decide each GPU's environment
      gpulab.rocm.plan:
        part: runtime
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_runtime

    - name: Serve logins, services, jobs and containers
      gpulab.rocm.runtime_environment:
        wanted: "{{ __rocm_runtime.plan.arguments }}"
      when: __rocm_runtime.plan.arguments is not none
      register: __rocm_runtime_environment

    - name: Gather the facts again
      gpulab.rocm.plan:
      when: __rocm_runtime_environment is changed and not ansible_check_mode
