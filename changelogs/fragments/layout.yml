---
breaking_changes:
  - site, uninstall - each role has one tag, its name. The short tags were never documented, and select or skip nothing
    now. Write ``--tags rocm_sdk`` for ``--tags sdk``, and likewise for ``--skip-tags``.
minor_changes:
  - The roles call the collection's modules by their own names, so callbacks, AWX and ``--syntax-check`` see them.
  - The reference lists only the modules that are meant for your own tasks.
