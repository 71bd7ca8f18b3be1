---
# The first task checks every role's variables, so the roles' own checks are turned off.
- name: Make ROCm work on every GPU
  hosts: all
  serial: "{{ rocm_serial | default(0) }}"
  gather_facts: false
  vars:
    __rocm_share_facts: true
  tasks:
    - name: Work on each host, and keep a failure for the report
      block:
        - name: Gather the facts
          ansible.builtin.import_tasks: tasks/gather.yml
          become: "{{ rocm_become | default(true) }}"
          tags: [always]

        - name: Refuse bad settings before any change
          gpulab.rocm.plan:
            part: preflight
            gather: false
          tags: [always]

        - name: Install the SDK
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_sdk
            rolespec_validate: false
          tags: [rocm_sdk, sdk]

        - name: Configure the driver
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_driver
            rolespec_validate: false
          tags: [rocm_driver, driver]

        - name: Add missing Tensile files
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_tensile
            rolespec_validate: false
          tags: [rocm_tensile, tensile]

        - name: Set up users and the environment
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_runtime
            rolespec_validate: false
          tags: [rocm_runtime, runtime]

        - name: Prove that it works
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_smoke_test
            rolespec_validate: false
          tags: [rocm_smoke_test, smoke_test]

      rescue:
        - name: Go on to the report
          ansible.builtin.import_tasks: tasks/remember_failure.yml

- name: Report
  ansible.builtin.import_playbook: report.yml
