---
breaking_changes:
  - site, uninstall - each role has one tag, its name. The short tags were never documented, and select or skip nothing
    now. Write ``--tags rocm_sdk`` for ``--tags sdk``, and likewise for ``--skip-tags``.
  - rocm_python - it no longer asks the index for sizes beforehand. It stops an install that would leave less than 1 GiB of
    the disk. Nothing has to be changed.
bugfixes:
  - rocm_facts - ``gpus[].container.environment`` follows ``rocm_runtime_override``, as the CDI devices do.
  - gpulab-rocm run - before ROCm 6.3, of two cards with equal memory it takes the one that the host chose.
  - rocm_runtime - the CDI spec is one that Docker from a snap can read too.
  - rocm_report - a stored list of another type, such as text, is no longer read letter by letter.
  - rocm_facts - a program is no longer said to fail where its Tensile master could not be read. The answer is not known.
  - rocm_python - a package with a dot in its name, such as ``ruamel.yaml``, no longer counts as missing.
minor_changes:
  - A converged ``site`` and ad-hoc facts are quicker, since their modules run from the archive of ``gpulab-rocm``.
  - The roles call the collection's modules by their own names, so callbacks, AWX and ``--syntax-check`` see them.
  - The reference lists only the modules that are meant for your own tasks.
