---
argument_specs:
  main:
    short_description: Give users and services access to the GPUs, and the right environment
    description:
      - Give users and services access to the GPUs, and the right environment.
    options:
      rocm_runtime_state:
        description: V(absent) removes the variables and the group memberships that the role added.
        type: str
        choices:
          - present
          - absent
        default: present
      rocm_runtime_users:
        description: Accounts that join the devices' groups. With none named here or in C(rocm_smoke_test_user),
          the one that Ansible connects as.
        type: list
        elements: str
        default: []
      rocm_runtime_override:
        description: V(auto), V(never), or a target such as "10.3.0". An override breaks programs that hold code
          for the real target alone.
        type: raw
        default: auto
      rocm_runtime_override_force:
        description: Set O(rocm_runtime_override) even where it is unsafe.
        type: bool
        default: false
      rocm_runtime_services:
        description: systemd services that get the variables and the groups.
        type: list
        elements: str
        default: []
      rocm_runtime_restart_services:
        description: Consent to restarting those services when their settings change.
        type: bool
        default: false
