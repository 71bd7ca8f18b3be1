---
# What packages.yml does in check mode with a transaction that only installs.
- name: Ask the package manager
  ansible.builtin.import_tasks: fetch.yml

- name: Show the transaction that it took
  ansible.builtin.import_tasks: begin.yml
  vars:
    __rocm_common_taken: "{{ ([__rocm_packages] + __rocm_packages.fallbacks)[__rocm_packages_fetched.chosen | default(0)] }}"
    __rocm_common_install: "{{ __rocm_common_taken.install + __rocm_packages_fetched.extras | default([]) }}"
  when: __rocm_packages_fetched.deferred is undefined
