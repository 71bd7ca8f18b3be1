---
- name: Remove packages
  gpulab.rocm.step:
    module: ansible.builtin.apt
    arguments:
      name: "{{ __rocm_common_taken.remove }}"
      state: absent
      purge: true
      lock_timeout: 600
  when: __rocm_common_taken.remove | length > 0

- name: Install packages
  gpulab.rocm.step:
    module: ansible.builtin.apt
    arguments:
      name: "{{ __rocm_common_install }}"
      install_recommends: false
      fail_on_autoremove: true
      lock_timeout: 600
  when: __rocm_common_install | length > 0

- name: Install package files
  gpulab.rocm.step:
    module: ansible.builtin.apt
    arguments:
      deb: "{{ __rocm_common_taken.files | join(',') }}"
      install_recommends: false
      allow_downgrade: true
      lock_timeout: 600
  when: __rocm_common_taken.files | length > 0
