---
- name: Manage the driver
  become: "{{ rocm_become | default(true) }}"
  block:
    - name: Decide the driver's settings
      gpulab.rocm.plan:
        part: driver
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_driver

    - name: Change the driver
      ansible.builtin.include_tasks: change.yml
      when: __rocm_driver.plan.work

    - name: Export whether a reboot is due
      ansible.builtin.set_fact:
        rocm_driver_reboot_required: >-
          {{ ansible_facts.rocm.driver.reboot_required
             or (__rocm_driver.plan.work and (__rocm_driver_mask.reboot_required | default(false)
                                              or __rocm_driver_ttm.reboot_required | default(false)
                                              or (__rocm_driver.plan.packages.install + __rocm_driver.plan.packages.remove) | length > 0)) }}

    - name: Reboot, with consent
      ansible.builtin.include_tasks: reboot.yml
      when: rocm_driver_reboot_required and __rocm_driver.plan.reboot
