---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the hosts
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, up]
      changed_when: true
