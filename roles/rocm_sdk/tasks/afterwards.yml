---
# Few runs need these, and each task that is skipped costs the output three lines.
- name: Record the extra releases
  gpulab.rocm.sdk_record:
    step: extras
    owner: sdk
    manager: "{{ __rocm_sdk_plan.packages.manager }}"
    versions: "{{ __rocm_sdk_plan.extra_versions }}"
  when: __rocm_sdk_plan.extra_versions is not none

- name: Install local packages
  ansible.builtin.include_tasks: local_packages.yml
  when:
    - __rocm_sdk_plan.local_packages | length > 0
    - not (__rocm_sdk_plan.packages.has_steps and __rocm_packages_fetched.deferred is defined)

- name: Put /opt/rocm back as it was
  gpulab.rocm.sdk_link:
    state: restored
  when: __rocm_sdk_plan.restore_link

- name: Forget an upgrade of which nothing is left
  gpulab.rocm.sdk_upgrade:
    step: finish
  when: __rocm_sdk_plan.forgets_upgrade
