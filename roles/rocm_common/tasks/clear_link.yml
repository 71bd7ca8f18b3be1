---
- name: Remove the classic /opt/rocm link
  gpulab.rocm.sdk_link:
    state: cleared
  when: __rocm_packages.clear_link
