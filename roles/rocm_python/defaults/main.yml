---
# meta/argument_specs.yml describes these.
rocm_python_state: present
rocm_python_environments: []
rocm_python_replace: false
rocm_python_mirror: ""
rocm_python_timeout: 7200
