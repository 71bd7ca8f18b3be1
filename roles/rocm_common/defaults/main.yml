---
# meta/argument_specs.yml describes these.
rocm_become: true
rocm_workloads: []
rocm_ignore_gpus: []
rocm_ignore_findings: []
rocm_use_integrated: false
rocm_best_effort: false
