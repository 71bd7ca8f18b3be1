---
# Carries out __rocm_packages, one transaction of a plan. The repository comes first, so that a wrong key or a
# dead mirror stops the host before anything is removed.
- name: Add the repository
  gpulab.rocm.sdk_repository: "{{ __rocm_packages.repository }}"  # noqa: args[module]
  when: __rocm_packages.repository is not none
  register: __rocm_common_repository

- name: Note what is installed
  gpulab.rocm.sdk_record:
    step: begin
    owner: "{{ __rocm_packages.owner }}"
    manager: "{{ __rocm_packages.manager }}"
    removing: "{{ __rocm_packages.remove }}"
    installing: "{{ __rocm_packages.install + __rocm_packages.files }}"
  when: __rocm_packages.work

# In check mode the repository and the package lists need not exist yet, so the step above shows the plan.
- name: Run the package manager
  ansible.builtin.include_tasks: "{{ __rocm_packages.manager }}.yml"
  when: __rocm_packages.work and not ansible_check_mode

- name: Record what was added
  gpulab.rocm.sdk_record:
    step: finish
    owner: "{{ __rocm_packages.owner }}"
    manager: "{{ __rocm_packages.manager }}"
  when: __rocm_packages.work and not ansible_check_mode
  register: __rocm_common_recorded

- name: Remove repositories that are no longer used
  gpulab.rocm.sdk_repository:
    name: "{{ item }}"
    state: absent
  loop: "{{ __rocm_packages.drop_repositories }}"
  register: __rocm_common_dropped
