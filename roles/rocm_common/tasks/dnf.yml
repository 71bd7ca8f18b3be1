---
- name: Remove packages
  gpulab.rocm.step:
    module: ansible.builtin.dnf
    arguments:
      name: "{{ __rocm_common_taken.remove }}"
      state: absent
  when: __rocm_common_taken.remove | length > 0

- name: Install packages
  gpulab.rocm.step:
    module: ansible.builtin.dnf
    arguments:
      name: "{{ __rocm_common_install + __rocm_common_taken.files }}"
      install_weak_deps: false
      allow_downgrade: "{{ __rocm_common_taken.files | length > 0 }}"
  when: (__rocm_common_install + __rocm_common_taken.files) | length > 0
