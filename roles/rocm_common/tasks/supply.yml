---
# Asking comes first, so that a wrong key, a dead mirror or a missing package stops the host before any
# package changes.
- name: Get the package manager working
  ansible.builtin.include_tasks: repair.yml
  when: __rocm_packages.undoes_driver or __rocm_packages.giving_way | length > 0

- name: Keep the repositories in order
  gpulab.rocm.sdk_repository:
    name: "{{ item.name }}"
    manager: "{{ item.manager }}"
    url: "{{ item.url }}"
    key_url: "{{ item.key_url }}"
    fingerprints: "{{ item.fingerprints }}"
    suite: "{{ item.suite | default(omit) }}"
    pin: "{{ item.pin | default(omit) }}"
    login: "{{ item.login | default(omit) }}"
    refresh: "{{ __rocm_packages.install | length > 0 }}"
  loop: "{{ __rocm_packages.repositories_to_keep }}"
  loop_control:
    label: "{{ item.name }}"
    break_when: __rocm_common_kept is failed
  register: __rocm_common_kept

- name: Refresh the package lists
  gpulab.rocm.step:
    module: ansible.builtin.apt
    arguments:
      update_cache: true
      update_cache_retries: 2
  when: __rocm_packages.manager == 'apt' and __rocm_packages.install | length > 0 and not ansible_check_mode

- name: Build AMD's driver, or go back to the one that was there
  gpulab.rocm.sdk_driver:
    step: install
    manager: "{{ __rocm_packages.manager }}"
    candidates: "{{ __rocm_packages.candidates }}"
  when: __rocm_packages.builds_driver

- name: Ask and fetch
  ansible.builtin.import_tasks: fetch.yml

- name: Go on, unless a running job defers the install
  when: __rocm_packages_fetched.deferred is undefined and not __rocm_packages.builds_driver
  vars:
    __rocm_common_chosen: "{{ ([__rocm_packages] + __rocm_packages.fallbacks)[__rocm_packages_fetched.chosen | default(0)] }}"
  block:
    - name: Carry out the transaction that was taken
      ansible.builtin.import_tasks: transaction.yml
      vars:
        __rocm_common_taken: "{{ __rocm_common_chosen }}"
        __rocm_common_install: "{{ __rocm_common_chosen.install + __rocm_packages_fetched.extras | default([]) }}"

    - name: Remove the other releases
      ansible.builtin.include_tasks: transaction.yml
      vars:
        __rocm_common_taken: "{{ __rocm_common_chosen.afterwards }}"
        __rocm_common_install: []
      when: __rocm_common_chosen.afterwards is not none and __rocm_common_begun.deferred is undefined
