---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down]
      changed_when: true
