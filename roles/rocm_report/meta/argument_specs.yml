---
argument_specs:
  main:
    short_description: Print a fleet table, and write it as HTML, JSON, CSV and Prometheus metrics
    description:
      - Print a fleet table, and write it as HTML, JSON, CSV and Prometheus metrics.
    examples: |
      - name: Look as root, write the report, and fail the hosts that have an error
        hosts: gpu
        become: true
        vars:
          rocm_report_dir: /srv/rocm-report
          rocm_report_fail_on: error
        roles:
          - gpulab.rocm.rocm_report
    options:
      rocm_report_dir:
        description: The controller's folder for the files, relative to the working directory. Empty writes none.
        type: str
        default: rocm-report
      rocm_report_query:
        description: A JMESPath expression over the JSON report. Its answer is printed, and set as C(rocm_report_result.query).
        type: str
        default: ""
      rocm_report_forget:
        description: Retired hosts to drop from the report's history, by name or by a pattern such as V(old-*).
        type: list
        elements: str
        default: []
      rocm_report_fail_on:
        description: Fail each host that has a finding of this severity or worse, after the report is written.
        type: str
        choices:
          - never
          - error
          - warning
          - info
        default: never
