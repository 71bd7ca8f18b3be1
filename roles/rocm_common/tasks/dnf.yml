---
- name: Remove packages
  gpulab.rocm.step:
    module: ansible.builtin.dnf
    arguments:
      name: "{{ __rocm_packages.remove }}"
      state: absent
  when: __rocm_packages.remove | length > 0

- name: Clear the way for TheRock
  ansible.builtin.import_tasks: clear_link.yml

- name: Install packages
  gpulab.rocm.step:
    module: ansible.builtin.dnf
    arguments:
      name: "{{ __rocm_packages.install + __rocm_packages.files }}"
      install_weak_deps: false
      allow_downgrade: "{{ __rocm_packages.files | length > 0 }}"
  when: (__rocm_packages.install + __rocm_packages.files) | length > 0
