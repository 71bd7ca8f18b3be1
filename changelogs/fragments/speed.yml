---
minor_changes:
  - rocm_facts, smoke_test, runtime_environment, ppfeaturemask, ttm_limit - these run from the host's ``gpulab-rocm``
    where that is the same release and only root can alter it. Any other host gets their code as one archive, and keeps
    nothing. Callbacks see the same tasks and results; ``-vvv`` and the host's syslog name ``gpulab.rocm.from_archive``.
