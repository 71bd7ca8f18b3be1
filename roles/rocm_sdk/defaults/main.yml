---
# meta/argument_specs.yml describes these.
rocm_sdk_state: present
rocm_sdk_source: auto
rocm_sdk_version: ""
rocm_sdk_extra_versions: []
rocm_sdk_profile: blas
rocm_sdk_mirror: ""
rocm_sdk_key_fingerprints: []
rocm_sdk_local_packages: []
rocm_sdk_hold: false
rocm_sdk_migrate: false
rocm_sdk_remove_others: false
rocm_sdk_allow_unsupported: false
