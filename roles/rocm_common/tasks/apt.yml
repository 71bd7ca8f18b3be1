---
- name: Refresh the package lists
  ansible.builtin.apt:
    update_cache: true
    update_cache_retries: 2
  when: __rocm_packages.install | length > 0

- name: Remove packages
  ansible.builtin.apt:
    name: "{{ __rocm_packages.remove }}"
    state: absent
    purge: true
    lock_timeout: 600
  when: __rocm_packages.remove | length > 0

- name: Clear the way for TheRock
  ansible.builtin.import_tasks: clear_link.yml

- name: Install packages
  ansible.builtin.apt:
    name: "{{ __rocm_packages.install }}"
    install_recommends: false
    fail_on_autoremove: true
    lock_timeout: 600
  when: __rocm_packages.install | length > 0

- name: Install package files
  ansible.builtin.apt:
    deb: "{{ __rocm_packages.files | join(',') }}"
    install_recommends: false
    allow_downgrade: true
    lock_timeout: 600
  when: __rocm_packages.files | length > 0
