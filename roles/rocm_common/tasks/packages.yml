---
# Carries out __rocm_packages, one transaction of a plan. The repository and the download come first, so that a
# wrong key, a dead mirror or a missing package stops the host before anything is removed.
- name: Add the repository
  gpulab.rocm.step:
    module: gpulab.rocm.sdk_repository
    arguments:
      name: "{{ __rocm_packages.repository.name }}"
      manager: "{{ __rocm_packages.repository.manager }}"
      url: "{{ __rocm_packages.repository.url }}"
      key_url: "{{ __rocm_packages.repository.key_url }}"
      fingerprints: "{{ __rocm_packages.repository.fingerprints }}"
      suite: "{{ __rocm_packages.repository.suite | default(omit) }}"
      pin: "{{ __rocm_packages.repository.pin | default(omit) }}"
      login: "{{ __rocm_packages.repository.login | default(omit) }}"
      refresh: "{{ __rocm_packages.install | length > 0 }}"
  when: __rocm_packages.repository is not none

- name: Refresh the package lists
  gpulab.rocm.step:
    module: ansible.builtin.apt
    arguments:
      update_cache: true
      update_cache_retries: 2
  when: __rocm_packages.manager == 'apt' and __rocm_packages.install | length > 0 and not ansible_check_mode

- name: Fetch the new packages before the old ones go
  gpulab.rocm.step:
    module: gpulab.rocm.sdk_fetch
    arguments:
      manager: "{{ __rocm_packages.manager }}"
      installing: "{{ __rocm_packages.install }}"
      removing: "{{ __rocm_packages.remove }}"
      new_repository: "{{ __rocm_packages.new_repository }}"
  when: __rocm_packages.remove | length > 0 and __rocm_packages.install | length > 0 and not ansible_check_mode

- name: Note what is installed
  gpulab.rocm.step:
    module: gpulab.rocm.sdk_record
    arguments:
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
  gpulab.rocm.step:
    module: gpulab.rocm.sdk_record
    arguments:
      step: finish
      owner: "{{ __rocm_packages.owner }}"
      manager: "{{ __rocm_packages.manager }}"
  when: __rocm_packages.work and not ansible_check_mode

- name: Remove repositories that are no longer used
  gpulab.rocm.step:
    module: gpulab.rocm.sdk_repository
    arguments:
      name: "{{ item }}"
      state: absent
  loop: "{{ __rocm_packages.drop_repositories }}"
  loop_control:
    break_when: __rocm_common_dropped is failed
  register: __rocm_common_dropped
