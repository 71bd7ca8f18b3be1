---
# For uninstall, where the SDK stays and none of its packages is ours.
- name: Forget the extra releases, and leave the general packages to apt autoremove
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  gpulab.rocm.sdk_record:
    step: forget
    owner: sdk
    manager: "{{ __rocm_run.plan.holds.manager }}"
