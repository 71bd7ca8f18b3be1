---
- name: Remove what gpulab.rocm added; the SDK and Python environments only on request
  hosts: "{{ lookup('gpulab.rocm.hosts') }}"
  serial: "{{ rocm_serial | default(0) }}"
  gather_facts: false
  tasks:
    - name: Work on each host, and keep a failure for the end
      block:
        - name: Check the variables, and that no earlier batch stops this one
          gpulab.rocm.plan:
            part: uninstall
          become: "{{ lookup('gpulab.rocm.become', true) }}"
          register: __rocm_run
          tags: [always]

        - name: Remove the smoke test's builds
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_smoke_test
          vars:
            rocm_smoke_test_state: absent
            __rocm_share_facts: true
          tags: [rocm_smoke_test]

        - name: Remove the variables and group memberships
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_runtime
          vars:
            rocm_runtime_state: absent
          tags: [rocm_runtime]

        - name: Remove the added Tensile files
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_tensile
          vars:
            rocm_tensile_state: absent
          tags: [rocm_tensile]

        - name: Delete the Python environments that were made, on request
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_python
          when: rocm_python_state == 'absent'
          tags: [rocm_python]

        - name: Remove the driver's settings
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_driver
          vars:
            rocm_driver_state: absent
          tags: [rocm_driver]

        - name: Remove the SDK, on request
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_sdk
          when: rocm_sdk_state == 'absent'
          tags: [rocm_sdk]

        - name: Release our holds on an SDK that stays
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_sdk
            tasks_from: holds
          vars:
            __rocm_sdk_holds: "{{ __rocm_run.plan.holds }}"
          when: rocm_sdk_state != 'absent' and __rocm_run.plan.holds is defined
          tags: [rocm_sdk]

        - name: Forget an SDK that stays and is not ours
          ansible.builtin.import_role:
            name: gpulab.rocm.rocm_sdk
            tasks_from: forget
          when: rocm_sdk_state != 'absent' and __rocm_run.plan.forgets_sdk | default(false)
          tags: [rocm_sdk]

        - name: Remove what a killed run left half made
          gpulab.rocm.sweep:
          become: "{{ lookup('gpulab.rocm.become', true) }}"
          tags: [always]

        - name: See what is left
          gpulab.rocm.plan:
          become: "{{ lookup('gpulab.rocm.become', true) }}"
          when: not ansible_check_mode
          tags: [always]

      rescue:
        - name: Keep the failure for the end
          gpulab.rocm.plan:
            part: failure
          register: __rocm_run
          tags: [always]

- name: Say what was removed and what was kept
  ansible.builtin.import_playbook: report.yml
  vars:
    __rocm_uninstalling: true
