---
argument_specs:
  main:
    short_description: Prove with a checked HIP program that each GPU computes
    description:
      - Prove with a checked HIP program that each GPU computes.
    options:
      rocm_smoke_test_state:
        description: V(absent) removes the builds, and the record of a pass with gfx803's tuned kernels.
        type: str
        choices:
          - present
          - absent
        default: present
      rocm_smoke_test_require:
        description: The host fails below this result. Either way the role sets C(rocm_smoke_test_result),
          whose C(passed) is true only if a test ran and reached it.
        type: str
        choices:
          - correct
          - launched
          - built
        default: correct
      rocm_smoke_test_user:
        description: The account to run as. Empty is the first of C(rocm_runtime_users), else the one that Ansible
          connects as.
        type: str
        default: ""
      rocm_smoke_test_timeout:
        description: Seconds that a stage may take.
        type: int
        default: 120
      rocm_smoke_test_pytorch:
        description: Python environments in which to check a matrix multiply as well, never as root.
        type: list
        elements: str
        default: []
