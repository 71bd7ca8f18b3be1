---
- name: Ask the package manager, and fetch the packages
  gpulab.rocm.sdk_fetch:
    manager: "{{ __rocm_packages.manager }}"
    candidates: "{{ __rocm_packages.candidates }}"
    neighbours: "{{ __rocm_packages.neighbours }}"
  when: __rocm_packages.candidates | length > 0 and not __rocm_packages.builds_driver
  register: __rocm_packages_fetched  # noqa: var-naming[no-role-prefix]
