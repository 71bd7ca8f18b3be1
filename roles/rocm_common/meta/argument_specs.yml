---
argument_specs:
  main:
    short_description: Variables and package tasks that the other roles share
    description:
      - Variables and package tasks that the other roles share.
      - The playbooks also take C(rocm_hosts), the pattern that they run on (V(all) by default), and C(rocm_serial), the
        size of their batches.
    examples: |
      - name: Run the playbook on the GPU hosts alone, and leave out a card that drives a screen
        ansible.builtin.import_playbook: gpulab.rocm.site
        vars:
          rocm_hosts: gpu
          rocm_ignore_gpus: ["0000:0a:00.0"]

      - name: Gather the facts as the roles do
        hosts: gpu
        vars:
          rocm_workloads: [/srv/llama/llama-server]
        roles:
          - gpulab.rocm.rocm_common
    options:
      rocm_become:
        description: Whether to become root. Unless this is set, the report and the doctor playbook follow the play's
          C(become). It has no effect on Windows.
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
        description: Set up an integrated GPU even beside a discrete card.
        type: bool
        default: false
      rocm_best_effort:
        description: Also use the gfx11 sibling pairs, which have the same register file but other hardware errata.
        type: bool
        default: false
