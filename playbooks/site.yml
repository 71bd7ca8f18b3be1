---
# The first task checks every role's variables, so the roles' own checks are turned off.
# The defaults are for --skip-tags always, under which each role gathers for itself.
- name: Make ROCm work on every GPU
  hosts: "{{ lookup('gpulab.rocm.hosts') }}"
  serial: "{{ rocm_serial | default(0) }}"
  gather_facts: false
  vars:
    __rocm_share_facts: true
    __rocm_previews: "{{ __rocm_run.plan.previews | default({}) }}"
  tasks:
    - name: Work on each host, and keep a failure for the report
      block:
        - name: Gather the facts, and find the roles that have work
          gpulab.rocm.plan:
            part: site
          become: "{{ lookup('gpulab.rocm.become', true) }}"
          register: __rocm_run
          tags: [always]

        - name: Refuse bad settings before any change
          ansible.builtin.fail:
            msg: "{{ __rocm_run.plan.refusal }}"
          when: __rocm_run.plan.refusal is not none
          tags: [always]

        - name: Install the SDK
          ansible.builtin.include_role:
            name: gpulab.rocm.rocm_sdk
            tasks_from: "{{ 'preview' if 'sdk' in __rocm_previews else 'main' }}"
            rolespec_validate: false
            apply:
              tags: [rocm_sdk]
          when: "'sdk' not in __rocm_run.plan.converged | default([])"
          tags: [rocm_sdk]

        - name: Export whether a reboot is due already
          ansible.builtin.set_fact:
            rocm_driver_reboot_required: "{{ ansible_facts.rocm.driver.reboot_required | default(false) }}"
          tags: [rocm_driver]

        - name: Configure the driver
          ansible.builtin.include_role:
            name: gpulab.rocm.rocm_driver
            rolespec_validate: false
            apply:
              tags: [rocm_driver]
          when: "'driver' not in __rocm_run.plan.converged | default([])"
          tags: [rocm_driver]

        - name: Set up the Python environments
          ansible.builtin.include_role:
            name: gpulab.rocm.rocm_python
            rolespec_validate: false
            apply:
              tags: [rocm_python]
          when: "'python' not in __rocm_run.plan.converged | default([])"
          tags: [rocm_python]

        - name: Add missing Tensile files
          ansible.builtin.include_role:
            name: gpulab.rocm.rocm_tensile
            tasks_from: "{{ 'preview' if 'tensile' in __rocm_previews else 'main' }}"
            rolespec_validate: false
            apply:
              tags: [rocm_tensile]
          when: "'tensile' not in __rocm_run.plan.converged | default([])"
          tags: [rocm_tensile]

        - name: Set up users and the environment
          ansible.builtin.include_role:
            name: gpulab.rocm.rocm_runtime
            tasks_from: "{{ 'preview' if 'runtime' in __rocm_previews else 'main' }}"
            rolespec_validate: false
            apply:
              tags: [rocm_runtime]
          when: "'runtime' not in __rocm_run.plan.converged | default([])"
          tags: [rocm_runtime]

        - name: Prove that it works
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_smoke_test
            rolespec_validate: false
          tags: [rocm_smoke_test]

      rescue:
        - name: Keep the failure for the report
          gpulab.rocm.plan:
            part: failure
          register: __rocm_run
          tags: [always]

- name: Report
  ansible.builtin.import_playbook: report.yml
