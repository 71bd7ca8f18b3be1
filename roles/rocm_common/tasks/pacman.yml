---
- name: Remove packages
  community.general.pacman:
    name: "{{ __rocm_packages.remove }}"
    state: absent
  when: __rocm_packages.remove | length > 0

# The databases are not refreshed: on Arch, installing from newer ones without upgrading everything breaks the system.
- name: Install packages
  community.general.pacman:
    name: "{{ __rocm_packages.install }}"
  when: __rocm_packages.install | length > 0
