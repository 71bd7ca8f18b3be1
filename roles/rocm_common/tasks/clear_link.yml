---
- name: Remove the classic /opt/rocm link
  gpulab.rocm.step:
    module: gpulab.rocm.sdk_link
    arguments:
      state: cleared
  when: __rocm_common_taken.clear_link
