---
- name: Configure logins, services, jobs and containers
  gpulab.rocm.runtime_environment:
    wanted: "{{ __rocm_runtime_plan.arguments }}"
  when: __rocm_runtime_plan.arguments is not none
  register: __rocm_runtime_environment
