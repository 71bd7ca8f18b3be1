---
- name: Run the package manager
  ansible.builtin.include_tasks: "{{ __rocm_common_taken.manager }}.yml"
  when: not __rocm_common_taken.is_migration

- name: Remove the old packages and install the new, in one step
  gpulab.rocm.sdk_migrate:
    manager: "{{ __rocm_common_taken.manager }}"
    removing: "{{ __rocm_common_taken.remove }}"
    installing: "{{ __rocm_common_install }}"
    clear_link: "{{ __rocm_common_taken.clear_link }}"
    link: "{{ __rocm_common_taken.link }}"
  when: __rocm_common_taken.is_migration

- name: Put back the links that a removal took from TheRock
  gpulab.rocm.sdk_link:
    state: mended
  when: __rocm_common_taken.mend_links

- name: Record what was added
  gpulab.rocm.sdk_record:
    step: finish
    owner: "{{ __rocm_common_taken.owner }}"
    manager: "{{ __rocm_common_taken.manager }}"
