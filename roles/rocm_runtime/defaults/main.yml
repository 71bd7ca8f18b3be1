---
# meta/argument_specs.yml describes these.
rocm_runtime_state: present
rocm_runtime_users: []
rocm_runtime_groups: []
rocm_runtime_exclusive: false
rocm_runtime_override: auto
rocm_runtime_override_force: false
rocm_runtime_variables: {}
rocm_runtime_services: []
rocm_runtime_restart_services: false
rocm_runtime_command: true
rocm_runtime_slurm: auto
rocm_runtime_cdi: auto
rocm_runtime_modules: auto
