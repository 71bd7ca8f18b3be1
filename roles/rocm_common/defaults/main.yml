---
# meta/argument_specs.yml describes these. Every role reads them, so they carry no role's name.
rocm_become: true  # noqa: var-naming[no-role-prefix]
rocm_when_busy: defer  # noqa: var-naming[no-role-prefix]
rocm_max_failures: ""  # noqa: var-naming[no-role-prefix]
rocm_workloads: []  # noqa: var-naming[no-role-prefix]
rocm_search_homes: false  # noqa: var-naming[no-role-prefix]
rocm_scripts: []  # noqa: var-naming[no-role-prefix]
rocm_ignore_gpus: []  # noqa: var-naming[no-role-prefix]
rocm_ignore_findings: []  # noqa: var-naming[no-role-prefix]
rocm_use_integrated: false  # noqa: var-naming[no-role-prefix]
rocm_best_effort: false  # noqa: var-naming[no-role-prefix]
