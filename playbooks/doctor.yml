---
- name: Examine every host, and change nothing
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
          become: "{{ rocm_become | default(false) }}"
          tags: [always]

      rescue:
        - name: Go on to the report
          ansible.builtin.import_tasks: tasks/remember_failure.yml

- name: Report
  ansible.builtin.import_playbook: report.yml
