---
- name: Uninstall
  ansible.builtin.import_playbook: gpulab.rocm.uninstall
