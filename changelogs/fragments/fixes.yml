---
security_fixes:
  - rocm_facts - commands in fixes quote every value. A folder named like ``p$(touch x)`` ran its command for whoever
    pasted the ``patchelf``, ``ln``, ``flatpak`` or ``snap`` line. Check such lines from older reports before you paste them.
  - rocm_facts - a fix no longer asks you to list a path that the inventory would misread. Braces in a folder's name
    became a template on the controller. Check ``rocm_tensile_workloads`` for paths that you copied from a fix.
bugfixes:
  - gpulab-rocm - a closed or full standard output, or an internal error, gives one line and exit status 70 (125 for
    ``run``), never a verdict.
  - rocm_runtime - Slurm's prolog and ``gres.conf`` lines stay, with a warning, where Slurm's configuration cannot be
    found or read. It is also looked for where slurmd is told of it.
