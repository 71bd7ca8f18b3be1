---
argument_specs:
  main:
    short_description: Give users, services, Slurm jobs and containers access to the GPUs, and the right environment
    description:
      - Give users, services, Slurm jobs and containers access to the GPUs, and the right environment.
    examples: |
      - name: Let a class use the GPUs
        hosts: gpu
        vars:
          rocm_runtime_groups: [students]
        roles:
          - gpulab.rocm.rocm_runtime

      - name: Give a service its access and its variables, and restart it for them
        hosts: gpu
        vars:
          rocm_runtime_services: [ollama]
          rocm_runtime_restart_services: true
        roles:
          - gpulab.rocm.rocm_runtime
    options:
      rocm_runtime_state:
        description: V(absent) removes the variables, the access and the files that the role added.
        type: str
        choices:
          - present
          - absent
        default: present
      rocm_runtime_users:
        description: Accounts that join the devices' groups. With none named here or in C(rocm_smoke_test_user),
          and no C(rocm_runtime_groups), the one that Ansible connects as.
        type: list
        elements: str
        default: []
      rocm_runtime_groups:
        description: Groups, local or from a directory, whose members may use the GPUs, with no new login.
        type: list
        elements: str
        default: []
      rocm_runtime_exclusive:
        description: Take the access that the role gave from accounts and groups that are no longer listed.
        type: bool
        default: false
      rocm_runtime_override:
        description: V(auto), V(never), or a target such as "10.3.0". V(auto) holds the first override back for
          those who have a program that it would break. A target is set for everyone.
        type: raw
        default: auto
      rocm_runtime_override_force:
        description: Set O(rocm_runtime_override) even where it is unsafe.
        type: bool
        default: false
      rocm_runtime_variables:
        description: A mapping of more variables for logins, services, Slurm jobs, containers and C(gpulab-rocm run), such as a cure
          that C(gpulab-rocm try --search) found. V(null) unsets one. Every account can read them.
        type: raw
        default: {}
      rocm_runtime_services:
        description: systemd services that get the groups, and the variables that suit their own program.
        type: list
        elements: str
        default: []
      rocm_runtime_restart_services:
        description: Consent to restarting those services when their settings change.
        type: bool
        default: false
      rocm_runtime_command:
        description: Install C(/usr/local/bin/gpulab-rocm), and the package hooks that keep added Tensile files current.
        type: bool
        default: true
      rocm_runtime_slurm:
        description: Provide a TaskProlog and this node's C(gres.conf) lines. V(auto) (where Slurm is installed), V(true) or
          V(false), which also leaves out the advice on setting Slurm up.
        type: raw
        default: auto
      rocm_runtime_cdi:
        description: Write C(/etc/cdi/gpulab-rocm.json). V(auto) (where podman or Docker is installed), V(true) or V(false).
        type: raw
        default: auto
      rocm_runtime_modules:
        description: Give each install in C(/opt) a module C(rocm/VERSION). V(auto) (where Lmod or Environment Modules is
          installed), V(true) or V(false).
        type: raw
        default: auto
