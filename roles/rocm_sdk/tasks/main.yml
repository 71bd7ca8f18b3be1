---
- name: Manage the SDK
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  block:
    - name: Choose the SDK's source and packages
      gpulab.rocm.plan:
        part: sdk
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_sdk

    - name: Release the holds on local packages
      gpulab.rocm.sdk_hold:
        manager: "{{ __rocm_sdk.plan.packages.manager }}"
      when: __rocm_sdk.plan.release_holds

    - name: Add and remove packages, and choose what /opt/rocm leads to
      ansible.builtin.include_role:
        name: gpulab.rocm.rocm_common
        tasks_from: packages
      vars:
        __rocm_packages: "{{ __rocm_sdk.plan.packages }}"
      when: __rocm_sdk.plan.packages.has_steps

    - name: Install local packages
      ansible.builtin.include_tasks: local_packages.yml
      when:
        - __rocm_sdk.plan.local_packages | length > 0
        - not (__rocm_sdk.plan.packages.has_steps and __rocm_packages_fetched.deferred is defined)

    - name: Put /opt/rocm back as it was
      gpulab.rocm.sdk_link:
        state: restored
      when: __rocm_sdk.plan.restore_link

    - name: Gather the facts again
      gpulab.rocm.plan:
      when: __rocm_sdk.plan.work and not ansible_check_mode
