---
# meta/argument_specs.yml describes these.
rocm_report_dir: rocm-report
rocm_report_query: ""
rocm_report_fail_on: never
rocm_report_forget: []
