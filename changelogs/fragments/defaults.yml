---
breaking_changes:
  - >-
    All roles, and tensile_library - on a busy host, a step that takes something away is deferred, and the host fails with
    the verdict ``deferred``. A host is busy while Slurm has a job on it, or a process outside ``rocm_runtime_services`` has
    ``/dev/kfd`` open. List your GPU services there. For the old behaviour, set ``rocm_when_busy=proceed`` (``when_busy``
    for the module).
  - >-
    site, uninstall - with ``rocm_serial``, a batch in which no host succeeds and one fails stops the later batches, whose
    hosts get the verdict ``left``. To go on regardless, set ``rocm_max_failures=100%``.
  - >-
    rocm_facts - with ``gather_subset``, what was not gathered is null, not an empty list. Gather the subset that you read,
    or add ``| default([], true)``.
  - >-
    rocm_driver - the role no longer removes a mask or a memory limit that 1.2.0 or earlier set, unless it has first run once
    with the variables that set it. To remove one, run it with ``rocm_driver_state=absent``.
  - >-
    rocm_runtime - in a Slurm cluster of several nodes, logins get no new override until ``TaskProlog`` is set, since jobs
    took it to other nodes' GPUs. Follow ``slurm_prolog_missing``, and run ``gpulab.rocm.site`` again.
  - >-
    rocm_runtime - an integrated GPU that is not for compute is hidden where rocBLAS cannot use it in one process with the
    discrete card, as on Debian 13. Set ``rocm_use_integrated`` to keep using it.
bugfixes:
  - rocm_driver - the role keeps what a ``ppfeaturemask`` or ``ttm_limit`` task set, and adds its own bits to that.
  - rocm_tensile - the role keeps the generic kernels that a ``tensile_library`` task has put in, once that task has run
    under this release.
  - rocm_sdk - a migration's removal and install are one step on the host, which goes on if the connection is lost.
  - rocm_sdk - ``rocm_sdk_remove_others`` removes the other releases after the new one is installed, not before.
  - uninstall - a host that is down no longer stops the later batches.
