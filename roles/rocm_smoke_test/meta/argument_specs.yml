---
argument_specs:
  main:
    short_description: Prove with a checked HIP program that each GPU computes
    description:
      - Prove with a checked HIP program that each GPU computes.
    examples: |
      - name: Test each GPU as a student, and a program of the lab's
        hosts: gpu
        vars:
          rocm_smoke_test_user: student
          rocm_smoke_test_programs:
            - {command: python3 /srv/course/train.py, timeout: 300}
        roles:
          - gpulab.rocm.rocm_smoke_test
    options:
      rocm_smoke_test_state:
        description: V(absent) removes the builds, the record of the trials, and that of a pass with gfx803's tuned
          kernels.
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
      rocm_smoke_test_accept_speed:
        description: Make the speed of this run each GPU's usual one. Give it for one run, with C(-e), since no
          slowdown is noticed while it is set.
        type: bool
        default: false
      rocm_smoke_test_pytorch:
        description: Python environments in which to run a checked PyTorch job as well, never as root.
        type: list
        elements: str
        default: []
      rocm_smoke_test_programs:
        description: A list of the lab's own programs to try. One that does not use the GPU fails the host.
        # raw, since Ansible quotes a value of another type. plugin_utils/_variables.py checks it.
        type: raw
        options:
          command:
            description: A line as for a shell, or a list of words. It starts in the account's home, with the variables
              of a new login and no input.
            type: raw
            required: true
          user:
            description: The account to run it as, never root. By default, the smoke test's.
            type: str
          timeout:
            description: Seconds after which it is ended; by default, C(rocm_smoke_test_timeout). A server that has
              used the GPU by then passes.
            type: raw
        default: []
