---
- name: Install the SDK and mend nothing, as a user would by hand
  hosts: all
  gather_facts: false
  roles:
    - gpulab.rocm.rocm_sdk
