---
- name: Examine every host, and change nothing
  hosts: "{{ lookup('gpulab.rocm.hosts') }}"
  serial: "{{ rocm_serial | default(0) }}"
  gather_facts: false
  vars:
    __rocm_share_facts: true
  tasks:
    - name: Work on each host, and keep a failure for the report
      block:
        - name: Check the variables and gather the facts
          gpulab.rocm.plan:
          become: "{{ lookup('gpulab.rocm.become', omit) }}"
          register: __rocm_run
          tags: [always]

      rescue:
        - name: Keep the failure for the report
          gpulab.rocm.plan:
            part: failure
          register: __rocm_run
          tags: [always]

- name: Report
  ansible.builtin.import_playbook: report.yml
