---
argument_specs:
  main:
    short_description: Variables and package tasks that the other roles share
    description:
      - Variables and package tasks that the other roles share.
    options:
      rocm_become:
        description: Whether to become root. The doctor playbook does not, unless this is set. It has no effect on Windows.
        type: bool
        default: true
      rocm_when_busy:
        description: With defer, a step that takes something away waits for a later run while Slurm has a job on the host,
          or a process outside rocm_runtime_services has /dev/kfd open. With proceed, it does not.
        type: str
        choices: [defer, proceed]
        default: defer
      rocm_max_failures:
        description: In the playbooks site and uninstall, more failed hosts than this, such as 2 or 10%, stop the later
          batches of rocm_serial. Unset, a batch that fails as a whole does.
        type: raw
        default: ""
      rocm_workloads:
        description: Programs, scripts, Python environments, folders or patterns to judge. They are never changed or
          run. With none, the programs that are plainly there are judged.
        type: list
        elements: str
        default: []
      rocm_search_homes:
        description: Also look for Python environments and known programs in the accounts' homes.
        type: bool
        default: false
      rocm_scripts:
        description: Launcher scripts to read, never run, for the GPU variables that they set.
        type: list
        elements: str
        default: []
      rocm_ignore_gpus:
        description: PCI addresses or gfx names of GPUs that are not meant for compute.
        type: list
        elements: str
        default: []
      rocm_ignore_findings:
        description: Ids of findings to leave out.
        type: list
        elements: str
        default: []
      rocm_use_integrated:
        description: Serve an integrated GPU even beside a discrete card.
        type: bool
        default: false
      rocm_best_effort:
        description: Also use the gfx11 sibling pairs, which have the same register file but other hardware errata.
        type: bool
        default: false
