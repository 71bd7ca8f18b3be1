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
        state: "{{ __rocm_runtime.plan.arguments.state | default(omit) }}"
        variables: "{{ __rocm_runtime.plan.arguments.variables | default(omit) }}"
        path: "{{ __rocm_runtime.plan.arguments.path | default(omit) }}"
        library_paths: "{{ __rocm_runtime.plan.arguments.library_paths | default(omit) }}"
        users: "{{ __rocm_runtime.plan.arguments.users | default(omit) }}"
        groups: "{{ __rocm_runtime.plan.arguments.groups | default(omit) }}"
        services: "{{ __rocm_runtime.plan.arguments.services | default(omit) }}"
        restart_services: "{{ __rocm_runtime.plan.arguments.restart_services | default(omit) }}"
        cards: "{{ __rocm_runtime.plan.arguments.cards | default(omit) }}"
        withheld: "{{ __rocm_runtime.plan.arguments.withheld | default(omit) }}"
        service_variables: "{{ __rocm_runtime.plan.arguments.service_variables | default(omit) }}"
        builds: "{{ __rocm_runtime.plan.arguments.builds | default(omit) }}"
        held_back: "{{ __rocm_runtime.plan.arguments.held_back | default(omit) }}"
        held_for: "{{ __rocm_runtime.plan.arguments.held_for | default(omit) }}"
        admit: "{{ __rocm_runtime.plan.arguments.admit | default(omit) }}"
        exclusive: "{{ __rocm_runtime.plan.arguments.exclusive | default(omit) }}"
        choices: "{{ __rocm_runtime.plan.arguments.choices | default(omit) }}"
        command: "{{ __rocm_runtime.plan.arguments.command | default(omit) }}"
        slurm: "{{ __rocm_runtime.plan.arguments.slurm | default(omit) }}"
        gres_lines: "{{ __rocm_runtime.plan.arguments.gres_lines | default(omit) }}"
        cdi: "{{ __rocm_runtime.plan.arguments.cdi | default(omit) }}"
        cdi_devices: "{{ __rocm_runtime.plan.arguments.cdi_devices | default(omit) }}"
      when: __rocm_runtime.plan.arguments is not none
      register: __rocm_runtime_environment

    - name: Gather the facts again
      gpulab.rocm.plan:
      when: __rocm_runtime_environment is changed and not ansible_check_mode
