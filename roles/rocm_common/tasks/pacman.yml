---
- name: Remove packages
  gpulab.rocm.step:
    module: community.general.pacman
    arguments:
      name: "{{ __rocm_common_taken.remove }}"
      state: absent
  when: __rocm_common_taken.remove | length > 0

# The databases are not refreshed: on Arch, installing from newer ones without upgrading everything breaks the system.
- name: Install packages
  gpulab.rocm.step:
    module: community.general.pacman
    arguments:
      name: "{{ __rocm_common_install }}"
  when: __rocm_common_install | length > 0
