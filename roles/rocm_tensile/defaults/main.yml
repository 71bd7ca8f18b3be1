---
# meta/argument_specs.yml describes these.
rocm_tensile_state: present
rocm_tensile_targets: auto
rocm_tensile_packs: []
rocm_tensile_installs:
  - active
rocm_tensile_workloads: []
rocm_tensile_verify: false
rocm_tensile_generic: []
rocm_tensile_tuned: []
