minor_changes:
  - rocm_runtime - where Lmod or Environment Modules is installed, each install in ``/opt`` gets a module ``rocm/VERSION``
    (``rocm_runtime_modules``), which also sets or unsets the override.
  - rocm_runtime - the Slurm lines, and ``slurm_gres_missing``, give ``Features=`` for the node's gfx targets.
bugfixes:
  - rocm_facts - an account or a caller that chooses a release by ``ROCM_PATH`` draws no fix that would take that release, or
    the host's, from someone else.
