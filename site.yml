---
- name: Make ROCm work
  ansible.builtin.import_playbook: playbooks/site.yml
