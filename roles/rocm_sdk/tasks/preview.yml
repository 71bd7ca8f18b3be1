---
# For site in check mode, which has made the plan already.
- name: Show the packages to install
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  ansible.builtin.import_role:
    name: gpulab.rocm.rocm_common
    tasks_from: preview
    public: false
  vars:
    __rocm_packages: "{{ __rocm_previews.sdk }}"
